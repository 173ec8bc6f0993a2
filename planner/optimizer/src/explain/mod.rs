//! EXPLAIN: a tree that mirrors the physical plan, and keeps the reason for each choice.

mod expr;
mod json;
mod text;

use std::sync::Arc;

use skep_operators::Metrics;
use skep_storage::ScanExec;

pub(crate) use expr::{expr_text, label, list_text, order_text};

/// Which numbers to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figures {
    Estimated,
    /// Also those measured while the plan ran.
    Measured,
}

#[derive(Clone, Debug)]
pub struct Explained {
    operator: &'static str,
    pub(crate) summary: String,
    pub(crate) estimated_rows: Option<f64>,
    pub(crate) why: Option<String>,
    /// The strategies that come before the chosen one, each with the reason against it.
    pub(crate) declined: Vec<(&'static str, String)>,
    /// For a join, the tables on the side that is not held.
    pub(crate) streamed: Option<Vec<String>>,
    /// For a GROUP BY, which stage it is.
    pub(crate) mode: Option<&'static str>,
    /// A scan is asked what it reads, since run-time filters can make that less.
    pub(crate) scan: Option<Arc<ScanExec>>,
    notes: Vec<(&'static str, String)>,
    metrics: Arc<Metrics>,
    pub(crate) children: Vec<Explained>,
}

impl Explained {
    pub(crate) fn new(operator: &'static str, metrics: Arc<Metrics>, children: Vec<Explained>) -> Self {
        Self {
            operator,
            summary: String::new(),
            estimated_rows: children.first().and_then(|input| input.estimated_rows),
            why: None,
            declined: Vec::new(),
            streamed: None,
            mode: None,
            scan: None,
            notes: Vec::new(),
            metrics,
            children,
        }
    }

    /// One tree for all of a statement's plans.
    pub fn of_statement(mut plans: Vec<Explained>) -> Self {
        match plans.len() {
            1 => plans.remove(0),
            _ => Self { estimated_rows: None, ..Self::new("Statement", Arc::new(Metrics::new(0)), plans) },
        }
    }

    pub(crate) fn note(&mut self, heading: &'static str, text: String) {
        self.notes.push((heading, text));
    }
}
