//! Settings that decide what a server with workers gives them to do.

use crate::Bytes;
use crate::declare::settings;

settings! {
    pub struct ClusterSettings in cluster {
        /// A statement that reads less than this from files is not sent to the workers.
        "skep.cluster.min.bytes" => least_bytes: Bytes = Bytes(128 << 20);
        /// Let workers write the files of a table, where they can reach its storage. With `false` the server writes them all.
        "skep.cluster.writes" => workers_write: bool = true;
        /// Compress the rows that cross the network. Empty means unless all workers are on loopback.
        "skep.cluster.compress" => compress: Option<bool> = None;
    }
}
