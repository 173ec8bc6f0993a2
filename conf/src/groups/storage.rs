//! Settings for reading and writing files.

use crate::declare::settings;

settings! {
    pub struct StorageSettings in storage {
        /// Let an INSERT take partition values from its rows.
        "hive.exec.dynamic.partition" => dynamic_partitions: bool = true;
    }
}
