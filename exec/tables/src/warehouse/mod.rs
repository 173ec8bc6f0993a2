//! One warehouse folder: its catalog, its paths and its locks. Its files change only through a [`crate::UnitOfWork`].
//!
//! Everything that skep keeps for itself is in `.skep/`: the catalog, `staging/` for files being written, `retired/`
//! for replaced files that running queries and transactions still read, and `kept/` for those of earlier versions.

mod arrivals;
mod attach;
mod folder_locks;
mod job;
mod needs;
mod paths;
mod pins;
mod publisher;
mod worker_files;

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_catalog::{Catalog, Change};
use skep_common::{Error, Notices, Result, SqlState};
use skep_conf::Settings;
use skep_files::{Access, FileSystems, OWN_FOLDER, PathMap, PathRules, Place, Staging, raise_open_file_limit};

pub(crate) use arrivals::Arrival;
pub(crate) use folder_locks::{Extent, FolderLock};
pub(crate) use job::{Job, Phase};
pub use needs::WorkerNeed;
pub use paths::Paths;
pub(crate) use pins::Pin;
pub(crate) use skep_files::Faults;
pub use worker_files::WorkerFiles;

use crate::UnitOfWork;
use crate::history::{Retention, remove_unrecorded_folders};
use crate::iceberg::Turns;
use crate::read::PartitionIndexes;
use crate::transaction::Locks;
use crate::view::Rewinds;

pub(crate) const STAGING: &str = ".skep/staging";
pub(crate) const RETIRED: &str = ".skep/retired";
pub(crate) const KEPT: &str = ".skep/kept";
const LOCK: &str = ".skep/lock";
const TEMPORARY: &str = ".skep/temporary";

pub struct Warehouse {
    catalog: Catalog,
    pub paths: Arc<Paths>,
    pub(crate) pins: pins::Pins,
    pub(crate) partition_indexes: PartitionIndexes,
    pub(crate) faults: Arc<Faults>,
    pub locks: Locks,
    pub(crate) folder_locks: folder_locks::FolderLocks,
    pub(crate) publisher: publisher::Publisher,
    pub(crate) rewinds: Rewinds,
    pub(crate) retention: Retention,
    pub(crate) iceberg_turns: Turns,
    /// Locked for as long as this process lives.
    _ownership: File,
}

impl Warehouse {
    /// Opens or creates a warehouse, and finishes whatever a crash interrupted.
    pub fn open(root: &Path, access: Access, settings: &Settings) -> Result<Arc<Self>> {
        let unusable = |cause| Error::io(format_args!("could not open the warehouse \"{}\"", root.display()), &cause);
        raise_open_file_limit();
        fs::create_dir_all(root).map_err(unusable)?;
        // The catalog holds password verifiers.
        fs::DirBuilder::new().recursive(true).mode(0o700).create(root.join(OWN_FOLDER)).map_err(unusable)?;
        let ownership = File::options().create(true).append(true).open(root.join(LOCK)).map_err(unusable)?;
        ownership.try_lock().map_err(|failure| match failure {
            TryLockError::Error(cause) => unusable(cause),
            TryLockError::WouldBlock => Error::new(
                SqlState::OBJECT_IN_USE,
                format!("another skep has the warehouse \"{}\" open", root.display()),
            )
            .with_hint("Connect to that server, stop it, or choose another folder with --warehouse."),
        })?;
        let root = root.canonicalize().map_err(unusable)?;
        let place = Place::of_path(&root)?;
        let catalog = Catalog::open(&catalog_of(&root))?;
        let rules = PathRules::new(Some(&place), access, &settings.server)?;
        let paths = Arc::new(Paths {
            root: place,
            rules,
            map: PathMap::parse(&settings.server.path_map)?,
            default_file_system: settings.storage.default_file_system.clone(),
            file_systems: Arc::new(FileSystems::new(settings)),
        });
        let faults = Arc::new(Faults::new(root.join(OWN_FOLDER).join("fault")));
        let warehouse = Arc::new(Self {
            publisher: publisher::Publisher::new(catalog.clone(), paths.clone(), faults.clone()),
            catalog,
            paths,
            pins: pins::Pins::new(root.join(RETIRED)),
            partition_indexes: PartitionIndexes::default(),
            faults,
            locks: Locks::default(),
            rewinds: Rewinds::default(),
            iceberg_turns: Turns::default(),
            retention: Retention::new(&root, settings)?,
            folder_locks: folder_locks::FolderLocks::default(),
            _ownership: ownership,
        });
        warehouse.publisher.recover()?;
        warehouse.drop_orphaned_temporary_tables()?;
        remove_unrecorded_folders(&warehouse)?;
        for leftovers in [RETIRED, TEMPORARY].map(|folder| root.join(folder)) {
            if leftovers.exists() {
                fs::remove_dir_all(&leftovers).map_err(unusable)?;
            }
        }
        // A stalled job may have yet to take its files from there.
        if !warehouse.publisher.has_stalled_jobs() {
            Staging::remove_leftovers(&root.join(STAGING), &warehouse.paths.file_systems).map_err(unusable)?;
        }
        Ok(warehouse)
    }

    pub fn exists_at(root: &Path) -> bool {
        catalog_of(root).exists()
    }

    /// What has been committed, without the attached catalogs.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Files that are out of reach by now are left where they are.
    fn drop_orphaned_temporary_tables(self: &Arc<Self>) -> Result<()> {
        let work = UnitOfWork::new(self.clone(), None);
        let planned = work.changes().drop_temporary_tables(None);
        if planned
            .and_then(|()| work.end_statement(None))
            .and_then(|()| work.commit(&Notices::default(), || {}))
            .is_ok()
        {
            return Ok(());
        }
        let orphans = self.catalog.all_tables()?.into_iter().filter(|table| table.session.is_some());
        self.catalog.store(orphans.map(|table| Change::DropTable(table.id)).collect())
    }

    /// A new hidden folder in one of skep's own, which goes with its last user.
    pub(crate) fn new_staging(&self, own_folder: &str) -> Arc<Staging> {
        Staging::new(self.paths.new_folder_in(own_folder), self.faults.clone())
    }
}

fn catalog_of(root: &Path) -> PathBuf {
    root.join(OWN_FOLDER).join("catalog.sqlite")
}

impl std::fmt::Debug for Warehouse {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Warehouse").field(&self.paths.root).finish()
    }
}
