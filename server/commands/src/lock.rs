//! LOCK TABLE.

use skep_common::{Error, Result, SqlState};
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::{Lock, TableLockMode};
use skep_tables::{LockKey, LockMode};

use crate::ddl::lookup;

/// Locks the tables in the order in which they are named.
pub async fn run(cx: &StatementContext, lock: &Lock) -> Result<Outcome> {
    let mode = match lock.mode {
        TableLockMode::AccessShare => LockMode::Shared,
        TableLockMode::RowExclusive => LockMode::Append,
        TableLockMode::ShareUpdateExclusive => LockMode::Rewrite,
        TableLockMode::Share => LockMode::Frozen,
        TableLockMode::Exclusive => LockMode::Exclusive,
    };
    for name in &lock.tables {
        if lock.nowait && !cx.work.try_lock(&LockKey::Table(cx.require_table(name)?.id), mode) {
            let message = format!("could not obtain lock on table \"{name}\"");
            return Err(Error::new(SqlState::LOCK_NOT_AVAILABLE, message).at(name.span()));
        }
        lookup::locked_table(cx, name, mode).await?;
    }
    Ok(Outcome::done("LOCK TABLE"))
}
