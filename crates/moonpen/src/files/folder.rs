//! A granted folder, and what is done to the files in it.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, File, Metadata, OpenOptions};
use moonpen_vm::Mode;

pub struct Folder {
    /// Every file is reached through this handle, which nothing can lead out of.
    handle: Dir,
    pub real_path: PathBuf,
    /// The path as the host gave it, and that made absolute with its links kept.
    given_path: PathBuf,
    absolute_path: PathBuf,
    /// The process's working folder at the time of the grant.
    working_folder: PathBuf,
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Folder> {
        let (real_path, working_folder) = (path.canonicalize()?, std::env::current_dir()?);
        let handle = Dir::open_ambient_dir(&real_path, ambient_authority())?;
        let absolute_path = absolute(&working_folder, path);
        Ok(Folder { handle, real_path, given_path: path.into(), absolute_path, working_folder })
    }

    pub fn contains(&self, other: &Folder) -> bool {
        other.real_path.starts_with(&self.real_path)
    }

    /// The rest of a path that, read as any program would read it, starts with this folder.
    pub fn rest_of(&self, path: &Path) -> Option<PathBuf> {
        let path = absolute(&self.working_folder, path);
        let rest = path.strip_prefix(&self.absolute_path).or_else(|_| path.strip_prefix(&self.real_path));
        Some(Path::new(".").join(rest.ok()?))
    }

    pub fn has(&self, path: &Path) -> bool {
        self.handle.symlink_metadata(path).is_ok()
    }

    pub fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.handle.metadata(path)
    }

    /// As in C, a folder opens for reading, and then cannot be read.
    pub fn open_file(&self, path: &Path, mode: Mode) -> io::Result<File> {
        let mut options = OpenOptions::new();
        match mode {
            Mode::Read => &mut options,
            Mode::Update => options.write(true),
            Mode::Write | Mode::WriteAndRead => options.write(true).create(true).truncate(true),
            Mode::Append | Mode::AppendAndRead => options.append(true).create(true),
        };
        options.read(mode.reads());
        // A FIFO may have taken the file's place since it was looked at.
        let file = self.handle.open_with(path, options.nonblock(true))?;
        check_kind(&file.metadata()?)?;
        Ok(file)
    }

    /// Makes a file with a name that no other has.
    pub fn make_temporary(&self) -> io::Result<(PathBuf, File)> {
        let name = format!("lua_{:016x}", RandomState::new().hash_one(()));
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = self.handle.open_with(&name, options.read(true).write(true).create_new(true))?;
        Ok((name.into(), file))
    }

    /// A path by which a script reaches one of its files.
    pub fn path_of(&self, name: &Path) -> PathBuf {
        self.given_path.join(name)
    }

    pub fn remove(&self, path: &Path) -> io::Result<()> {
        if self.handle.symlink_metadata(path)?.is_dir() {
            self.handle.remove_dir(path)
        } else {
            self.handle.remove_file(path)
        }
    }

    pub fn rename(&self, from: &Path, destination: &Folder, to: &Path) -> io::Result<()> {
        self.handle.rename(from, &destination.handle, to)
    }
}

/// Opening or reading a FIFO or a device can block, or do things of its own.
pub fn check_kind(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() || metadata.is_dir() {
        return Ok(());
    }
    Err(io::Error::new(ErrorKind::InvalidInput, "Not a regular file"))
}

/// Whether an error says that a path led out of its folder. The system's own refusals have a number.
pub fn is_escape(error: &io::Error) -> bool {
    error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none()
}

/// Only a leading `..` is resolved. `base` has no links, but any later part may be one.
fn absolute(base: &Path, path: &Path) -> PathBuf {
    let (mut base, mut rest) = (base, path.components());
    while let Some(part @ (Component::CurDir | Component::ParentDir)) = rest.clone().next() {
        if part == Component::ParentDir {
            base = base.parent().unwrap_or(base);
        }
        rest.next();
    }
    base.join(rest)
}
