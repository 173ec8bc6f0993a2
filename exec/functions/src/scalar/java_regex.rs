//! Java's dialect of regular expressions, respelled for Rust's.

use std::ops::Range;
use std::sync::OnceLock;

use fancy_regex::{Captures, Regex};
use skep_common::{Error, Result, SqlState};

const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
const DOT: &str = r"[^\n\r\x{85}\x{2028}\x{2029}]";
/// Java's `$` also matches before a line end that closes the text.
const FULL_DOLLAR: &str = r"(?:$|(?=(?:\r\n?|[\x{85}\x{2028}\x{2029}])\z)|(?<!\r)(?=\n\z))";

const POSIX_CLASSES: [&str; 13] = [
    "Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct", "Space", "Upper",
    "XDigit",
];

/// The classes that Java names after its own methods, and the Unicode property of each.
const JAVA_CLASSES: [(&str, &str); 5] = [
    ("{javaLowerCase}", "{Lowercase}"),
    ("{javaUpperCase}", "{Uppercase}"),
    ("{javaWhitespace}", "{White_Space}"),
    ("{javaLetter}", "{L}"),
    ("{javaDigit}", "{Nd}"),
];

pub struct JavaRegex {
    pattern: String,
    plain: Regex,
    /// For a text that closes with a line end. Its look-ahead needs the slower engine, so other texts avoid it.
    with_full_dollar: OnceLock<Option<Regex>>,
}

impl JavaRegex {
    pub fn new(pattern: &str) -> Result<Self> {
        Ok(Self { pattern: pattern.to_owned(), plain: compile_java_regex(pattern)?, with_full_dollar: OnceLock::new() })
    }

    pub fn is_empty(&self) -> bool {
        self.pattern.is_empty()
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        self.for_text(text).is_match(text).map_err(too_complex)
    }

    /// Where each match is.
    pub fn find(&self, text: &str) -> impl Iterator<Item = Result<Range<usize>>> {
        let regex = self.for_text(text);
        each_match(text, move |from| Ok(regex.find_from_pos(text, from)?.map(|found| (found.range(), found.range()))))
    }

    /// The groups of each match.
    pub fn captures<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Captures<'t, str>>> {
        let regex = self.for_text(text);
        each_match(text, move |from| {
            Ok(regex.captures_from_pos(text, from)?.and_then(|groups| Some((groups.get(0)?.range(), groups))))
        })
    }

    fn for_text(&self, text: &str) -> &Regex {
        let compile = || self.pattern.contains('$').then(|| Regex::new(&translate(&self.pattern, FULL_DOLLAR)).ok())?;
        let exact = text.ends_with(LINE_ENDS).then(|| self.with_full_dollar.get_or_init(compile).as_ref());
        exact.flatten().unwrap_or(&self.plain)
    }
}

/// Unlike Rust, Java lets an empty match begin where the last match ended.
fn each_match<T>(
    text: &str,
    search: impl Fn(usize) -> fancy_regex::Result<Option<(Range<usize>, T)>>,
) -> impl Iterator<Item = Result<T>> {
    let mut from = Some(0);
    std::iter::from_fn(move || {
        let found = search(from.take()?).map_err(too_complex).transpose()?;
        Some(found.map(|(place, found)| {
            let next_character = || text[place.end..].chars().next().map(|next| place.end + next.len_utf8());
            from = if place.is_empty() { next_character() } else { Some(place.end) };
            found
        }))
    })
}

/// Its `$` matches only at the very end, which is enough for a text that has no line end.
pub fn compile_java_regex(pattern: &str) -> Result<Regex> {
    Regex::new(&translate(pattern, "$")).map_err(|cause| {
        Error::new(SqlState::INVALID_REGULAR_EXPRESSION, format!("invalid regular expression '{pattern:.200}'"))
            .with_detail(cause.to_string())
    })
}

fn too_complex(cause: fancy_regex::Error) -> Error {
    Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, "the regular expression backtracks too much")
        .with_detail(cause.to_string())
}

/// Respells what Java and Rust read differently.
fn translate(pattern: &str, dollar: &str) -> String {
    let sets_flag = |flag| {
        let mut groups = pattern.split("(?").skip(1);
        groups.any(|group| group.chars().take_while(char::is_ascii_alphabetic).any(|letter| letter == flag))
    };
    let (dot_takes_all, in_unicode) = (sets_flag('s'), pattern.starts_with("(?U)"));
    // To Rust, that flag would swap greedy and lazy.
    let mut characters = pattern.strip_prefix("(?U)").unwrap_or(pattern).chars();
    let (mut translated, mut open_classes) = (String::new(), 0);
    while let Some(character) = characters.next() {
        match (character, open_classes) {
            ('\\', _) if let Some(escaped) = characters.next() => {
                let (spelling, used) = translate_escape(escaped, characters.as_str(), in_unicode);
                translated += &spelling;
                characters = characters.as_str()[used..].chars();
            }
            ('.', 0) if !dot_takes_all => translated += DOT,
            ('$', 0) => translated += dollar,
            ('[', _) => {
                open_classes += 1;
                translated.push('[');
            }
            (']', 1..) if !translated.ends_with('[') && !translated.ends_with("[^") => {
                open_classes -= 1;
                translated.push(']');
            }
            // Doubled in a class, Rust takes it for an operator.
            ('~', _) => translated += &by_code(character),
            _ => translated.push(character),
        }
    }
    translated
}

/// The spelling of what follows a backslash, and how many bytes of `rest` belong to it.
/// Unless the pattern asks for Unicode, Java's classes such as `\d` hold only ASCII.
fn translate_escape(escaped: char, rest: &str, in_unicode: bool) -> (String, usize) {
    let class = |name: &str| format!("[[:{}{}:]]", if escaped.is_uppercase() { "^" } else { "" }, name.to_lowercase());
    match escaped {
        'd' | 'D' if !in_unicode => (class("digit"), 0),
        'w' | 'W' if !in_unicode => (class("word"), 0),
        's' | 'S' if !in_unicode => (class("space"), 0),
        'h' | 'H' => (class("blank"), 0),
        'p' | 'P' if let Some(name) = POSIX_CLASSES.iter().find(|name| rest.starts_with(&format!("{{{name}}}"))) => {
            (class(name), name.len() + 2)
        }
        'p' | 'P' if let Some((name, property)) = JAVA_CLASSES.iter().find(|(name, _)| rest.starts_with(name)) => {
            (format!("\\{escaped}{property}"), name.len())
        }
        'Q' => {
            let quoted = rest.split("\\E").next().unwrap_or_default();
            (quoted.chars().map(by_code).collect(), (quoted.len() + 2).min(rest.len()))
        }
        '0' => {
            let digits = &rest[..rest.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count()];
            (by_code(u8::from_str_radix(digits, 8).unwrap_or(0).into()), digits.len())
        }
        'c' if let Some(letter) = rest.bytes().next().filter(u8::is_ascii) => (by_code((letter ^ 64).into()), 1),
        _ if escaped.is_ascii_alphanumeric() => (format!("\\{escaped}"), 0),
        _ => (by_code(escaped), 0),
    }
}

fn by_code(character: char) -> String {
    format!("\\x{{{:x}}}", u32::from(character))
}
