//! An error or notice, as a person reads it.

use std::fmt;

use skep_common::{Error, Notice, Severity};

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub severity: String,
    pub state: String,
    pub message: String,
    pub detail: Option<String>,
    pub hint: Option<String>,
    /// In characters, from 1.
    pub position: Option<usize>,
}

impl Report {
    pub fn from_fields(fields: Vec<(u8, String)>) -> Self {
        let field = |code| fields.iter().find(|(found, _)| *found == code).map(|(_, text)| text.clone());
        Self {
            severity: field(b'S').unwrap_or_default(),
            state: field(b'C').unwrap_or_default(),
            message: field(b'M').unwrap_or_default(),
            detail: field(b'D'),
            hint: field(b'H'),
            position: field(b'P').and_then(|position| position.parse().ok()),
        }
    }
}

impl From<Error> for Report {
    fn from(error: Error) -> Self {
        Self {
            severity: "ERROR".into(),
            state: error.state().to_string(),
            message: error.message().into(),
            detail: error.detail().map(String::from),
            hint: error.hint().map(String::from),
            position: None,
        }
    }
}

impl From<Notice> for Report {
    fn from(notice: Notice) -> Self {
        let severity = if notice.severity == Severity::Warning { "WARNING" } else { "NOTICE" };
        Self { severity: severity.into(), message: notice.message, hint: notice.hint, ..Self::default() }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.severity.as_str() {
            "ERROR" | "FATAL" => write!(f, "{} {}: {}", self.severity, self.state, self.message)?,
            _ => write!(f, "{}: {}", self.severity, self.message)?,
        }
        self.detail.iter().try_for_each(|detail| write!(f, "\nDETAIL: {detail}"))?;
        self.hint.iter().try_for_each(|hint| write!(f, "\nHINT: {hint}"))
    }
}
