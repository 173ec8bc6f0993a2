//! ANALYZE: gathers the statistics that files lack, and reports files that break the declared layout.

use skep_catalog::Table;
use skep_common::{Error, Notice, Result, SqlState};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{Analyze, Maintenance};
use skep_tables::LayoutFault;

use super::{lookup, spec};

/// VACUUM has nothing to do: a file is removed once no version needs it.
pub fn maintain(cx: &StatementContext, maintenance: &Maintenance) -> Result<Outcome> {
    for named in &maintenance.tables {
        if cx.require_table(&named.table)?.as_view().is_some() {
            cx.notify(Notice::warning(format!("\"{}\" is a view, skipping", named.table)));
        } else if maintenance.analyze {
            analyze(cx, named)?;
        }
    }
    if maintenance.analyze && maintenance.tables.is_empty() {
        let is_own = |table: &Table| {
            table.session.is_none_or(|_| table.session == cx.catalog.session()) && cx.rights.owns(table)
        };
        for table in cx.catalog.all_tables()?.iter().filter(|table| table.as_view().is_none() && is_own(table)) {
            cx.functions.cancel.check()?;
            skep_tables::analyze(cx.view(), &cx.snapshotter().of_table(table)?)?;
        }
    }
    Ok(Outcome::done(if maintenance.vacuum { "VACUUM" } else { "ANALYZE" }))
}

/// One reading gives the statistics of every column, so FOR COLUMNS changes nothing.
pub fn analyze(cx: &StatementContext, analyze: &Analyze) -> Result<Outcome> {
    let table = cx.require_table(&analyze.table)?;
    if table.as_view().is_some() {
        return Err(Error::new(SqlState::WRONG_OBJECT_TYPE, "a view has no statistics").at(analyze.table.span()));
    }
    for name in analyze.columns.iter().flatten() {
        lookup::column_index(table.all_columns(), name, "column")?;
    }
    let partitions = spec::existing(cx, &table, analyze.partition.as_ref())?;
    if analyze.no_scan {
        return Ok(Outcome::done("ANALYZE"));
    }
    let names = partitions.iter().map(|partition| partition.name.as_str());
    let snapshot = cx.snapshotter().of_partitions(&table, names)?;
    skep_tables::analyze(cx.view(), &snapshot)?;
    let verdict = skep_tables::verify_layout(cx.view(), &snapshot)?;
    for (what, fault) in [("bucketed", verdict.bucketed.err()), ("sorted", verdict.sorted.err())] {
        if let Some(fault) = fault.filter(|fault| *fault != LayoutFault::NotDeclared) {
            let warning = Notice::warning(format!("table \"{}\" is not {what} as it declares: {fault}", table.name));
            cx.notify(warning.with_hint(
                "Answers are right, but slower. ALTER TABLE ... COMPACT 'major' rewrites the files as declared.",
            ));
        }
    }
    Ok(Outcome::done("ANALYZE"))
}
