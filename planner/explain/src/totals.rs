//! Figures for a whole plan: its weight before it runs, and its progress and memory while it does.

use itertools::Itertools;
use skep_plan::physical::Kind;

use super::Explained;

/// To weigh a scan against other steps, this many bytes of its files count as one row.
const BYTES_PER_ROW: f64 = 100.0;

impl Explained {
    /// How many rows the operators are expected to handle.
    pub fn expected_work(&self) -> f64 {
        let stops_early = |step: &Self| {
            step.scan.as_ref().map_or(!step.children.is_empty(), |scan| scan.limit.is_some() && scan.filter.is_none())
        };
        if self.kind == Kind::Limit && self.steps().all(stops_early) {
            return 0.0;
        }
        self.own_work() + self.children.iter().map(Self::expected_work).sum::<f64>()
    }

    /// How many rows they have given so far.
    pub fn work_done(&self) -> f64 {
        self.steps().map(|step| step.metrics.rows()).sum::<u64>() as f64
    }

    fn own_work(&self) -> f64 {
        self.notes.estimated_rows.unwrap_or(0.0).min(1e18) + self.file_bytes() / BYTES_PER_ROW
    }

    fn file_bytes(&self) -> f64 {
        self.snapshot().map_or(0.0, |snapshot| snapshot.bytes() as f64)
    }

    /// From 0 to 1: how far each step is through its files or its expected rows, weighed by its work.
    pub fn progress(&self) -> f64 {
        let weighed = |step: &Self| {
            let by_rows = step.metrics.rows() as f64 / step.notes.estimated_rows.unwrap_or(0.0).max(1.0);
            let share = match step.metrics.file_bytes_done() {
                _ if step.metrics.has_ended() => 1.0,
                done @ 1.. => done as f64 / step.file_bytes(),
                _ => by_rows.min(1.0),
            };
            // A step that makes no more rows than it is given keeps pace with its inputs, whatever it was to give.
            let given: f64 = step.children.iter().filter_map(|child| child.notes.estimated_rows).sum();
            let weight = match step.notes.estimated_rows {
                Some(rows) if !step.children.is_empty() && rows <= 2.0 * given => rows.min(given) / 10.0,
                _ => step.own_work(),
            };
            (share * weight, weight)
        };
        let (done, all) = self.steps().map(weighed).fold((0.0, 1.0), |sum, (done, all)| (sum.0 + done, sum.1 + all));
        done / all
    }

    pub fn spilled_bytes(&self) -> usize {
        self.steps().map(|step| step.metrics.spilled_bytes()).sum()
    }

    /// The most that its operators have reserved at once.
    pub fn peak_memory(&self) -> usize {
        self.steps().map(|step| step.metrics.peak_memory()).max().unwrap_or(0)
    }

    /// The largest batch on its way between two operators.
    pub fn bytes_in_flight(&self) -> usize {
        self.steps().map(|step| step.metrics.bytes_in_flight()).max().unwrap_or(0)
    }

    /// The ways in which it joins and groups, each named once.
    pub fn strategies(&self) -> Vec<String> {
        let strategy = |step: &Self| match step.chose() {
            Some(chose) => Some(format!("{} ({chose})", step.kind)),
            None => (step.is_join() || step.kind.group_stage().is_some()).then(|| step.title()),
        };
        self.steps().filter_map(strategy).unique().collect()
    }
}
