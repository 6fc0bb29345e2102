use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::define::fixed;
use super::operands::Outcome;
use crate::vm::host::Request;
use crate::vm::{Context, Stop};

fingerprint! { "TIME" "The date and the time of day":
    b'D' "Day of the month" () -> (day) => fixed(0, 1, |cx| push_field(cx, |now| now.day().into()));
    b'F' "Day of the year, from 0" () -> (day)
        => fixed(0, 1, |cx| push_field(cx, |now| now.day_of_year() - 1));
    b'G' "Use UTC" () -> () => fixed(0, 0, |cx| set_utc(cx, true));
    b'H' "Hour" () -> (hour) => fixed(0, 1, |cx| push_field(cx, |now| now.hour().into()));
    b'L' "Use local time" () -> () => fixed(0, 0, |cx| set_utc(cx, false));
    b'M' "Minute" () -> (minute) => fixed(0, 1, |cx| push_field(cx, |now| now.minute().into()));
    b'O' "Month" () -> (month) => fixed(0, 1, |cx| push_field(cx, |now| now.month().into()));
    b'S' "Second" () -> (second) => fixed(0, 1, |cx| push_field(cx, |now| now.second().into()));
    b'W' "Day of the week, Sunday 1" () -> (day)
        => fixed(0, 1, |cx| push_field(cx, |now| now.weekday().to_sunday_one_offset().into()));
    b'Y' "Year" () -> (year) => fixed(0, 1, |cx| push_field(cx, DateTime::year));
}

impl Context<'_> {
    /// Returns the current time in the zone `offset` seconds ahead of UTC.
    pub(crate) fn get_date_time(&mut self, offset: i64) -> Result<DateTime, Stop> {
        let second = (self.read_clock(Request::Clock)? / 1_000_000).saturating_add(offset);
        Ok(Offset::UTC.to_datetime(Timestamp::from_second(second).unwrap_or_default()))
    }
}

fn set_utc(cx: &mut Context<'_>, is_utc: bool) -> Outcome {
    cx.vm.fingerprint_state.time_is_utc = is_utc;
    Ok(true)
}

fn push_field(cx: &mut Context<'_>, get_field: fn(DateTime) -> i16) -> Outcome {
    let is_utc = cx.vm.fingerprint_state.time_is_utc;
    let offset = if is_utc { 0 } else { cx.read_clock(Request::UtcOffset)? };
    let now = cx.get_date_time(offset)?;
    cx.push(get_field(now).into());
    Ok(true)
}
