//! What sessions share: accounts and logins, TLS, the queue, the history and the result cache, and the context in which a
//! statement uses them. Knows no session and no wire protocol.

mod access;
mod activity;
mod advisor;
mod attempts;
mod cache;
mod catalogs;
mod context;
mod engine;
mod history;
mod learner;
mod outcome;
pub mod scram;
pub mod system_table;
mod tls;
mod transaction;
pub mod workers;
mod workload;
mod zone;

pub use access::{
    Accounts, Authorization, Grant, Object, PUBLIC, Principal, Privilege, Reads, Rights, Standing, verifier,
};
pub use activity::{Activity, Interruption, Peer, SHOWN_BYTES, Status};
pub use advisor::{Proposal, note_wanted_views};
pub use attempts::{Attempts, RowsAndTarget, Started};
pub use cache::Fingerprint;
pub use context::{StatementContext, Subject};
pub use engine::{Engine, EngineOptions, Programs, spill_folder};
pub use history::{ActiveStatement, KEPT_BYTES, Record, State, Summary};
pub use outcome::{Column, LoadTarget, Outcome, Rows};
pub use tls::{Tls, TlsFiles, crypto_provider};
pub use transaction::TransactionStatus;
pub use zone::zone_of;
