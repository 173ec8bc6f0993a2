//! Strict JSON, taken apart without respelling its values.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::value::RawValue;
use skep_common::{Error, HiveType, Result, SqlState, TextKind};

use super::invalid_text;

/// Each level is scanned once for every level above it.
pub(super) const MOST_LEVELS: usize = 200;

/// The text of one valid value, with no white space around it.
#[derive(Clone, Copy)]
pub struct Json<'t>(&'t str);

impl<'t> Json<'t> {
    pub fn parse(text: &'t str) -> Result<Self> {
        serde_json::from_str::<&RawValue>(text)
            .map(|value| Self(value.get()))
            .map_err(|cause| invalid_text(text, &HiveType::Checked(TextKind::Json)).with_detail(format!("{cause}.")))
    }

    pub fn spelling(self) -> &'t str {
        self.0
    }

    /// What `json_typeof` calls it.
    pub fn kind(self) -> &'static str {
        match self.0.as_bytes()[0] {
            b'{' => "object",
            b'[' => "array",
            b'"' => "string",
            b't' | b'f' => "boolean",
            b'n' => "null",
            _ => "number",
        }
    }

    /// A string without its quotes, nothing for `null`, and the spelling of anything else.
    pub fn text(self) -> Option<String> {
        match self.kind() {
            "null" => None,
            "string" => serde_json::from_str(self.0).ok(),
            _ => Some(self.0.to_owned()),
        }
    }

    /// `None` unless it is an array.
    pub fn elements(self) -> Option<Vec<Self>> {
        let elements: Vec<&RawValue> = serde_json::from_str(self.0).ok()?;
        Some(elements.into_iter().map(|element| Self(element.get())).collect())
    }

    /// `None` unless it is an object. They are in the order written, and of several with one name the last is kept.
    pub fn members(self) -> Option<Vec<(String, Self)>> {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(self.0).ok()?;
        let members = members.into_iter().map(|(name, value)| (name, Self(value.get())));
        Some(members.sorted_by_key(|(_, value)| value.0.as_ptr()).collect())
    }

    pub fn member(self, name: &str) -> Option<Self> {
        self.members()?.into_iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// A negative position counts from the end.
    pub fn element(self, position: i64) -> Option<Self> {
        let elements = self.elements()?;
        let position = if position < 0 { position + elements.len() as i64 } else { position };
        elements.get(usize::try_from(position).ok()?).copied()
    }

    /// One step of a path: a member's name, or an element's position.
    pub fn step(self, step: &str) -> Option<Self> {
        if self.kind() == "array" { self.element(step.parse().ok()?) } else { self.member(step) }
    }

    /// As `jsonb` spells it: shorter names first, and one space after each colon and comma.
    pub fn normalized(self) -> Result<String> {
        let mut text = String::with_capacity(self.0.len());
        self.write_normalized(MOST_LEVELS, &mut text)?;
        Ok(text)
    }

    fn write_normalized(self, levels_left: usize, out: &mut String) -> Result<()> {
        let levels_left = levels_left.checked_sub(1).ok_or_else(too_deep)?;
        let invalid = || invalid_text(self.0, &HiveType::Checked(TextKind::Jsonb));
        let (brackets, items): (_, Vec<_>) = match self.kind() {
            "object" => {
                let members = self.members().ok_or_else(invalid)?.into_iter();
                let members = members.sorted_by(|(left, _), (right, _)| (left.len(), left).cmp(&(right.len(), right)));
                (['{', '}'], members.map(|(name, value)| (quoted(&name) + ": ", value)).collect())
            }
            "array" => {
                (['[', ']'], self.elements().into_iter().flatten().map(|value| (String::new(), value)).collect())
            }
            "string" => {
                out.push_str(&quoted(&self.text().ok_or_else(invalid)?));
                return Ok(());
            }
            _ => {
                out.push_str(self.0);
                return Ok(());
            }
        };
        out.push(brackets[0]);
        for (position, (label, value)) in items.into_iter().enumerate() {
            out.extend([if position > 0 { ", " } else { "" }, &label]);
            value.write_normalized(levels_left, out)?;
        }
        out.push(brackets[1]);
        Ok(())
    }

    /// `jsonb`'s `@>`. Both are in normal form, and so not too deep.
    pub fn contains(self, part: Self) -> bool {
        match (self.kind(), part.kind()) {
            ("array", "array" | "object") | ("object", _) => self.holds(part),
            ("array", _) => self.elements().into_iter().flatten().any(|element| element.holds(part)),
            _ => self.holds(part),
        }
    }

    fn holds(self, part: Self) -> bool {
        match (self.kind(), part.kind()) {
            ("object", "object") => {
                let own: BTreeMap<_, _> = self.members().into_iter().flatten().collect();
                part.members()
                    .into_iter()
                    .flatten()
                    .all(|(name, part)| own.get(&name).is_some_and(|own| own.holds(part)))
            }
            ("array", "array") => {
                let own = self.elements().unwrap_or_default();
                part.elements().into_iter().flatten().all(|part| own.iter().any(|own| own.holds(part)))
            }
            ("number", "number") => {
                let value = |json: Self| crate::parse::decimal(json.0.as_bytes(), 38, 18);
                self.0 == part.0 || value(self).is_some_and(|own| Some(own) == value(part))
            }
            _ => self.0 == part.0,
        }
    }
}

pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(super) fn too_deep() -> Error {
    Error::new(SqlState::PROGRAM_LIMIT_EXCEEDED, format!("the JSON is nested more than {MOST_LEVELS} levels deep"))
}
