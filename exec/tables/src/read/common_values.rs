//! A column's commonest values over many files, from those of each.

use std::collections::BTreeMap;

use skep_catalog::FileStatistics;
use skep_common::Bound;

const MOST_VALUES: usize = 16;

/// A [`Bound`] as a key.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Whole(i128),
    FloatBits(u64),
    Text(&'a str),
}

pub(super) struct CommonValues<'a> {
    /// The rows of the files whose commonest values are known, and the NULLs among them.
    pub rows: u64,
    pub nulls: u64,
    /// Each with about its rows, the commonest first. A file in which a value is rare adds none.
    pub values: Vec<(&'a Bound, u64)>,
}

pub(super) fn common_values<'a>(files: impl Iterator<Item = &'a FileStatistics>, index: usize) -> CommonValues<'a> {
    let (mut rows, mut nulls, mut totals) = (0, 0, BTreeMap::new());
    for file in files {
        let Some(column) = file.columns.get(index) else { continue };
        let Some(common) = &column.common else { continue };
        (rows, nulls) = (rows + file.rows, nulls + column.nulls);
        for (value, count) in common {
            let key = match value {
                Bound::Whole(number) => Key::Whole(*number),
                Bound::Float(number) => Key::FloatBits(number.to_bits()),
                Bound::Text(text) => Key::Text(text),
            };
            totals.entry(key).or_insert((value, 0)).1 += count;
        }
    }
    let mut values: Vec<(&Bound, u64)> = totals.into_values().collect();
    values.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    values.truncate(MOST_VALUES);
    CommonValues { rows, nulls, values }
}
