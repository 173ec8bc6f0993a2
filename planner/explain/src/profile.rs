//! A plan and its figures as plain data, which pins no file and so can be kept after the plan has run.

use std::cmp::Reverse;
use std::time::Duration;

use bytesize::ByteSize;
use itertools::Itertools;
use skep_conf::Settings;
use skep_plan::physical::Kind;
use skep_tables::Snapshot;

use super::{Explained, Figures};
use crate::advice::{Advice, Finding, WantedLayout, advise};

/// "Where the time went" names at most this many steps, and none with less than this share.
const SLOWEST_STEPS: usize = 3;
const LEAST_TIME_SHARE: f64 = 0.05;

/// A shuffle's commonest key is shown if it has this share of the rows.
const NOTABLE_KEY_SHARE: f64 = 0.1;

#[derive(Debug)]
pub struct Profile {
    pub root: ProfileStep,
    pub elapsed: Duration,
    /// The one that could save most comes first.
    pub advice: Vec<Finding>,
    pub layouts: Vec<WantedLayout>,
}

#[derive(Debug)]
pub struct ProfileStep {
    /// Its place in the order in which EXPLAIN lists the steps, from 0.
    pub number: usize,
    pub title: String,
    pub summary: String,
    pub estimated_rows: Option<f64>,
    pub partition_rows: Vec<u64>,
    /// Whether its rows are dealt to partitions by key, so that their balance matters.
    pub is_dealt: bool,
    pub time: Duration,
    /// Reasons and further facts, each under a heading.
    pub details: Vec<(String, String)>,
    pub children: Vec<ProfileStep>,
}

impl Explained {
    /// The figures so far. Advice needs the settings with which the plan ran to its end.
    pub fn profile(&self, elapsed: Duration, finished_with: Option<&Settings>) -> Profile {
        let Advice { findings, layouts } =
            finished_with.map(|settings| advise(self, elapsed, settings)).unwrap_or_default();
        Profile { root: self.describe(Figures::Measured, &mut 0), elapsed, advice: findings, layouts }
    }

    pub(super) fn describe(&self, figures: Figures, next_number: &mut usize) -> ProfileStep {
        let number = *next_number;
        let partition_rows = self.metrics.partition_rows();
        *next_number += 1;
        ProfileStep {
            number,
            title: self.title(),
            summary: self.notes.summary.clone(),
            estimated_rows: self.shown_estimate(),
            is_dealt: partition_rows.len() > 1 && self.is_join() || self.kind == Kind::Shuffle,
            partition_rows,
            time: self.hidden_steps().chain([self]).map(|step| step.metrics.time()).sum(),
            details: self.details(figures),
            children: self.shown_children().iter().map(|child| child.describe(figures, next_number)).collect(),
        }
    }

    fn details(&self, figures: Figures) -> Vec<(String, String)> {
        let read = self.snapshot().into_iter().flat_map(|snapshot| self.share_read(snapshot));
        let mut details =
            read.chain(self.notes.facts.clone()).map(|(heading, text)| (heading.to_owned(), text)).collect_vec();
        for snapshot in self.hidden_steps().filter_map(Self::snapshot) {
            details.push(("reads".into(), snapshot.table.name.clone()));
        }
        details.extend(self.notes.views.iter().map(|note| match &note.declined {
            None => ("uses materialized view".into(), note.view.clone()),
            Some(reason) => (format!("not materialized view {}", note.view), reason.clone()),
        }));
        details.extend(self.shown_why().map(|why| ("why".into(), why.to_owned())));
        details.extend(self.notes.local.clone().map(|reason| ("stays local".into(), reason)));
        for (reason, declined) in &self.shown_declined().iter().chunk_by(|(_, reason)| reason) {
            details.push((format!("not {}", declined.map(|(strategy, _)| strategy).join(" or ")), reason.clone()));
        }
        if figures == Figures::Measured {
            let (metrics, spilled) = (&self.metrics, self.metrics.spilled_bytes() as u64);
            let common_key = metrics.commonest_key().filter(|key| key.share >= NOTABLE_KEY_SHARE);
            details.extend(self.notes.revisions.iter().map(|revision| ("planned again".into(), revision.clone())));
            let measured = [
                ("kept", self.notes.is_kept.then(|| "it ran under an earlier plan".into())),
                ("chose", self.chose().map(|chose| chose.to_string())),
                ("hot keys", Some(metrics.hot_keys()).filter(|keys| !keys.is_empty()).map(|keys| keys.join("; "))),
                (
                    "commonest key",
                    common_key.map(|key| format!("{}, in about {:.0}% of the rows", key.name, key.share * 100.0)),
                ),
                ("while running", metrics.remark()),
                ("spilled", (spilled > 0).then(|| ByteSize(spilled).to_string())),
                ("sent", (self.kind.stage().is_some()).then(|| ByteSize(metrics.sent_bytes() as u64).to_string())),
            ];
            details.extend(measured.into_iter().filter_map(|(heading, text)| Some((heading.into(), text?))));
        }
        details
    }

    fn share_read(&self, snapshot: &Snapshot) -> impl Iterator<Item = (&'static str, String)> {
        let partitions =
            self.partitions_read().filter(|_| snapshot.table.is_partitioned()).zip(Some(snapshot.partitions_total));
        let buckets = snapshot.buckets_read().zip(snapshot.layout().bucketing.as_ref().map(|it| it.count as usize));
        let shares = [("partitions", partitions), ("buckets", buckets)].into_iter();
        shares.filter_map(|(heading, share)| share.map(|(read, all)| (heading, format!("{read} of {all}"))))
    }
}

impl Profile {
    fn steps(&self) -> impl Iterator<Item = &ProfileStep> {
        let mut pending = vec![&self.root];
        std::iter::from_fn(move || pending.pop().inspect(|step| pending.extend(&step.children)))
    }

    /// The time in all operators, summed over threads.
    pub fn busy_time(&self) -> Duration {
        self.steps().map(|step| step.time).sum()
    }

    /// Each with its share of [`Self::busy_time`].
    pub fn slowest_steps(&self) -> Vec<(&ProfileStep, f64)> {
        let busy = self.busy_time();
        let slowest = self.steps().k_smallest_by_key(SLOWEST_STEPS, |step| Reverse(step.time));
        slowest
            .map(|step| (step, step.time.div_duration_f64(busy)))
            .filter(|(_, share)| *share >= LEAST_TIME_SHARE)
            .collect()
    }

    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let bytes = |step: &ProfileStep| {
            let details: usize = step.details.iter().map(|(heading, text)| 64 + heading.len() + text.len()).sum();
            size_of::<ProfileStep>() + step.summary.len() + 8 * step.partition_rows.len() + details
        };
        self.steps().map(bytes).sum::<usize>() + 1024 * (self.advice.len() + self.layouts.len())
    }
}

impl ProfileStep {
    pub fn rows(&self) -> u64 {
        self.partition_rows.iter().sum()
    }

    /// Such as `Table Scan: orders`.
    pub fn heading(&self) -> String {
        if self.summary.is_empty() { self.title.clone() } else { format!("{}: {}", self.title, self.summary) }
    }
}
