//! PostgreSQL's types that are held as text that has been checked, such as UUIDs, JSON and times of day.

use std::borrow::Cow;

use itertools::Itertools;
use skep_common::{HiveType, Result, TextKind, VectorElement};

use super::interval::DAY_MICROS;
use super::{datetime, invalid_text, json};

/// The text as a value of its kind holds it.
pub fn checked_text(text: &str, kind: TextKind) -> Result<Cow<'_, str>> {
    match kind {
        TextKind::Uuid => uuid(text).map(Cow::from).ok_or_else(|| invalid_text(text, &HiveType::Checked(kind))),
        TextKind::Json => json::Json::parse(text).map(|_| text.into()),
        TextKind::Jsonb => json::Json::parse(text)?.normalized().map(Cow::from),
        TextKind::Time => time_of_day(text).map(|micros| time_text(micros as u64).into()),
        TextKind::Name => Ok(text.into()),
        TextKind::Letter => Ok(text[..text.ceil_char_boundary(1)].into()),
        TextKind::Vector(element) | TextKind::ArrayFromZero(element) => {
            let read = |number: &str| match element {
                VectorElement::SmallInt => number.parse::<i16>().map(i64::from),
                _ => number.parse::<u32>().map(i64::from),
            };
            let numbers = text.split_whitespace().map(read);
            let spelled = numbers.process_results(|mut numbers| numbers.join(" "));
            spelled.map(Cow::from).map_err(|_| invalid_text(text, &HiveType::Checked(kind)))
        }
    }
}

fn uuid(text: &str) -> Option<String> {
    let inside = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(text);
    let are_whole_groups = inside.split('-').all(|group| !group.is_empty() && group.len().is_multiple_of(4));
    let mut digits = inside.replace('-', "").to_ascii_lowercase();
    if !are_whole_groups || digits.len() != 32 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    for at in [20, 16, 12, 8] {
        digits.insert(at, '-');
    }
    Some(digits)
}

/// The microseconds since midnight.
pub fn time_of_day(text: &str) -> Result<i64> {
    let micros = (datetime::read_time(text)? / 1000) as i64;
    Ok(micros.min(DAY_MICROS))
}

/// `HH:MM:SS`, with any fraction. The hours may pass 23.
pub fn time_text(micros: u64) -> String {
    let seconds = micros / 1_000_000;
    let clock = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    match micros % 1_000_000 {
        0 => clock,
        fraction => format!("{clock}.{fraction:06}").trim_end_matches('0').to_owned(),
    }
}
