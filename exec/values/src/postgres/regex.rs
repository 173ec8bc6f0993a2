//! PostgreSQL's regular expressions, respelled for Rust's engine.

use std::iter::Peekable;
use std::str::Chars;

use skep_common::{Error, Result};

use crate::java_regex::invalid;

const WORD_START: &str = r"\b(?=\w)";
const WORD_END: &str = r"\b(?<=\w)";

/// What the options at the start of a pattern, such as `(?i)`, ask for.
#[derive(Default)]
struct Options {
    ignores_case: bool,
    /// A dot or a negated class does not match a line end.
    stays_in_line: bool,
    /// `^` and `$` match at each line's ends.
    anchors_at_lines: bool,
    ignores_space: bool,
    is_literal: bool,
}

struct Translator<'p> {
    pattern: &'p str,
    rest: Peekable<Chars<'p>>,
    options: Options,
}

pub fn translate(pattern: &str) -> Result<String> {
    let (options, body) = leading_options(pattern)?;
    let flags = if options.ignores_case { "(?i)" } else { "" };
    if options.is_literal {
        return Ok(format!("{flags}{}", regex_syntax::escape(body)));
    }
    let mut translator = Translator { pattern, rest: body.chars().peekable(), options };
    let mut translated = flags.to_owned();
    while let Some(next) = translator.rest.next() {
        translated += &translator.atom(next)?;
    }
    Ok(translated)
}

fn leading_options(pattern: &str) -> Result<(Options, &str)> {
    let mut options = Options::default();
    let mut body = pattern;
    while let Some((letters, rest)) = body.strip_prefix("(?").and_then(|rest| rest.split_once(')'))
        && letters.starts_with(|first: char| first.is_ascii_alphabetic())
        && !options.is_literal
    {
        for letter in letters.chars() {
            match letter {
                'i' | 'c' => options.ignores_case = letter == 'i',
                'x' | 't' => options.ignores_space = letter == 'x',
                'n' | 'm' | 'p' | 'w' | 's' => {
                    options.stays_in_line = matches!(letter, 'n' | 'm' | 'p');
                    options.anchors_at_lines = matches!(letter, 'n' | 'm' | 'w');
                }
                'q' => options.is_literal = true,
                'b' | 'e' => return Err(Error::unsupported(format_args!("the regular expression option {letter}"))),
                _ => return Err(invalid(pattern, format!("There is no option {letter}."))),
            }
        }
        body = rest;
    }
    Ok((options, body))
}

fn plain(character: char) -> String {
    if character.is_alphanumeric() { character.into() } else { format!(r"\x{{{:x}}}", u32::from(character)) }
}

impl Translator<'_> {
    fn invalid(&self, problem: &str) -> Error {
        invalid(self.pattern, problem)
    }

    fn eat(&mut self, expected: &str) -> bool {
        let mut ahead = self.rest.clone();
        let is_next = expected.chars().all(|expected| ahead.next() == Some(expected));
        if is_next {
            self.rest = ahead;
        }
        is_next
    }

    fn until(&mut self, end: char) -> String {
        self.rest.by_ref().take_while(|next| *next != end).collect()
    }

    fn atom(&mut self, first: char) -> Result<String> {
        Ok(match first {
            '\\' => self.escape()?,
            '[' if self.eat("[:<:]]") => WORD_START.into(),
            '[' if self.eat("[:>:]]") => WORD_END.into(),
            '[' => self.class()?,
            '.' if self.options.stays_in_line => r"[^\n]".into(),
            '.' => "(?s:.)".into(),
            '^' | '$' if self.options.anchors_at_lines => format!("(?m:{first})"),
            '(' if self.rest.peek() == Some(&'?') => {
                let kind = ["?:", "?=", "?!", "?<=", "?<!"].into_iter().find(|kind| self.eat(kind));
                format!("({}", kind.ok_or_else(|| self.invalid("A group begins with ?, but not as a known kind."))?)
            }
            '{' if self.rest.peek().is_some_and(char::is_ascii_digit) => format!("{{{}}}", self.until('}')),
            '^' | '$' | '(' | ')' | '|' | '*' | '+' | '?' => first.into(),
            '#' if self.options.ignores_space => {
                self.until('\n');
                String::new()
            }
            _ if self.options.ignores_space && first.is_whitespace() => String::new(),
            _ => plain(first),
        })
    }

    /// What follows a backslash outside a class.
    fn escape(&mut self) -> Result<String> {
        let constraints = [("m", WORD_START), ("M", WORD_END), ("y", r"\b"), ("Y", r"\B"), ("A", r"\A"), ("Z", r"\z")];
        if let Some((_, constraint)) = constraints.iter().find(|(letter, _)| self.eat(letter)) {
            return Ok((*constraint).into());
        }
        match self.rest.next_if(|next| matches!(next, '1'..='9')) {
            Some(group) => Ok(format!(r"(?:\{group})")),
            None => self.escaped_member(),
        }
    }

    /// An escape that a class may hold too.
    fn escaped_member(&mut self) -> Result<String> {
        let letter = self.rest.next().ok_or_else(|| self.invalid("It ends in a backslash."))?;
        Ok(match letter {
            'd' => "[0-9]".into(),
            'D' => "[^0-9]".into(),
            's' | 'S' | 'w' | 'W' | 'a' | 'f' | 'n' | 'r' | 't' | 'v' => format!("\\{letter}"),
            'b' => plain('\x08'),
            'B' => plain('\\'),
            'e' => plain('\x1b'),
            'x' => self.code_point(16, 8)?,
            'u' => self.code_point(16, 4)?,
            'U' => self.code_point(16, 8)?,
            '0' => self.code_point(8, 2)?,
            _ if letter.is_alphanumeric() => return Err(self.invalid(&format!("There is no escape \\{letter}."))),
            _ => plain(letter),
        })
    }

    fn code_point(&mut self, radix: u32, most_digits: usize) -> Result<String> {
        let digits = std::iter::from_fn(|| self.rest.next_if(|next| next.is_digit(radix))?.to_digit(radix));
        let code = digits.take(most_digits).fold(0, |code, digit| code * radix + digit);
        char::from_u32(code).map(plain).ok_or_else(|| self.invalid("An escape names no character."))
    }

    /// What follows `[`.
    fn class(&mut self) -> Result<String> {
        let mut class = String::from("[");
        if self.eat("^") {
            class += if self.options.stays_in_line { r"^\n" } else { "^" };
        }
        let start = class.len();
        loop {
            let next = self.rest.next().ok_or_else(|| self.invalid("A class of characters is never closed."))?;
            let is_first = class.len() == start;
            class += &match next {
                ']' if !is_first => return Ok(class + "]"),
                '-' if !is_first && self.rest.peek() != Some(&']') => "-".into(),
                '\\' => self.escaped_member()?,
                '[' if self.eat(":") => {
                    let name = self.until(']');
                    named_class(&name).ok_or_else(|| self.invalid("There is no such class of characters."))?.into()
                }
                _ => plain(next),
            };
        }
    }
}

/// Takes what stands between `[:` and `]`.
fn named_class(name: &str) -> Option<&'static str> {
    Some(match name.strip_suffix(':')? {
        "alpha" => r"\p{Alphabetic}",
        "alnum" => r"\p{Alphabetic}0-9",
        "upper" => r"\p{Uppercase}",
        "lower" => r"\p{Lowercase}",
        "word" => r"\w",
        "space" => r"\s",
        "digit" => "0-9",
        "xdigit" => "0-9A-Fa-f",
        "blank" => r"\x20\t",
        "cntrl" => r"\p{Cc}",
        "punct" => r"\p{P}\p{S}",
        "graph" => r"[^\s\p{Cc}]",
        "print" => r"\P{Cc}",
        "ascii" => r"\x00-\x7f",
        _ => return None,
    })
}
