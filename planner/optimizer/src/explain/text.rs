//! Plain EXPLAIN: a tree for people, narrow enough for psql.

use bytesize::ByteSize;
use itertools::Itertools;
use skep_storage::ScanExec;

use super::{Explained, Figures};

const WIDTH: usize = 100;

/// However deep the tree, text keeps this much room.
const LEAST_ROOM: usize = 40;

impl Explained {
    pub fn to_lines(&self, figures: Figures) -> Vec<String> {
        let mut lines = Vec::new();
        self.write(figures, "", "", &mut lines);
        lines
    }

    /// `branch` goes before the node's first line, and `trunk` before everything under it.
    fn write(&self, figures: Figures, branch: &str, trunk: &str, lines: &mut Vec<String>) {
        let inside = format!("{trunk}{}", if self.children.is_empty() { "   " } else { "│  " });
        let continued = format!("{inside}  ");
        wrap(&self.heading(figures), branch, &continued, lines);
        for (heading, text) in self.details(figures) {
            wrap(&format!("{heading}: {text}"), &inside, &continued, lines);
        }
        for (position, child) in self.children.iter().enumerate() {
            let (branch, stem) =
                if position + 1 == self.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            child.write(figures, &format!("{trunk}{branch}"), &format!("{trunk}{stem}"), lines);
        }
    }

    fn heading(&self, figures: Figures) -> String {
        let mut heading = self.operator.to_owned();
        heading.extend(self.mode.map(|mode| format!(" ({mode})")));
        heading.extend((!self.summary.is_empty()).then(|| format!(": {}", self.summary)));
        let estimated = self.estimated_rows.map(|rows| format!("~{rows:.0}"));
        match figures {
            Figures::Estimated => heading.extend(estimated.map(|rows| format!(" [rows={rows}]"))),
            Figures::Measured => {
                let (rows, time) = (self.metrics.partition_rows().iter().sum::<u64>(), self.metrics.time());
                let estimated = estimated.map(|rows| format!(" expected={rows}")).unwrap_or_default();
                heading += &format!(" [rows={rows}{estimated} time={:.1}ms]", time.as_secs_f64() * 1000.0);
            }
        }
        heading
    }

    fn details(&self, figures: Figures) -> Vec<(String, String)> {
        let read = self.scan.iter().flat_map(|scan| share_read(scan));
        let mut details =
            read.chain(self.notes.clone()).map(|(heading, text)| (heading.to_owned(), text)).collect_vec();
        details.extend(self.why.clone().map(|why| ("why".into(), why)));
        for (reason, declined) in &self.declined.iter().chunk_by(|(_, reason)| reason) {
            details.push((format!("not {}", declined.map(|(strategy, _)| strategy).join(" or ")), reason.clone()));
        }
        if figures == Figures::Measured {
            let (metrics, rows) = (&self.metrics, self.metrics.partition_rows());
            let measured = [
                ("chose", self.chose().map(String::from)),
                ("hot keys", metrics.hot_keys.get().filter(|keys| !keys.is_empty()).map(|keys| keys.join("; "))),
                ("while running", metrics.remark.get().map(|remark| remark.to_string())),
                (
                    "spilled",
                    Some(metrics.spilled_bytes()).filter(|&bytes| bytes > 0).map(|it| ByteSize(it as u64).to_string()),
                ),
                (
                    "rows by partition",
                    (rows.len() > 1 && self.streamed.is_some() || self.operator == "Shuffle").then(|| spread(&rows)),
                ),
            ];
            details.extend(measured.into_iter().filter_map(|(heading, text)| Some((heading.into(), text?))));
        }
        details
    }
}

fn share_read(scan: &ScanExec) -> impl Iterator<Item = (&'static str, String)> {
    let snapshot = &scan.scan().snapshot;
    let partitions = snapshot.table.is_partitioned().then(|| (scan.partitions_read(), snapshot.partitions_total));
    let buckets = snapshot.buckets_read().zip(snapshot.table.layout().bucketing.as_ref().map(|it| it.count as usize));
    let shares = [("partitions", partitions), ("buckets", buckets)].into_iter();
    shares.filter_map(|(heading, share)| share.map(|(read, all)| (heading, format!("{read} of {all}"))))
}

fn spread(rows: &[u64]) -> String {
    match rows.iter().minmax().into_option() {
        Some((least, most)) if rows.len() > 8 => format!("{least} to {most}, in {} partitions", rows.len()),
        _ => rows.iter().join(", "),
    }
}

fn wrap(text: &str, first_indent: &str, later_indent: &str, lines: &mut Vec<String>) {
    let width = WIDTH.max(later_indent.chars().count() + LEAST_ROOM);
    let mut words = text.split(' ');
    let mut line = format!("{first_indent}{}", words.next().unwrap_or_default());
    for word in words {
        if line.chars().count() + 1 + word.chars().count() > width {
            lines.push(std::mem::replace(&mut line, format!("{later_indent}{word}")));
        } else {
            line = format!("{line} {word}");
        }
    }
    lines.push(line);
}
