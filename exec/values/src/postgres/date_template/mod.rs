//! The templates of `to_char`, `to_date` and `to_timestamp`, such as `FMDD Mon YYYY`.

mod read;
mod write;

pub use write::Moment;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Hour24,
    Hour12,
    Minute,
    Second,
    /// So many digits of the second's fraction.
    Fraction(usize),
    SecondOfDay,
    /// So many of the year's last digits. Four is all of them.
    Year(usize),
    YearWithComma,
    IsoYear(usize),
    Century,
    Quarter,
    Month,
    Day,
    DayOfYear,
    IsoDayOfYear,
    Weekday,
    IsoWeekday,
    WeekOfMonth,
    WeekOfYear,
    IsoWeek,
    JulianDay,
    Offset,
    OffsetHours,
    OffsetMinutes,
    Word(Word),
}

/// A field in letters, whose case follows the template's.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    HalfOfDay,
    DottedHalfOfDay,
    Era,
    Month,
    ShortMonth,
    RomanMonth,
    Weekday,
    ShortWeekday,
    Zone,
}

/// Longer keywords come before their prefixes.
const KEYWORDS: [(&str, Field); 53] = [
    ("HH24", Field::Hour24),
    ("HH12", Field::Hour12),
    ("HH", Field::Hour12),
    ("MI", Field::Minute),
    ("SSSSS", Field::SecondOfDay),
    ("SSSS", Field::SecondOfDay),
    ("SS", Field::Second),
    ("MS", Field::Fraction(3)),
    ("US", Field::Fraction(6)),
    ("FF1", Field::Fraction(1)),
    ("FF2", Field::Fraction(2)),
    ("FF3", Field::Fraction(3)),
    ("FF4", Field::Fraction(4)),
    ("FF5", Field::Fraction(5)),
    ("FF6", Field::Fraction(6)),
    ("AM", Field::Word(Word::HalfOfDay)),
    ("PM", Field::Word(Word::HalfOfDay)),
    ("A.M.", Field::Word(Word::DottedHalfOfDay)),
    ("P.M.", Field::Word(Word::DottedHalfOfDay)),
    ("AD", Field::Word(Word::Era)),
    ("BC", Field::Word(Word::Era)),
    ("Y,YYY", Field::YearWithComma),
    ("YYYY", Field::Year(4)),
    ("YYY", Field::Year(3)),
    ("YY", Field::Year(2)),
    ("Y", Field::Year(1)),
    ("IYYY", Field::IsoYear(4)),
    ("IYY", Field::IsoYear(3)),
    ("IY", Field::IsoYear(2)),
    ("IDDD", Field::IsoDayOfYear),
    ("ID", Field::IsoWeekday),
    ("IW", Field::IsoWeek),
    ("I", Field::IsoYear(1)),
    ("MONTH", Field::Word(Word::Month)),
    ("MON", Field::Word(Word::ShortMonth)),
    ("MM", Field::Month),
    ("RM", Field::Word(Word::RomanMonth)),
    ("DAY", Field::Word(Word::Weekday)),
    ("DY", Field::Word(Word::ShortWeekday)),
    ("DDD", Field::DayOfYear),
    ("DD", Field::Day),
    ("D", Field::Weekday),
    ("WW", Field::WeekOfYear),
    ("W", Field::WeekOfMonth),
    ("CC", Field::Century),
    ("J", Field::JulianDay),
    ("Q", Field::Quarter),
    ("TZH", Field::OffsetHours),
    ("TZM", Field::OffsetMinutes),
    ("TZ", Field::Word(Word::Zone)),
    ("OF", Field::Offset),
    ("A.D.", Field::Word(Word::Era)),
    ("B.C.", Field::Word(Word::Era)),
];

const ROMAN_MONTHS: [&str; 12] = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"];

/// The Julian day of 1970-01-01.
pub const JULIAN_EPOCH: i64 = 2_440_588;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Upper,
    Capitalized,
    Lower,
}

impl Case {
    fn applied_to(self, capitalized: &str) -> String {
        match self {
            Self::Upper => capitalized.to_uppercase(),
            Self::Capitalized => capitalized.to_owned(),
            Self::Lower => capitalized.to_lowercase(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Padding {
    Kept,
    /// `FM`.
    Dropped,
}

#[derive(Clone, Copy)]
enum Item {
    Plain(char),
    Field {
        field: Field,
        case: Case,
        padding: Padding,
        /// `TH` or `th`.
        ordinal: Option<Case>,
    },
}

pub struct DateTemplate(Vec<Item>);

impl DateTemplate {
    pub fn new(template: &str) -> Self {
        let mut items = Vec::new();
        let mut rest = template;
        while !rest.is_empty() {
            let padding = if eat(&mut rest, &["FM", "fm", "TM", "tm"]) { Padding::Dropped } else { Padding::Kept };
            if eat(&mut rest, &["FX", "fx"]) {
                continue;
            }
            if let Some((length, field, case)) = keyword_at(rest) {
                rest = &rest[length..];
                let ordinal =
                    [("TH", Case::Upper), ("th", Case::Lower)].into_iter().find(|(it, _)| eat(&mut rest, &[it]));
                items.push(Item::Field { field, case, padding, ordinal: ordinal.map(|(_, case)| case) });
            } else {
                items.extend(take_plain(&mut rest).chars().map(Item::Plain));
            }
        }
        Self(items)
    }
}

pub(super) fn eat(rest: &mut &str, choices: &[&str]) -> bool {
    choices.iter().find_map(|choice| rest.strip_prefix(choice)).map(|after| *rest = after).is_some()
}

/// Takes one character, or all those in double quotes.
pub(super) fn take_plain(rest: &mut &str) -> String {
    let mut characters = rest.chars();
    let mut text = String::new();
    match characters.next() {
        Some('"') => {
            while let Some(next) = characters.next().filter(|next| *next != '"') {
                text.extend(if next == '\\' { characters.next() } else { Some(next) });
            }
        }
        Some('\\') if characters.as_str().starts_with('"') => text.extend(characters.next()),
        other => text.extend(other),
    }
    *rest = characters.as_str();
    text
}

/// A keyword is all in one case, or for a name it may have only its first letter a capital.
fn keyword_at(text: &str) -> Option<(usize, Field, Case)> {
    KEYWORDS.iter().find_map(|&(keyword, field)| {
        let written = text.get(..keyword.len()).filter(|written| written.eq_ignore_ascii_case(keyword))?;
        let is_name = matches!(field, Field::Word(Word::Month | Word::ShortMonth | Word::Weekday | Word::ShortWeekday));
        let case = if written == keyword {
            Case::Upper
        } else if written == keyword.to_lowercase() {
            Case::Lower
        } else if is_name && written[1..] == keyword[1..].to_lowercase() {
            Case::Capitalized
        } else {
            return None;
        };
        Some((keyword.len(), field, case))
    })
}

impl Field {
    /// How many digits a number is padded to.
    fn width(self) -> usize {
        match self {
            Self::Fraction(digits) | Self::Year(digits) | Self::IsoYear(digits) => digits,
            Self::DayOfYear | Self::IsoDayOfYear => 3,
            Self::Quarter
            | Self::Weekday
            | Self::IsoWeekday
            | Self::WeekOfMonth
            | Self::SecondOfDay
            | Self::JulianDay => 1,
            _ => 2,
        }
    }
}

/// The `st` of `1st`.
pub(super) fn ordinal_suffix(number: u128) -> &'static str {
    match (number / 10 % 10, number % 10) {
        (1, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        _ => "rd",
    }
}
