//! Runs the stages of a plan on workers.
//!
//! datafusion-distributed sends each stage to the workers and streams the rows between them. Skep's planner marks
//! the stages, and each ends in one of skep's own shuffles, which know buckets and hot keys and can spill.
//!
//! A [`Cluster`] knows which workers answer. For one statement it gives a [`Team`], which cuts the plan at
//! those marks. While the stages run, a control stage hands out their files and brings back their measurements.

mod codec;
mod control;
mod dispatch;
mod failure;
mod link;
mod member;
mod members;
mod network;
mod paces;
mod probe;
mod question;
mod stage;
mod supervisor;
mod team;
mod watch;
mod worker;

pub use dispatch::Coordinator;
pub use members::{Answering, Claim, Cluster, Losses, WorkerStatus};
pub use network::{Credentials, MutualTls};
pub use question::hindrance;
pub use team::Team;
pub use worker::{WorkerOptions, work};
