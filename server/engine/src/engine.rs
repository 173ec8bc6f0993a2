//! What all sessions share: the warehouse, the memory pool, the defaults and the accounts.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use parking_lot::RwLock;
use skep_catalog::{Catalog, Table};
use skep_cluster::Cluster;
use skep_common::{Error, Result};
use skep_conf::{Bytes, Config};
use skep_files::Access;
use skep_functions::FunctionContext;
use skep_operators::Resources;
use skep_optimizer::LessonBook;
use skep_runtime::default_memory_limit;
use skep_tables::{ReadView, Snapshot, Snapshotter, Warehouse, storage_context};
use skep_values::TimeZone;

use crate::activity::Activities;
use crate::cache::ResultCache;
use crate::history::{History, Metrics};
use crate::workload::Queue;
use crate::zone::{local_zone, zone_of};
use crate::{Accounts, Activity, Interruption, Rights, catalogs};

/// The history takes at most this much memory, and at most a 64th of the limit.
const HISTORY_BYTES: u64 = 32 << 20;

pub struct EngineOptions {
    pub warehouse: PathBuf,
    pub defaults: Config,
    /// Where SQL may reach outside the warehouse.
    pub allowed_paths: Vec<String>,
    /// Files that SQL may never reach, such as the config file and keys.
    pub secret_files: Vec<PathBuf>,
    pub programs: Programs,
    /// In bytes. `None` takes a share of the machine's memory.
    pub memory_limit: Option<u64>,
    /// In bytes. `None` takes a share of the free disk space.
    pub spill_limit: Option<u64>,
}

/// Who may run programs with TRANSFORM, and read the server's environment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Programs {
    Nobody,
    /// The sessions of this process itself.
    Owner,
    Administrators,
}

pub struct Engine {
    pub warehouse: Arc<Warehouse>,
    pub resources: Resources,
    pub(crate) cluster: OnceLock<Cluster>,
    pub defaults: Config,
    pub programs: Programs,
    /// `None` if it was given no Java.
    pub java: Option<Arc<skep_java::Pool>>,
    pub local_zone: TimeZone,
    pub activities: Activities,
    pub(crate) memory_limit: u64,
    pub(crate) queue: Queue,
    pub cache: Arc<ResultCache>,
    pub(crate) history: History,
    pub(crate) metrics: Metrics,
    pub(crate) lessons: LessonBook,
    accounts: RwLock<Arc<Accounts>>,
    started: SystemTime,
}

impl Engine {
    pub fn open(options: EngineOptions) -> Result<Arc<Self>> {
        let memory_limit = options.memory_limit.unwrap_or_else(default_memory_limit);
        skep_runtime::set_memory_limit(memory_limit);
        let local_zone = local_zone();
        zone_of(&options.defaults, local_zone)?;
        let access = Access { allowed: options.allowed_paths, secret: options.secret_files };
        let warehouse = Warehouse::open(&options.warehouse, access, options.defaults.settings())?;
        catalogs::attach(&warehouse, &options.defaults.settings().server)?;
        let spill_limit = options.spill_limit.map(|limit| limit as usize);
        let resources = Resources::new(memory_limit as usize, &empty_spill_folder(&options.warehouse)?, spill_limit)?;
        let server = &options.defaults.settings().server;
        let cache_bytes =
            server.result_cache_bytes.map_or(memory_limit / 16, |Bytes(bytes)| bytes.min(memory_limit / 4));
        let paths = Arc::clone(&warehouse.paths);
        let engine = Arc::new(Self {
            java: skep_java::Pool::new(server, move |file| paths.open_resource(file)),
            memory_limit,
            queue: Queue::new(server, resources.threads(), memory_limit)?,
            cache: ResultCache::new(cache_bytes as usize)?,
            history: History::new(server.history_size, HISTORY_BYTES.min(memory_limit / 64) as usize),
            metrics: Metrics::default(),
            lessons: LessonBook::default(),
            resources,
            cluster: OnceLock::new(),
            accounts: RwLock::new(Arc::new(Accounts::load(warehouse.catalog())?)),
            warehouse,
            defaults: options.defaults.into_defaults(),
            programs: options.programs,
            local_zone,
            activities: Activities::default(),
            started: SystemTime::now(),
        });
        skep_runtime::start_governor(&engine)?;
        skep_tables::start_expiry(&engine.warehouse)?;
        Ok(engine)
    }

    /// From now on, statements may go to its workers. It can be called once.
    pub fn use_cluster(&self, cluster: Cluster) {
        self.cluster.get_or_init(|| cluster);
    }

    pub fn started(&self) -> SystemTime {
        self.started
    }

    /// As they have been committed.
    pub fn accounts(&self) -> Arc<Accounts> {
        Arc::clone(&self.accounts.read())
    }

    /// With a transaction's own changes. No snapshot applies, so that a revoked privilege is gone at once.
    pub fn accounts_seen_by(&self, view: &ReadView) -> Arc<Accounts> {
        if !view.has_changed_records(Accounts::RECORD_KIND) {
            return self.accounts();
        }
        Arc::new(Accounts::load(view.catalog()).expect("the transaction has just recorded them"))
    }

    /// For the commit that stores them. It ends the sessions of the users that are gone.
    pub fn adopt_accounts(&self, accounts: Arc<Accounts>) {
        let old = std::mem::replace(&mut *self.accounts.write(), Arc::clone(&accounts));
        for user in accounts.users_dropped_since(&old) {
            self.cache.clear();
            for session in self.activities().into_iter().filter(|session| session.user == user) {
                session.interrupt(Interruption::Terminated);
            }
        }
    }

    /// Without any session's temporary tables.
    pub fn catalog(&self) -> &Catalog {
        self.warehouse.catalog()
    }

    /// For a user who has proved the name, but has no session.
    pub fn rights_of(&self, user: &str) -> Rights {
        Rights::of_user(self.accounts(), &user.to_lowercase(), self.catalog().clone())
    }

    /// The files that a table has now.
    pub fn files_of(&self, table: &Arc<Table>) -> Result<Snapshot> {
        let storage = storage_context(&self.plain_context());
        Snapshotter::new(&ReadView::new(self.warehouse.clone(), None), &storage).of_table(table)
    }

    /// For work that belongs to no session.
    pub(crate) fn plain_context(&self) -> FunctionContext {
        FunctionContext {
            settings: Arc::clone(self.defaults.settings()),
            zone: self.local_zone,
            clock: Default::default(),
            user: String::new(),
            database: String::new(),
            protocol: Default::default(),
            notices: Default::default(),
            cancel: Default::default(),
            system: None,
            java: None,
        }
    }

    /// Every live session, oldest first.
    pub fn activities(&self) -> Vec<Arc<Activity>> {
        self.activities.all()
    }

    pub fn activity(&self, id: i32) -> Option<Arc<Activity>> {
        self.activities.get(id)
    }
}

pub fn spill_folder(warehouse: &Path) -> PathBuf {
    warehouse.join(".skep").join("spill")
}

/// Whatever lies there was left by a server that was killed.
fn empty_spill_folder(warehouse: &Path) -> Result<PathBuf> {
    let folder = spill_folder(warehouse);
    let emptied = if folder.exists() { std::fs::remove_dir_all(&folder) } else { Ok(()) };
    emptied
        .and_then(|()| std::fs::create_dir_all(&folder))
        .map_err(|cause| Error::io(format!("could not prepare {}", folder.display()), &cause))?;
    Ok(folder)
}
