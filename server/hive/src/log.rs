//! An operation's log, in the form of Hive's lines. It is how notices, advice and progress reach a client.

use skep_common::{Notice, Severity};
use skep_engine::Record;

const MOST_LINES: usize = 1000;

#[derive(Default)]
pub struct Log {
    lines: Vec<String>,
    /// How many the client has read.
    position: usize,
    percent_logged: u32,
}

impl Log {
    pub fn begin(&mut self, record: &Record) {
        self.push("INFO", &format!("Compiling command(queryId={}): {}", record.id, record.text));
    }

    pub fn note(&mut self, Notice { severity, message, hint }: Notice) {
        let level = if severity == Severity::Warning { "WARN" } else { "INFO" };
        self.push(level, &hint.map_or_else(|| message.clone(), |hint| format!("{message}. {hint}")));
    }

    /// In MapReduce's words, which Superset reads. A client reads until there is no more, so it adds only what is new.
    pub fn note_progress(&mut self, record: &Record) {
        let percent = (record.summary().progress * 100.0) as u32;
        if percent > self.percent_logged {
            self.percent_logged = percent;
            self.push("INFO", &format!("Stage-1 map = {percent}%,  reduce = {percent}%"));
        }
    }

    pub fn end(&mut self, record: &Record) {
        for finding in record.profile().iter().flat_map(|profile| &profile.advice) {
            let advice = [&finding.fact, &finding.remedy].into_iter().chain(&finding.sql).cloned();
            let advice = advice.chain([finding.worth()]);
            self.push("INFO", &format!("Advice ({}): {}", finding.kind, itertools::join(advice, " ")));
        }
        let seconds = record.summary().elapsed.as_secs_f64();
        self.push(
            "INFO",
            &format!("Completed executing command(queryId={}); Time taken: {seconds:.3} seconds", record.id),
        );
    }

    fn push(&mut self, level: &str, text: &str) {
        if self.lines.len() < MOST_LINES {
            self.lines.push(format!("{level:<5} : {text}"));
        } else if self.lines.len() == MOST_LINES {
            self.lines.push(format!("WARN  : the log ends after {MOST_LINES} lines"));
        }
    }

    pub fn rewind(&mut self) {
        self.position = 0;
    }

    pub fn read(&mut self, most: usize) -> &[String] {
        let start = self.position;
        self.position = self.lines.len().min(start + most);
        &self.lines[start..self.position]
    }
}
