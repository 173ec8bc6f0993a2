//! What is expected of one column.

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
}

impl Values {
    pub fn unique(rows: f64) -> Self {
        Self { domain: rows, source_rows: rows, range: None, null_share: 0.0, width: None }
    }

    /// The distinct values among so many rows picked at random.
    pub fn distinct_among(&self, rows: f64) -> f64 {
        let kept = (rows / self.source_rows).min(1.0);
        let copies = (self.source_rows / self.domain).max(1.0);
        (self.domain * (1.0 - (1.0 - kept).powf(copies))).min(rows).max(1.0)
    }
}
