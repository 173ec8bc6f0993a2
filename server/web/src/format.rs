//! Numbers as people read them.

use std::time::{Duration, SystemTime};

use bytesize::ByteSize;
use chrono::{DateTime, Local};
use itertools::Itertools;

/// Such as `1,234,567`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

pub fn bytes(bytes: u64) -> String {
    ByteSize(bytes).to_string()
}

pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ ..0.1 => format!("{:.1} ms", seconds * 1000.0),
        seconds @ ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        seconds @ ..120.0 => format!("{seconds:.1} s"),
        _ => format!("{} min {} s", time.as_secs() / 60, time.as_secs() % 60),
    }
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

/// In the server's time zone, and with the date unless that is today.
pub fn moment(time: SystemTime) -> String {
    let time = DateTime::<Local>::from(time);
    time.format(if time.date_naive() == Local::now().date_naive() { "%T" } else { "%F %T" }).to_string()
}
