//! All that a query's result depends on.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use datafusion_expr::LogicalPlan;
use itertools::Itertools;
use skep_analyzer::TableRead;
use skep_catalog::{Hashed, Table};
use skep_functions::Typed;
use skep_plan::logical::{Node, has_volatile_call};
use skep_syntax::ast::Query;
use skep_tables::{Snapshot, has_outside_schema};

use crate::StatementContext;

pub(super) type Digest = [u8; 32];

pub struct Fingerprint {
    pub(super) question: Question,
    /// The definitions of the tables and views, and the versions of the files.
    pub(super) inputs: Digest,
}

/// What was asked, by whom, and under which settings. A newer answer to it replaces an older.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Question {
    digest: Digest,
    parameters: Vec<Option<Typed>>,
}

impl Question {
    pub fn bytes(&self) -> usize {
        self.parameters.iter().flatten().filter_map(Typed::constant).map(|value| value.size()).sum()
    }
}

impl Fingerprint {
    /// Whether the plan would give the same rows again from the same inputs.
    pub fn is_possible(cx: &StatementContext, plan: &LogicalPlan) -> bool {
        let mut pending = vec![plan];
        let mut shared = HashSet::new();
        while let Some(node) = pending.pop() {
            match Node::of(node) {
                Some(Node::Script(_)) => return false,
                Some(Node::Shared(used)) if shared.insert(used.source.id) => pending.push(&used.source.plan),
                _ => pending.extend(node.inputs()),
            }
            if has_volatile_call(node) {
                return false;
            }
        }
        !cx.functions.clock.was_read()
    }

    /// `None` if an input cannot be pinned down.
    pub fn of(cx: &StatementContext, query: &Query, reads: &[TableRead], snapshots: &[Snapshot]) -> Option<Self> {
        let context = &cx.functions;
        let mut question = Hashed::default();
        let mut inputs = Hashed::default();
        question.add((query, &cx.macros, &context.settings, context.zone, &context.user, &context.database));
        question.add((&cx.search_path, context.protocol, &cx.code.functions));
        inputs.add(cx.reads.functions());
        inputs.add(context.clock.year());
        let tables = reads.iter().map(|read| &read.table).chain(snapshots.iter().map(|snapshot| &snapshot.table));
        for table in tables.unique_by(|table| Arc::as_ptr(table)) {
            if has_outside_schema(table, &table.storage) {
                return None;
            }
            inputs.add(without_transactions(table));
        }
        for snapshot in snapshots {
            inputs.add((snapshot.table.id, snapshot.partitions_read(), snapshot.bytes()));
            let partitions = snapshot.files.iter().map(|file| &file.partition).dedup_by(|a, b| Arc::ptr_eq(a, b));
            for acid in partitions.flat_map(|partition| &partition.acid) {
                inputs.add(acid.is_settled().then_some(acid)?);
            }
            let mut storage = &snapshot.table.storage;
            for file in &snapshot.files {
                if file.partition.storage != *storage {
                    storage = Some(&file.partition.storage)
                        .filter(|storage| !has_outside_schema(&snapshot.table, storage))?;
                    inputs.add(storage);
                }
                if !file.is_settled() {
                    return None;
                }
                inputs.add((
                    &file.place,
                    &file.partition.name,
                    &file.record.version,
                    &file.deletes,
                    &file.partition.field_ids,
                ));
            }
        }
        let question = Question { digest: question.finish(), parameters: cx.parameters.clone() };
        Some(Self { question, inputs: inputs.finish() })
    }
}

/// A metastore's list differs for each statement. All that it decides is which files are read, and those count anyway.
fn without_transactions(table: &Table) -> Cow<'_, Table> {
    let mut table = Cow::Borrowed(table);
    if table.properties.contains_key(Table::VALID_TRANSACTIONS) {
        table.to_mut().properties.remove(Table::VALID_TRANSACTIONS);
    }
    table
}
