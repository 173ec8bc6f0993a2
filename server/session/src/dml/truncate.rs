//! TRUNCATE.

use skep_common::{Error, Result, SqlState};
use skep_syntax::ast::{RelationKind, Truncate};

use super::compact::{files_of, rewrite};
use crate::ddl::{lookup, spec};
use crate::{Outcome, StatementContext};

pub async fn truncate(cx: &StatementContext, truncate: &Truncate) -> Result<Outcome> {
    let (table, _locks) = lookup::locked_table(cx, &truncate.table, true).await?;
    lookup::require_kind(&table, RelationKind::Table, &truncate.table)?;
    if !table.owns_files() && !truncate.force {
        let message = format!("the files of the external table \"{}\" are not skep's to delete", table.name);
        return Err(Error::new(SqlState::WRONG_OBJECT_TYPE, message)
            .at(truncate.table.span())
            .with_hint("Add FORCE, or SET TBLPROPERTIES ('external.table.purge'='true')."));
    }
    if !truncate.columns.is_empty() {
        let cleared = lookup::column_names(table.columns(), &truncate.columns, "data column")?;
        rewrite(cx, &table, &files_of(cx, &table, truncate.partition.as_ref())?, &cleared).await?;
        return Ok(Outcome::done("TRUNCATE TABLE"));
    }
    let partitions = spec::existing(cx, &table, truncate.partition.as_ref())?;
    cx.warehouse().commit(|transaction| {
        if !table.is_partitioned() {
            transaction.truncate(table.id, "", &table.location)?;
        }
        partitions
            .iter()
            .try_for_each(|partition| transaction.truncate(table.id, &partition.name, &partition.location))?;
        Ok(Outcome::done("TRUNCATE TABLE"))
    })
}
