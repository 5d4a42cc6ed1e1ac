//! `os.date`, with the conversions of C99 in the "C" locale.

use std::io::Write;

use chrono::{Datelike, Timelike};

use super::calendar::Moment;
use super::now;
use crate::machine::{Machine, Outcome, Task, excerpt};

/// How much of the format is searched between two checkpoints.
const PIECE: usize = 4096;

const CONVERSION_COST: usize = 48;

pub(super) fn date(vm: &mut Machine) -> Outcome {
    let format = vm.optional_string(1)?.unwrap_or_else(|| vm.heap.string(b"%c"));
    let seconds = if vm.argument(2).is_nil() { now(vm) } else { vm.integer(2)? };
    let moment = Moment::at(seconds)
        .ok_or_else(|| vm.error("date result cannot be represented in this installation"))?;
    vm.charge(16);
    let bytes = format.bytes(&vm.heap);
    let at = usize::from(bytes.starts_with(b"!"));
    if matches!(bytes[at..], [b'*', b't'] | [b'*', b't', 0, ..]) {
        let fields = moment.fields();
        let table = vm.new_table(0, fields.len())?;
        for (name, value) in fields {
            vm.set_field(table, name, value);
        }
        vm.charge(32);
        return vm.give(table);
    }
    vm.set_height(1);
    vm.set_slot(1, format);
    vm.start(Format { moment, zone: if at == 0 { "UTC" } else { "GMT" }, at })
}

#[derive(Clone)]
struct Format {
    moment: Moment,
    zone: &'static str,
    /// How far the format has been read.
    at: usize,
}

impl Task for Format {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let format = vm.slot(1).as_string().expect("it was put there");
        while self.at < format.len(&vm.heap) {
            vm.checkpoint()?;
            let rest = &format.bytes(&vm.heap)[self.at..];
            let (letter, length) = match *rest {
                [b'%', b'E', letter, ..] if b"cCxXyY".contains(&letter) => (letter, 3),
                [b'%', b'O', letter, ..] if b"deHImMSuUVwWy".contains(&letter) => (letter, 3),
                [b'%', letter, ..] if b"aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyYzZ%".contains(&letter) => {
                    (letter, 2)
                }
                [b'%', ..] => {
                    let quoted = excerpt(rest).split(|&byte| byte == 0).next().unwrap_or_default();
                    return Err(
                        vm.bad_argument(1, [b"invalid conversion specifier '", quoted, b"'"].concat())
                    );
                }
                _ => {
                    let piece = &rest[..rest.len().min(PIECE)];
                    let literal = &piece[..memchr::memchr(b'%', piece).unwrap_or(piece.len())];
                    vm.text.push(literal);
                    vm.meter.charge(4 + literal.len() / 16);
                    self.at += literal.len();
                    continue;
                }
            };
            self.convert(letter, vm.text.tail()).expect("a vector takes all bytes");
            vm.charge(CONVERSION_COST);
            self.at += length;
        }
        vm.give_text()
    }
}

impl Format {
    /// All that shows more of the year than its last two digits is done here.
    /// So are the commonest fields, for speed.
    fn convert(&self, letter: u8, out: &mut Vec<u8>) -> std::io::Result<()> {
        let (date, year) = (self.moment.in_cycle, self.moment.year());
        match letter {
            b'd' => out.write_all(&two_digits(date.day())),
            b'H' => out.write_all(&two_digits(date.hour())),
            b'm' => out.write_all(&two_digits(date.month())),
            b'M' => out.write_all(&two_digits(date.minute())),
            b'S' => out.write_all(&two_digits(date.second())),
            b'c' => write!(out, "{} {year}", date.format("%a %b %e %T")),
            b'C' => write!(out, "{}", year.div_euclid(100)),
            b'F' => write!(out, "{year}-{}", date.format("%m-%d")),
            b'G' => write!(out, "{}", self.moment.week_year()),
            b'Y' => write!(out, "{year}"),
            b'z' => write!(out, "+0000"),
            b'Z' => write!(out, "{}", self.zone),
            _ => write!(out, "{}", date.format(&String::from_utf8_lossy(&[b'%', letter]))),
        }
    }
}

fn two_digits(number: u32) -> [u8; 2] {
    [number / 10, number % 10].map(|digit| b'0' + digit as u8)
}
