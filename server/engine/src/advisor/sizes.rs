//! Estimates the rows of a view from samples of its tables.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use skep_catalog::{Table, TableId};
use skep_common::Dialect;
use skep_functions::FunctionContext;
use skep_syntax::ast::{Expr, ExprKind, Ident};
use skep_syntax::{parse_expr, quote_name};

use super::sample::TableSample;
use crate::Engine;

/// The tables of a join, each with its alias.
pub(super) type Aliased = [(Arc<Table>, String)];

/// What cannot be read or computed gives `None`, and so is never proposed.
pub(super) struct Sizes<'a> {
    engine: &'a Engine,
    context: &'a FunctionContext,
    samples: HashMap<TableId, TableSample>,
    known: HashMap<(TableId, Vec<String>), f64>,
}

impl<'a> Sizes<'a> {
    pub fn new(engine: &'a Engine, context: &'a FunctionContext) -> Self {
        Self { engine, context, samples: HashMap::new(), known: HashMap::new() }
    }

    /// With its rows.
    pub fn largest(&mut self, tables: &Aliased) -> Option<(Arc<Table>, f64)> {
        let sized: Vec<_> =
            tables.iter().map(|(table, _)| Some((table, self.sample(table)?.rows))).collect::<Option<_>>()?;
        sized.into_iter().max_by_key(|(_, rows)| *rows).map(|(table, rows)| (Arc::clone(table), rows as f64))
    }

    /// The keys of different tables are taken to occur in every combination, so this errs on the high side.
    pub fn groups(&mut self, tables: &Aliased, keys: &BTreeSet<String>) -> Option<f64> {
        let parts: Vec<_> = keys.iter().map(|key| by_table(key)).collect::<Option<_>>()?;
        let mut groups = 1.0;
        for (alias, keys) in parts.into_iter().flatten().into_group_map() {
            let (table, _) = tables.iter().find(|(_, own)| *own == alias)?;
            groups *= self.groups_in(table, keys.into_iter().sorted().dedup().collect())?;
        }
        Some(groups)
    }

    fn groups_in(&mut self, table: &Arc<Table>, keys: Vec<String>) -> Option<f64> {
        let question = (table.id, keys);
        if let Some(groups) = self.known.get(&question) {
            return Some(*groups);
        }
        let (engine, context) = (self.engine, self.context);
        let sample = self.sample(table)?;
        for key in &question.1 {
            if !sample.has_key(key) {
                sample.add_key(key, &parse_expr(key, Dialect::Hive).ok()?, engine, context).ok()?;
            }
        }
        let groups = sample.groups(&question.1);
        self.known.insert(question, groups);
        Some(groups)
    }

    fn sample(&mut self, table: &Arc<Table>) -> Option<&mut TableSample> {
        Some(match self.samples.entry(table.id) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(TableSample::new(self.engine, table).ok()?),
        })
    }
}

/// A key as its table's alias and its text without that. One that reads several tables comes as its columns.
fn by_table(key: &str) -> Option<Vec<(String, String)>> {
    let columns = columns_of(&parse_expr(key, Dialect::Hive).ok()?);
    let Ok(alias) = columns.iter().map(|(alias, _)| &alias.name).all_equal_value() else {
        return Some(columns.into_iter().map(|(alias, column)| (alias.name, quote_name(&column.name))).collect());
    };
    let mut text = key.to_owned();
    for (alias, column) in columns.iter().rev() {
        text.replace_range(alias.span.start..column.span.start, "");
    }
    Some(vec![(alias.clone(), text)])
}

/// Each `alias.column`, in the order of the text.
pub(super) fn columns_of(expr: &Expr) -> Vec<(Ident, Ident)> {
    let (mut columns, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        if let ExprKind::Column(path) = &expr.kind {
            columns.extend(path.iter().cloned().next_tuple::<(Ident, Ident)>());
        }
        pending.extend(expr.children());
    }
    columns.into_iter().sorted_by_key(|(alias, _)| alias.span.start).dedup_by(|a, b| a.0.span == b.0.span).collect()
}
