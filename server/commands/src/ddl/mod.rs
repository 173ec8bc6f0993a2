//! Statements that change the catalog.
//!
//! Each locks the tables that it changes, works out the new definitions, and adds them to the session's unit of work.

mod alter;
mod alter_columns;
mod alter_storage;
mod analyze;
mod column_types;
mod comment;
pub(crate) mod constraints;
pub(crate) mod create;
pub(crate) mod database;
mod dependents;
mod drop;
mod drop_column;
pub(crate) mod folders;
mod format;
pub mod function;
pub(crate) mod iceberg;
mod index;
mod layout;
mod like_file;
pub(crate) mod lookup;
mod materialized_view;
pub(crate) mod partitions;
mod rename;
mod repair;
mod reshape;
pub(crate) mod spec;
mod temporary;
mod view;

use skep_common::Result;
use skep_engine::{Outcome, StatementContext};
use skep_syntax::ast::Definition;

pub(crate) use column_types::as_in_hive;
pub(crate) use format::format_of;
pub use temporary::apply_on_commit;

use crate::undo;

pub async fn run(cx: &StatementContext, definition: &Definition) -> Result<Outcome> {
    match definition {
        Definition::CreateDatabase(create) => database::create(cx, create).await,
        Definition::AlterDatabase(alter) => database::alter(cx, alter).await,
        Definition::DropDatabase(drop) => database::drop(cx, drop).await,
        Definition::CreateTable(create) => create::create_table(cx, create).await,
        Definition::CreateView(create) => view::create_view(cx, create).await,
        Definition::CreateMaterializedView(create) => materialized_view::create(cx, create).await,
        Definition::Alter(alter) => alter::alter(cx, alter).await,
        Definition::Drop(drop) => drop::drop_relations(cx, drop).await,
        Definition::Undrop(undrop) => undo::undrop(cx, undrop).await,
        Definition::Restore(restore) => undo::restore(cx, restore).await,
        Definition::Repair(repair) => repair::repair(cx, repair).await,
        Definition::Analyze(analyze) => analyze::analyze(cx, analyze),
        Definition::Maintenance(maintenance) => analyze::maintain(cx, maintenance),
        Definition::Comment(comment) => comment::comment(cx, comment).await,
        Definition::Refresh(name) => materialized_view::refresh(cx, name).await,
        Definition::CreateIndex(create) => index::create(cx, create),
        Definition::CreateFunction(create) => function::create(cx, create).await,
        Definition::DropFunction { name, if_exists } => function::drop(cx, name, *if_exists).await,
        Definition::DropIndex => Ok(index::drop(cx)),
    }
}
