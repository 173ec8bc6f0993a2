//! Files and folders, on local disks, in HDFS and in object stores. No other crate asks which of them a path is on.
//!
//! A file system is one module that implements [`FileSystem`], and one arm of [`FileSystems`].

mod credential_files;
mod faults;
mod fetch;
mod file_system;
mod file_systems;
mod hadoop_config;
mod hdfs;
pub mod identity;
mod local;
mod objects;
mod open_file;
mod path_map;
mod place;
mod rules;
mod staging;
mod url;

pub use faults::Faults;
pub use fetch::Fetch;
pub use file_system::{Attributes, Entry, FileSystem, Kind, Listing, is_hidden};
pub use file_systems::FileSystems;
pub use local::{
    DiskSpace, checksum_file_of, disk_space, inherit_permissions, keep_copy, most_open_files, raise_open_file_limit,
};
pub use open_file::{FileCache, FileCursor, Latency, OpenFile};
pub use path_map::PathMap;
pub use place::{LONGEST_NAME, Place};
pub use rules::{Access, OWN_FOLDER, PathRules};
pub use staging::{FinishedFile, NewScratch, RemoteFolder, Scratch, StagedFile, Staging, Uploads, is_staged_remotely};
pub use url::hadoop_default_file_system;
