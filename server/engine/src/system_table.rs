//! The tables of the database `sys`.

use skep_analyzer::SystemTable;
use skep_common::Result;
use skep_syntax::ast::Show;

use crate::{Outcome, StatementContext, advisor, history, workers};

#[derive(Clone, Copy)]
enum Sys {
    Advice,
    Queries,
    Workers,
}

/// A real table of that name comes first.
fn named(cx: &StatementContext, database: &str, name: &str) -> Option<Sys> {
    let table = match (database, name) {
        ("sys", "advice") => Sys::Advice,
        ("sys", "queries") => Sys::Queries,
        ("sys", "workers") => Sys::Workers,
        _ => return None,
    };
    (!matches!(cx.catalog.table(database, name), Ok(Some(_)))).then_some(table)
}

fn without_rows(table: Sys) -> SystemTable {
    match table {
        Sys::Advice => advisor::table::table_of(&[]),
        Sys::Queries => history::table::table_of(&[]),
        Sys::Workers => workers::table_of(&[]),
    }
}

pub(crate) fn find(cx: &StatementContext, database: &str, name: &str) -> Option<SystemTable> {
    let table = named(cx, database, name)?;
    // The rows are those of this moment, so the result must not be cached.
    cx.functions.clock.now();
    Some(match table {
        _ if cx.statement.is_none() => without_rows(table),
        Sys::Advice => advisor::table::table_of(&cx.engine.proposals(&cx.rights, cx.settings())),
        Sys::Queries => history::table::table_of(&cx.engine.statements(&cx.rights)),
        Sys::Workers => workers::table_of(&workers::shown_to(cx)),
    })
}

/// The answer to `DESCRIBE sys.queries`, and its like.
pub fn describe(cx: &StatementContext, show: &Show) -> Option<Result<Outcome>> {
    let Show::DescribeTable(describe) = show else { return None };
    let table = named(cx, describe.table.database_or(cx.database()), &describe.table.name.name)?;
    let columns = without_rows(table).into_iter().map(|(name, ty, _)| [name.to_owned(), ty.to_string(), String::new()]);
    Some(Outcome::text(&["col_name", "data_type", "comment"], columns))
}
