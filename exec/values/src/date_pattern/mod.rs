//! Date patterns. Java's letters and SQL's words compile to the same tokens, which one writer and one reader follow.

mod java;
mod layout;
mod read;
mod resolve;
mod sql;
mod write;

use skep_common::{Error, SqlState};

pub use java::JavaStyle;

use layout::Layout;

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const QUARTERS: [&str; 4] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];

pub struct DatePattern {
    tokens: Vec<Token>,
    strictness: Strictness,
    layout: Option<Layout>,
}

impl DatePattern {
    fn new(tokens: Vec<Token>, strictness: Strictness) -> Self {
        Self { layout: Layout::of(&tokens), tokens, strictness }
    }
}

/// Which texts a pattern reads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strictness {
    /// Each field as it would be written, and a whole date. A day past its month's end is the last one.
    Exact,
    WholeText,
    /// Text may go on after the pattern has ended.
    Prefix,
    /// The same, and a field that is out of its range carries into the next.
    Lenient,
}

enum Token {
    Literal(String),
    /// Always written, and read if it is there.
    Optional(Vec<Token>),
    /// Reading takes any run of separators for it.
    Separators(String),
    /// Written with at least `pad` digits, and read with from `least` to `most`.
    Number {
        field: Field,
        pad: usize,
        least: usize,
        most: usize,
    },
    /// The last digits of a year. Reading puts it in the present century or decade, as `window` says.
    ShortYear {
        field: Field,
        digits: usize,
        pad: usize,
        window: Window,
    },
    /// With no count of digits, as many as are needed.
    Fraction(Option<usize>),
    /// `names[0]` stands for the value 1. A name is cut to `length` and padded to `pad`.
    Name {
        field: Field,
        names: &'static [&'static str],
        length: usize,
        pad: usize,
        case: Case,
    },
    ZoneAbbreviation,
    ZoneName,
    Offset {
        colon: bool,
        zero_is_z: bool,
        minutes: Minutes,
    },
}

/// When an offset is written with its minutes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Minutes {
    Always,
    UnlessZero,
    Never,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Window {
    /// Missing digits are the present year's.
    Prefix,
    /// Two digits below 50 round up to the next century from the second half of one, and the reverse.
    Rounded,
    /// Two digits lie from 80 years ago to 20 ahead.
    Sliding,
    /// The same, but any other number of digits is the whole year.
    SlidingOrWhole,
    From2000,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Lower,
    Capitalized,
    Upper,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Field {
    /// 1 is BC, and 2 is AD.
    Era,
    Year,
    IsoYear,
    /// The year and week as Americans count: weeks begin on Sunday, and the first holds January 1.
    AmericanYear,
    AmericanWeek,
    AmericanWeekOfMonth,
    IsoWeek,
    /// Counted in sevens from the first day.
    WeekOfYear,
    WeekOfMonth,
    Quarter,
    Month,
    Day,
    DayOfYear,
    WeekdayFromMonday,
    WeekdayFromSunday,
    /// 1 is AM, and 2 is PM.
    HalfOfDay,
    Hour,
    HourFromOne,
    HourOfHalf,
    HourOfHalfFromOne,
    Minute,
    Second,
    SecondOfDay,
    Millisecond,
    Nanosecond,
    OffsetHours,
    OffsetMinutes,
}

fn invalid(pattern: &str, problem: impl std::fmt::Display) -> Error {
    Error::new(SqlState::INVALID_DATETIME_FORMAT, format!("invalid date pattern '{pattern}': {problem}"))
}
