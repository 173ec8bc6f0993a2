//! CREATE and DROP INDEX. An index that is not unique changes no answer, so tools may ask for one.

use itertools::Itertools;
use skep_common::{Notice, Result};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{CreateIndex, RelationKind};

use super::lookup;

pub fn create(cx: &StatementContext, create: &CreateIndex) -> Result<Outcome> {
    let table = cx.require_table(&create.table)?;
    if table.as_view().is_some() {
        lookup::require_kind(&table, RelationKind::Table, &create.table)?;
    }
    let columns = table.all_columns().map(|column| (column.name.clone(), column.ty.clone())).collect_vec();
    for expr in &create.exprs {
        cx.analyzer().scalar(expr, &columns)?;
    }
    let notice = Notice::new("skep has no indexes, so none was created");
    cx.notify(notice.with_hint("To read less of a table, partition, bucket or sort it."));
    Ok(Outcome::done("CREATE INDEX"))
}

pub fn drop(cx: &StatementContext) -> Outcome {
    cx.notify(Notice::new("skep has no indexes, so none was dropped"));
    Outcome::done("DROP INDEX")
}
