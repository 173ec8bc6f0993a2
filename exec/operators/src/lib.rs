//! The joins, shuffles, spool and other operators that DataFusion lacks.
//!
//! An [`Operator`] turns the partitions of its inputs into partitions of its own. A [`Step`] joins one to its inputs,
//! measures it, and makes it a DataFusion `ExecutionPlan`. Nothing here knows of tables, SQL or settings.

pub mod aggregate;
mod barrier;
mod buffer;
pub mod checkpoint;
mod cooperate;
mod exchange;
mod expand;
mod gate;
mod generate;
pub mod join;
mod key_counter;
mod key_sample;
mod keys;
mod lanes;
mod metrics;
mod network;
mod parallel;
mod recursion;
mod resources;
mod rows;
mod runs;
pub mod script;
mod shares;
mod shuffle;
mod sort;
mod spill;
mod split;
mod spool;
mod step;
mod stock;
mod task;
pub mod window;
mod worker_shuffle;

pub use barrier::{Barrier, concealed};
pub use expand::Expand;
pub use gate::Gate;
pub use generate::Generate;
pub use key_sample::CommonKey;
pub use keys::number_keys;
pub use lanes::{Fold, Gather};
pub use metrics::{Figures, Metrics};
pub use network::{Receive, departing};
pub use recursion::{Invariant, LastRound, Recursion};
pub use resources::Resources;
pub use rows::{Constant, Filter, Limit, Project, Union};
pub use shares::Shares;
pub use shuffle::{Routing, Shuffle};
pub use skep_runtime::{default_memory_limit, process_memory};
pub use sort::{GatherInOrder, Sort, Top, TopBound, merge_files};
pub use spill::SpillFile;
pub use spool::{Spool, SpoolReader};
pub use step::{Operator, Step};
pub use stock::Stock;
pub use task::{Batches, Expression, Partitions, Task};
pub use worker_shuffle::{WorkerRouting, WorkerShuffle};
