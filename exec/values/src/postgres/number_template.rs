//! The templates of `to_char` and `to_number`, such as `FM9,990.00`.

use skep_common::{Error, Result, SqlState};

use super::date_template::{eat, ordinal_suffix, take_plain};
use crate::decimal::rescale;

enum Item {
    /// `9`.
    Digit,
    /// `0`.
    PaddedDigit,
    Point,
    Separator,
    /// What it writes for a number that is not negative, and for one that is.
    Sign([&'static str; 2]),
    /// `S`, which touches the digits.
    AnchoredSign,
    /// `PR`.
    Brackets,
    Ordinal(fn(&str) -> String),
    Plain(String),
}

pub struct NumberTemplate {
    items: Vec<Item>,
    /// `FM` leaves it out.
    has_padding: bool,
    whole_digits: usize,
    decimals: usize,
}

impl NumberTemplate {
    pub fn new(template: &str) -> Result<Self> {
        let (mut items, mut has_padding, mut rest) = (Vec::new(), true, template);
        while !rest.is_empty() {
            let mut next = |choices: &[&str]| eat(&mut rest, choices);
            if next(&["FM", "fm"]) {
                has_padding = false;
                continue;
            }
            if next(&["RN", "rn", "EEEE", "eeee", "V", "v"]) {
                return Err(Error::unsupported("RN, EEEE or V in a number's template"));
            }
            let keywords: [(&[&str], Item); 13] = [
                (&["9"], Item::Digit),
                (&["0"], Item::PaddedDigit),
                (&[".", "D", "d"], Item::Point),
                (&[",", "G", "g"], Item::Separator),
                (&["MI", "mi"], Item::Sign([" ", "-"])),
                (&["PL", "pl"], Item::Sign(["+", " "])),
                (&["SG", "sg"], Item::Sign(["+", "-"])),
                (&["S", "s"], Item::AnchoredSign),
                (&["PR", "pr"], Item::Brackets),
                (&["TH"], Item::Ordinal(str::to_uppercase)),
                (&["th"], Item::Ordinal(str::to_lowercase)),
                // The currency symbol of the C locale.
                (&["L", "l"], Item::Plain(" ".into())),
                (&["B", "b", "C", "c"], Item::Plain(String::new())),
            ];
            let keyword = keywords.into_iter().find(|(spellings, _)| next(spellings));
            items.push(keyword.map_or_else(|| Item::Plain(take_plain(&mut rest)), |(_, item)| item));
        }
        let digits = |items: &[Item]| items.iter().filter(|item| item.is_digit()).count();
        let sides: Vec<_> = items.split(|item| matches!(item, Item::Point)).map(digits).collect();
        match sides[..] {
            [whole_digits] => Ok(Self { items, has_padding, whole_digits, decimals: 0 }),
            [whole_digits, decimals] => Ok(Self { items, has_padding, whole_digits, decimals }),
            _ => Err(Error::new(SqlState::SYNTAX_ERROR, "multiple decimal points")),
        }
    }

    /// Writes the number whose unscaled value and scale are given.
    pub fn write(&self, value: i128, scale: u8, out: &mut String) {
        let kept = usize::from(scale).min(self.decimals);
        let rounded = rescale(value, scale, kept as u8).unwrap_or(value);
        let digits = format!("{:01$}", rounded.unsigned_abs(), kept + 1) + &"0".repeat(self.decimals - kept);
        let (whole, fraction) = digits.split_at(digits.len() - self.decimals);
        // A lone zero before the point is left out, unless the template asks for it.
        let whole = if whole == "0" && self.has(&Item::Point) { "" } else { whole };
        let shown = if whole.len() > self.whole_digits {
            vec![Some('#'); self.whole_digits + self.decimals]
        } else {
            self.shown_digits(whole, fraction)
        };
        let is_negative = usize::from(rounded < 0);
        let (mut leading_sign, trailing_sign) = self.signs();
        let mut shown = shown.into_iter();
        let mut has_begun = false;
        for item in &self.items {
            let digit = if item.is_digit() { shown.next().flatten() } else { None };
            let text = match item {
                Item::Point => ".".to_owned(),
                Item::Separator if has_begun => ",".to_owned(),
                Item::Digit | Item::PaddedDigit | Item::Separator => digit.unwrap_or(' ').to_string(),
                Item::Sign(signs) => signs[is_negative].to_owned(),
                Item::Ordinal(in_case) if rounded >= 0 && !self.has(&Item::Point) => {
                    in_case(ordinal_suffix(rounded.unsigned_abs()))
                }
                Item::Plain(text) => {
                    out.push_str(text);
                    continue;
                }
                _ => continue,
            };
            if digit.is_some() || matches!(item, Item::Point) {
                has_begun = true;
                self.push(leading_sign.take().map_or("", |signs| signs[is_negative]), out);
            }
            self.push(&text, out);
            if item.is_digit() && shown.len() == 0 {
                self.push(trailing_sign[is_negative], out);
            }
        }
    }

    fn push(&self, text: &str, out: &mut String) {
        if self.has_padding || text != " " {
            out.push_str(text);
        }
    }

    fn has(&self, wanted: &Item) -> bool {
        self.items.iter().any(|item| std::mem::discriminant(item) == std::mem::discriminant(wanted))
    }

    /// What each of the template's digits shows.
    fn shown_digits(&self, whole: &str, fraction: &str) -> Vec<Option<char>> {
        let places: Vec<_> = self.items.iter().filter(|item| item.is_digit()).collect();
        let is_padded = |item: &&Item| matches!(item, Item::PaddedDigit);
        let first = (self.whole_digits - whole.len()).min(places.iter().position(is_padded).unwrap_or(usize::MAX));
        let needed = if self.has_padding { fraction.len() } else { fraction.trim_end_matches('0').len() };
        let end = (self.whole_digits + needed).max(places.iter().rposition(is_padded).map_or(0, |last| last + 1));
        // Zero shows at least one digit.
        let first = if first >= end { end.saturating_sub(1) } else { first };
        let digits = "0".repeat(self.whole_digits - whole.len()) + whole + fraction;
        digits.chars().enumerate().map(|(place, digit)| (first..end).contains(&place).then_some(digit)).collect()
    }

    /// What touches the first digit and the last.
    fn signs(&self) -> (Option<[&'static str; 2]>, [&'static str; 2]) {
        let anchored = self.items.iter().position(|item| matches!(item, Item::AnchoredSign));
        let has_minus = self.items.iter().any(|item| matches!(item, Item::Sign([_, "-"])));
        match anchored {
            Some(place) if self.items[place..].iter().any(Item::is_digit) => (Some(["+", "-"]), ["", ""]),
            Some(_) => (None, ["+", "-"]),
            None if self.has(&Item::Brackets) => (Some([" ", "<"]), [" ", ">"]),
            None if has_minus => (None, ["", ""]),
            None => (Some([" ", "-"]), ["", ""]),
        }
    }

    /// The number that the text holds, as plain digits with a sign and a point.
    pub fn read(&self, text: &str) -> String {
        let is_negative = text.contains('-') || self.has(&Item::Brackets) && text.contains('<');
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let digits = |text: &str, most| text.chars().filter(char::is_ascii_digit).take(most).collect::<String>();
        let sign = if is_negative { "-" } else { "" };
        format!("{sign}{}.{}", digits(whole, self.whole_digits), digits(fraction, self.decimals))
    }
}

impl Item {
    fn is_digit(&self) -> bool {
        matches!(self, Self::Digit | Self::PaddedDigit)
    }
}
