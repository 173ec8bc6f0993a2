//! What is expected of one column.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use datafusion_common::ScalarValue;

/// What a column holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Values {
    /// How many distinct values its rows are drawn from. Filters on other columns do not change that.
    pub domain: f64,
    /// How many rows there were when all of the domain was present.
    pub source_rows: f64,
    pub range: Option<(f64, f64)>,
    pub null_share: f64,
    /// The mean bytes of a value in memory, if known.
    pub width: Option<f64>,
    pub common: Common,
}

impl Values {
    pub fn unique(rows: f64) -> Self {
        Self { domain: rows, source_rows: rows, range: None, null_share: 0.0, width: None, common: Common::default() }
    }

    /// The share of the rows that have this value, of those that are not NULL. The rare values share the rest evenly.
    pub fn share_of(&self, value: &ScalarValue) -> f64 {
        self.common.share_of(hash(value)).unwrap_or_else(|| {
            let (count, share) = self.common.iter().fold((0.0, 0.0), |(count, sum), (_, it)| (count + 1.0, sum + it));
            // A sample may have missed them all.
            ((1.0 - share) / (self.domain - count).max(1.0)).max(1.0 / self.source_rows)
        })
    }

    /// The distinct values among so many rows picked at random.
    pub fn distinct_among(&self, rows: f64) -> f64 {
        let kept = (rows / self.source_rows).min(1.0);
        let copies = (self.source_rows / self.domain).max(1.0);
        (self.domain * (1.0 - (1.0 - kept).powf(copies))).min(rows).max(1.0)
    }
}

const MOST_COMMON: usize = 8;

/// A column's commonest values, each with its share of the rows that are not NULL.
///
/// It holds only their hashes, so that no plan can show them.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Common([(u32, f32); MOST_COMMON]);

impl Common {
    /// The commonest come first.
    pub fn new(values: &[(ScalarValue, f64)]) -> Self {
        Self::of_hashes(values.iter().map(|(value, share)| (hash(value), *share)))
    }

    fn of_hashes(values: impl Iterator<Item = (u32, f64)>) -> Self {
        let mut common = Self::default();
        for (slot, (hash, share)) in common.0.iter_mut().zip(values) {
            *slot = (hash, share as f32);
        }
        common
    }

    fn iter(&self) -> impl Iterator<Item = (u32, f64)> {
        self.0.iter().take_while(|(_, share)| *share > 0.0).map(|&(hash, share)| (hash, share.into()))
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// The shares, here and in another column, of each value that is common in both.
    pub fn shared_with(&self, other: &Self) -> impl Iterator<Item = (f64, f64)> {
        self.iter().filter_map(|(hash, share)| Some((share, other.share_of(hash)?)))
    }

    /// Those that are left once a filter has kept this `share` of the rows, by keeping or dropping these values.
    pub fn after(&self, list: &[&ScalarValue], listed: Listed, share: f64) -> Self {
        let is_listed = |common: u32| list.iter().any(|value| hash(value) == common);
        let left = self.iter().filter(|(common, _)| is_listed(*common) == (listed == Listed::Kept));
        Self::of_hashes(left.map(|(common, own)| (common, (own / share).min(1.0))))
    }

    fn share_of(&self, wanted: u32) -> Option<f64> {
        self.iter().find(|(hash, _)| *hash == wanted).map(|(_, share)| share)
    }
}

/// What a filter does with the rows of the values that it lists.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listed {
    Kept,
    Dropped,
}

fn hash(value: &ScalarValue) -> u32 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value) as u32
}
