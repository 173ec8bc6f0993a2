//! The joins. Each strategy finds candidate pairs in its own way, and [`matcher`] turns them into output for all.
//!
//! | Operator | Finds pairs by |
//! |---|---|
//! | [`PartitionedJoin`] | a hash table per partition: the common join and the bucket map join |
//! | [`MapJoin`] | one hash table that all partitions share |
//! | [`AdaptiveJoin`] | either of those, by the sizes and hot keys it sees: the conditional join and the skew join |
//! | [`MergeJoin`] | walking two sorted inputs: the sort-merge bucket join |
//!
//! With no key to hash, the first three find them by a [`Search`], or else try every pair.
//!
//! Every operator takes the probe input first and the build input second.

mod adaptive;
mod alternatives;
mod broadcast;
mod hot_keys;
mod key_filter;
mod late_keys;
mod matcher;
mod merge;
mod own_share;
mod partitioned;
mod range;
mod skew;
mod spec;
mod strategy;
mod table;

pub use adaptive::AdaptiveJoin;
pub use broadcast::MapJoin;
pub use key_filter::KeyFilter;
pub use merge::MergeJoin;
pub use own_share::OwnShare;
pub use partitioned::PartitionedJoin;
pub use range::is_searchable;
pub use skew::{DeclaredKeys, Skew, SkewShuffle};
pub use spec::{JoinInput, JoinSpec, Preserved, Residual, Role, Search};
pub use strategy::JoinStrategy;
