//! The zip that holds a pack.
//!
//! The format lets two readers find different files in the same bytes, so only its plain core is accepted: regular
//! files that lie end to end, then their directory, then its end record, with no comment, extra field or other byte.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};
use rawzip::{CompressionMethod, ZipArchive, ZipArchiveWriter, ZipFileHeaderRecord, ZipSliceEntry};

use super::collisions;
use crate::provenance::contents::{MOST_FILES, check_name, too_many_files};

/// The sizes of the fixed records, from the zip specification.
const DIRECTORY_RECORD: u64 = 46;
const DATA_DESCRIPTOR: u64 = 16;

/// Deflate spends at least two bits on a match of 258 bytes. No memory is set aside for a claim of more.
const BEST_RATIO: u64 = 1032;

const KIND_MASK: u32 = 0o170_000;
const REGULAR_FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;

/// A file that is still packed.
pub(super) struct Packed<'a> {
    data: &'a [u8],
    is_deflated: bool,
    checksum: u32,
    /// What the directory claims. No more than this is ever unpacked.
    pub size: u64,
}

pub(super) fn read(bytes: &[u8]) -> Result<BTreeMap<String, Packed<'_>>, String> {
    let archive = ZipArchive::from_slice(bytes).or(Err("it is not a zip, or is cut short"))?;
    let mut files = Vec::new();
    let (mut files_end, mut directory_end) = (0, archive.directory_offset());
    for record in archive.entries() {
        if files.len() > MOST_FILES {
            return Err(too_many_files());
        }
        let record = record.map_err(damaged)?;
        let name = check_name(record.file_path().as_bytes())?;
        let entry = archive.get_entry(record.wayfinder()).map_err(damaged)?;
        check_plain(&record, &entry).map_err(|reason| format!("'{name}' {reason}"))?;
        if record.local_header_offset() != files_end {
            return Err(format!("'{name}' does not start where the file before it ends"));
        }
        let (start, end) = entry.compressed_data_range();
        files_end = end + if record.flags().has_data_descriptor() { DATA_DESCRIPTOR } else { 0 };
        directory_end += DIRECTORY_RECORD + name.len() as u64;
        let packed = Packed {
            data: &bytes[start as usize..end as usize],
            is_deflated: record.compression_method() == CompressionMethod::DEFLATE,
            checksum: record.crc32(),
            size: record.uncompressed_size_hint(),
        };
        files.push((name.to_owned(), packed));
    }
    collisions::check(files.iter().map(|(name, _)| &**name))?;
    let is_whole = files_end == archive.directory_offset()
        && directory_end == archive.eocd_offset()
        && archive.entries_hint() == files.len() as u64
        && archive.comment().as_bytes().is_empty()
        && archive.end_offset() == bytes.len() as u64;
    is_whole
        .then(|| files.into_iter().collect())
        .ok_or("it has bytes that belong to none of its files".into())
}

fn damaged(error: rawzip::Error) -> String {
    format!("the zip is damaged: {error}")
}

fn check_plain(record: &ZipFileHeaderRecord, entry: &ZipSliceEntry) -> Result<(), &'static str> {
    let header = entry.local_header();
    let claim = (record.crc32(), record.compressed_size_hint(), record.uncompressed_size_hint());
    let local_claim = match entry.data_descriptor().or(Err("is damaged"))? {
        Some(after) => (after.crc32(), after.compressed_size(), after.uncompressed_size()),
        None => (header.crc32(), header.compressed_size_hint(), header.uncompressed_size_hint()),
    };
    let agrees = claim == local_claim
        && header.file_path().as_bytes() == record.file_path().as_bytes()
        && header.compression_method() == record.compression_method()
        && header.flags() == record.flags();
    let has_extras = [record.extra_fields(), header.extra_fields()]
        .iter()
        .any(|fields| !fields.remaining_bytes().is_empty());
    let is_readable = !record.flags().is_encrypted()
        && matches!(record.compression_method(), CompressionMethod::STORE | CompressionMethod::DEFLATE);
    match record.external_attributes() >> 16 & KIND_MASK {
        LINK => Err("is a link"),
        kind if kind != 0 && kind != REGULAR_FILE => Err("is not a regular file"),
        _ if !agrees => Err("is described in two ways"),
        _ if has_extras || !record.comment().as_bytes().is_empty() => Err("has an extra field or a comment"),
        _ if !is_readable => Err("is encrypted, or neither stored nor deflated"),
        _ => Ok(()),
    }
}

impl Packed<'_> {
    /// The bytes, unless they are damaged. The caller has bounded `size`.
    pub fn unpack(&self) -> Option<Vec<u8>> {
        let bytes = if self.is_deflated { self.inflate()? } else { self.data.to_vec() };
        let mut checksum = Crc::new();
        checksum.update(&bytes);
        (bytes.len() as u64 == self.size && checksum.sum() == self.checksum).then_some(bytes)
    }

    fn inflate(&self) -> Option<Vec<u8>> {
        if self.size > self.data.len() as u64 * BEST_RATIO {
            return None;
        }
        let (mut decoder, mut bytes) = (DeflateDecoder::new(self.data), vec![0; self.size as usize]);
        decoder.read_exact(&mut bytes).ok()?;
        (decoder.read(&mut [0]).ok()? == 0 && decoder.get_ref().is_empty()).then_some(bytes)
    }
}

/// A zip that depends on nothing but the names, their order and the bytes.
pub(super) fn write<'a>(files: impl Iterator<Item = (&'a str, &'a [u8])>) -> Result<Vec<u8>, rawzip::Error> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (name, bytes) in files {
        let file = archive.new_file(name).compression_method(CompressionMethod::DEFLATE);
        let (mut entry, config) = file.unix_permissions(REGULAR_FILE | 0o644).start()?;
        let mut writer = config.wrap(DeflateEncoder::new(&mut entry, Compression::default()));
        writer.write_all(bytes)?;
        let (encoder, descriptor) = writer.finish()?;
        encoder.finish()?;
        entry.finish(descriptor)?;
    }
    archive.finish()
}
