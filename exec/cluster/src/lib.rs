//! Runs the stages of a plan on workers.
//!
//! datafusion-distributed sends each stage to the workers and streams the rows between them. Skep's planner marks
//! the stages, and each ends in one of skep's own shuffles, which know buckets and hot keys and can spill.
//!
//! A [`Cluster`] knows which workers answer. For one statement it gives a [`Team`], which cuts the plan at
//! those marks, takes a lease on each worker while they run, and collects their measurements.

mod failure;
mod link;
mod members;
mod network;
mod probe;
mod report;
mod stage;
mod team;
mod worker;

pub use members::{Answering, Cluster};
pub use network::{Credentials, MutualTls};
pub use team::{Coordinator, Team};
pub use worker::{WorkerOptions, work};
