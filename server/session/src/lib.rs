//! Runs one statement: DDL, DML, queries and SET. Knows no wire protocol.

mod access;
mod activity;
mod batch;
mod cache;
mod context;
mod ddl;
mod dispatch;
mod dml;
mod engine;
mod functions;
mod history;
mod load;
mod metastore;
mod outcome;
mod prepared;
mod query;
mod resources;
mod session;
mod settings;
mod show;
mod transaction;
mod workload;

pub use access::{Accounts, Privilege, Rights, Standing};
pub use activity::{Activity, Interruption, Peer, Status};
pub use batch::LoadTarget;
pub(crate) use context::StatementContext;
pub use engine::{Engine, EngineOptions};
pub use history::{Record, State, Summary};
pub use load::Load;
pub use metastore::{Imported, import_metastore};
pub use outcome::{Column, Outcome, Rows};
pub use prepared::{Description, Prepared};
pub use session::{Login, Session};
pub use settings::{ClientSetting, Dialect, RESERVED_WORDS, quote_identifier};
pub use transaction::TransactionStatus;
pub use workload::{tidy_memory_if_short, tidy_memory_while_idle};
