//! Finds a file's fields by name in constant time, since a table may have thousands.

use std::collections::HashMap;

/// Letter case does not matter, and of two fields with one name the first counts.
pub(crate) struct FieldNames(HashMap<String, usize>);

impl FieldNames {
    pub fn new<'a>(names: impl DoubleEndedIterator<Item = &'a String> + ExactSizeIterator) -> Self {
        Self(names.enumerate().rev().map(|(position, name)| (name.to_ascii_lowercase(), position)).collect())
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.0.get(&name.to_ascii_lowercase()).copied()
    }
}
