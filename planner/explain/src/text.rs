//! Plain EXPLAIN: a tree for people, narrow enough for psql.

use std::time::Duration;

use itertools::Itertools;

use super::{Explained, Figures, Finding, Profile, ProfileStep};

const WIDTH: usize = 100;

/// However deep the tree, text keeps this much room.
const LEAST_ROOM: usize = 40;

impl Explained {
    pub fn to_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        self.describe(Figures::Estimated, &mut 0).write(Figures::Estimated, "", "", &mut lines);
        lines
    }
}

impl Profile {
    /// The tree, where the time went, and the advice.
    pub fn to_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        self.root.write(Figures::Measured, "", "", &mut lines);
        let (elapsed, busy) = (milliseconds(self.elapsed), milliseconds(self.busy_time()));
        lines.extend([String::new(), format!("Time: {elapsed} on the clock, and {busy} in operators")]);
        for (step, share) in self.slowest_steps() {
            wrap(&step.heading(), &format!("  {:3.0}% ", share * 100.0), "         ", &mut lines);
        }
        for finding in &self.advice {
            lines.push(String::new());
            wrap(&format!("{} {}", finding.fact, finding.remedy), "Advice: ", "  ", &mut lines);
            for statement in &finding.sql {
                lines.push(format!("    {statement};"));
            }
            lines.push(format!("  {}", finding.worth()));
        }
        lines
    }
}

impl Finding {
    /// Such as `It could save about 120.0ms, 40% of the time.`
    pub fn worth(&self) -> String {
        format!("It could save about {}, {:.0}% of the time.", milliseconds(self.saves), self.share * 100.0)
    }
}

fn milliseconds(time: Duration) -> String {
    format!("{:.1}ms", time.as_secs_f64() * 1000.0)
}

impl ProfileStep {
    /// `branch` goes before the node's first line, and `trunk` before everything under it.
    fn write(&self, figures: Figures, branch: &str, trunk: &str, lines: &mut Vec<String>) {
        let inside = format!("{trunk}{}", if self.children.is_empty() { "   " } else { "│  " });
        let continued = format!("{inside}  ");
        wrap(&(self.heading() + &self.figures(figures)), branch, &continued, lines);
        for (heading, text) in &self.details {
            wrap(&format!("{heading}: {text}"), &inside, &continued, lines);
        }
        if figures == Figures::Measured && self.is_dealt {
            wrap(&format!("rows by partition: {}", spread(&self.partition_rows)), &inside, &continued, lines);
        }
        for (position, child) in self.children.iter().enumerate() {
            let (branch, stem) =
                if position + 1 == self.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            child.write(figures, &format!("{trunk}{branch}"), &format!("{trunk}{stem}"), lines);
        }
    }

    fn figures(&self, figures: Figures) -> String {
        let estimated = self.estimated_rows.map(|rows| format!("~{rows:.0}"));
        match figures {
            Figures::Estimated => estimated.map(|rows| format!(" [rows={rows}]")).unwrap_or_default(),
            Figures::Measured => {
                let estimated = estimated.map(|rows| format!(" expected={rows}")).unwrap_or_default();
                format!(" [rows={}{estimated} time={}]", self.rows(), milliseconds(self.time))
            }
        }
    }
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
