//! What all sessions share: the warehouse, the memory pool, the defaults and the accounts.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::{Mutex, RwLock};
use skep_common::{Error, Result};
use skep_conf::Config;
use skep_functions::TimeZone;
use skep_operators::Resources;
use skep_storage::{Access, Warehouse};

use crate::activity::Activities;
use crate::{Accounts, Activity, settings};

pub struct EngineOptions {
    pub warehouse: PathBuf,
    pub defaults: Config,
    /// Where SQL may reach outside the warehouse.
    pub allowed_paths: Vec<String>,
    /// Files that SQL may never reach, such as the config file and keys.
    pub secret_files: Vec<PathBuf>,
    pub allow_transform: bool,
    /// In bytes. `None` takes a share of the machine's memory.
    pub memory_limit: Option<u64>,
}

pub struct Engine {
    pub(crate) warehouse: Warehouse,
    pub(crate) resources: Resources,
    pub(crate) defaults: Config,
    pub(crate) allow_transform: bool,
    pub(crate) local_zone: TimeZone,
    pub(crate) activities: Activities,
    accounts: RwLock<Arc<Accounts>>,
    /// Held while the accounts change, so that readers never wait for the disk.
    account_changes: Mutex<()>,
    started: SystemTime,
}

impl Engine {
    pub fn open(options: EngineOptions) -> Result<Arc<Self>> {
        let local_zone = settings::local_zone();
        settings::zone_of(&options.defaults, local_zone)?;
        let access = Access { allowed: options.allowed_paths, secret: options.secret_files };
        let warehouse = Warehouse::open(&options.warehouse, access, options.defaults.settings())?;
        Ok(Arc::new(Self {
            resources: Resources::new(
                options.memory_limit.unwrap_or_else(default_memory_limit) as usize,
                &empty_spill_folder(&options.warehouse)?,
            )?,
            accounts: RwLock::new(Arc::new(Accounts::load(warehouse.catalog())?)),
            account_changes: Mutex::new(()),
            warehouse,
            defaults: options.defaults,
            allow_transform: options.allow_transform,
            local_zone,
            activities: Activities::default(),
            started: SystemTime::now(),
        }))
    }

    pub fn started(&self) -> SystemTime {
        self.started
    }

    pub fn accounts(&self) -> Arc<Accounts> {
        Arc::clone(&self.accounts.read())
    }

    /// Applies a change to the accounts and makes it durable, or leaves them as they were.
    pub(crate) fn change_accounts(&self, change: impl FnOnce(&mut Accounts) -> Result<()>) -> Result<()> {
        let _alone = self.account_changes.lock();
        let mut accounts = Accounts::clone(&self.accounts());
        change(&mut accounts)?;
        if accounts != *self.accounts() {
            accounts.store(self.warehouse.catalog())?;
            *self.accounts.write() = Arc::new(accounts);
        }
        Ok(())
    }

    /// Every live session, oldest first.
    pub fn activities(&self) -> Vec<Arc<Activity>> {
        self.activities.all()
    }

    pub fn activity(&self, id: i32) -> Option<Arc<Activity>> {
        self.activities.get(id)
    }
}

/// Four fifths of the machine's memory, or of the container's if that is less.
fn default_memory_limit() -> u64 {
    let first_number =
        |path| std::fs::read_to_string(path).ok()?.split_whitespace().find_map(|word| word.parse::<u64>().ok());
    let machine = first_number("/proc/meminfo").map_or(5 << 30, |kilobytes| kilobytes << 10);
    let container = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"]
        .into_iter()
        .filter_map(first_number);
    container.fold(machine, u64::min) / 5 * 4
}

/// Whatever lies there was left by a server that was killed.
fn empty_spill_folder(warehouse: &Path) -> Result<PathBuf> {
    let folder = warehouse.join(".skep").join("spill");
    let emptied = if folder.exists() { std::fs::remove_dir_all(&folder) } else { Ok(()) };
    emptied
        .and_then(|()| std::fs::create_dir_all(&folder))
        .map_err(|cause| Error::io(format!("could not prepare {}", folder.display()), &cause))?;
    Ok(folder)
}
