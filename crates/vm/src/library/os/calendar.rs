//! Dates in UTC over C's range of about four billion years.
//!
//! `chrono` covers far fewer. But the calendar repeats every 400 years, weekdays included, so it is only ever shown
//! one such cycle.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

use crate::heap::Value;

const CYCLE_YEARS: i64 = 400;
const CYCLE_SECONDS: i64 = 146_097 * 86_400;

/// C counts years from this one, in 32 bits.
pub(super) const YEAR_ZERO: i64 = 1900;

#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// The same moment in the cycle that starts in 1970.
    pub(super) in_cycle: NaiveDateTime,
    /// What must be added to its year.
    shift: i64,
}

impl Moment {
    /// The moment this many seconds after the start of 1970, if its year is within range.
    pub(super) fn at(seconds: i64) -> Option<Moment> {
        let in_cycle = DateTime::from_timestamp(seconds.rem_euclid(CYCLE_SECONDS), 0)?.naive_utc();
        let moment = Moment { in_cycle, shift: seconds.div_euclid(CYCLE_SECONDS) * CYCLE_YEARS };
        i32::try_from(moment.year() - YEAR_ZERO).is_ok().then_some(moment)
    }

    pub(super) fn year(self) -> i64 {
        i64::from(self.in_cycle.year()) + self.shift
    }

    /// The year that its ISO 8601 week belongs to.
    pub(super) fn week_year(self) -> i64 {
        i64::from(self.in_cycle.iso_week().year()) + self.shift
    }

    /// The fields of a date table.
    pub(super) fn fields(self) -> [(&'static str, Value); 9] {
        let (date, integer) = (self.in_cycle, |part: u32| Value::from(i64::from(part)));
        [
            ("year", self.year().into()),
            ("month", integer(date.month())),
            ("day", integer(date.day())),
            ("hour", integer(date.hour())),
            ("min", integer(date.minute())),
            ("sec", integer(date.second())),
            ("yday", integer(date.ordinal())),
            ("wday", integer(date.weekday().number_from_sunday())),
            ("isdst", false.into()),
        ]
    }
}

/// The seconds since 1970. Each part has about 32 bits, and carries into the others when it is out of its range.
pub(super) fn seconds_of([year, month, day, hour, minute, second]: [i64; 6]) -> Option<i64> {
    let (year, month) = (year + (month - 1).div_euclid(12), (month - 1).rem_euclid(12) + 1);
    let first = NaiveDate::from_ymd_opt(year.rem_euclid(CYCLE_YEARS) as i32, month as u32, 1)?;
    let start =
        first.and_time(NaiveTime::MIN).and_utc().timestamp() + year.div_euclid(CYCLE_YEARS) * CYCLE_SECONDS;
    Some(start + (((day - 1) * 24 + hour) * 60 + minute) * 60 + second)
}
