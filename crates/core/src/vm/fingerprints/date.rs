use jiff::Span;
use jiff::civil::{Date, date};

use super::define::fixed_or_reflect;
use super::operands::Outcome;
use crate::vm::Context;

fingerprint! { "DATE" "The Gregorian calendar, with no year 0":
    b'A' "Add days" (y m d days) -> (y m d) => fixed_or_reflect(4, 3, |cx| {
        apply_function(cx, |[y, m, d, days]| add_days(from_parts([y, m, d])?, days))
    });
    b'C' "Date of a Julian day" (day) -> (y m d)
        => fixed_or_reflect(1, 3, |cx| apply_function(cx, |[day]| add_days(JULIAN_EPOCH, day)));
    b'D' "Days from the upper date to the lower" (y m d y m d) -> (days)
        => fixed_or_reflect(6, 1, |cx| apply_function(cx, |[y, m, d, upper @ ..]: [i64; 6]| {
            Some([to_julian_day([y, m, d])? - to_julian_day(upper)?])
        }));
    b'J' "Julian day of a date" (y m d) -> (day)
        => fixed_or_reflect(3, 1, |cx| apply_function(cx, |parts| Some([to_julian_day(parts)?])));
    b'T' "Date of a day of the year, from 0" (y day) -> (y m d) => fixed_or_reflect(2, 3, |cx| {
        apply_function(cx, |[y, day]| add_days(from_parts([y, 1, 1])?, day).filter(|parts| parts[0] == y))
    });
    b'W' "Day of the week, Monday 0" (y m d) -> (day) => fixed_or_reflect(3, 1, |cx| {
        apply_function(cx, |parts| Some([from_parts(parts)?.weekday().to_monday_zero_offset().into()]))
    });
    b'Y' "Day of the year, from 0" (y m d) -> (day) => fixed_or_reflect(3, 1, |cx| {
        apply_function(cx, |parts| Some([i64::from(from_parts(parts)?.day_of_year()) - 1]))
    });
}

const JULIAN_EPOCH: Date = date(-4713, 11, 24);

fn apply_function<const POP_COUNT: usize, const PUSH_COUNT: usize>(
    cx: &mut Context<'_>,
    function: fn([i64; POP_COUNT]) -> Option<[i64; PUSH_COUNT]>,
) -> Outcome {
    let result = function(cx.pop_array());
    cx.push_or_reflect(result)
}

/// `jiff` has a year 0, which corresponds to the fingerprint's year -1.
fn from_parts([year, month, day]: [i64; 3]) -> Option<Date> {
    let year = (year != 0).then(|| year + i64::from(year < 0))?;
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

fn add_days(start: Date, days: i64) -> Option<[i64; 3]> {
    let date = start.checked_add(Span::new().try_days(days).ok()?).ok()?;
    let year = i64::from(date.year());
    Some([year - i64::from(year <= 0), date.month().into(), date.day().into()])
}

fn to_julian_day(parts: [i64; 3]) -> Option<i64> {
    Some(from_parts(parts)?.duration_since(JULIAN_EPOCH).as_hours() / 24)
}
