//! What the tasks of one statement share on a worker.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion_execution::TaskContext;
use parking_lot::Mutex;
use skep_common::{Error, Notices, Result, SqlState};
use skep_conf::{Bytes, Config};
use skep_driver::KeyFilters;
use skep_formats::StorageContext;
use skep_functions::{Clock, FunctionContext, JavaLease};
use skep_operators::{Shares, SpoolReader};
use skep_tables::storage_context;
use skep_values::TimeZone;

use super::Host;
use super::requests::Requests;
use crate::control::StatementSettings;

pub(super) struct Statement {
    pub functions: FunctionContext,
    pub storage: Arc<StorageContext>,
    pub key_filters: KeyFilters,
    /// Has its memory account.
    pub context: Arc<TaskContext>,
    pub shares: Shares,
    pub requests: Arc<Requests>,
    /// By their ids. The coordinator has each set up before it sends a stage that reads it.
    pub spools: Mutex<HashMap<u64, Arc<SpoolReader>>>,
}

impl Statement {
    pub fn new(sent: &StatementSettings, host: &Host, requests: Requests) -> Result<Self> {
        let mut config = Config::default();
        sent.settings.iter().try_for_each(|(name, value)| config.set(name, value).map(drop))?;
        let zone = TimeZone::require(&sent.zone)?;
        let functions = FunctionContext {
            settings: Arc::clone(config.settings()),
            zone,
            clock: Clock::stopped_at(sent.clock),
            user: sent.user.clone(),
            database: sent.database.clone(),
            protocol: Default::default(),
            notices: Notices::default(),
            cancel: Default::default(),
            system: None,
            java: host.java.as_ref().map(|pool| JavaLease::new(pool, zone, || None)),
        };
        let limit = functions.settings.planner.query_memory_limit.map(|Bytes(limit)| limit as usize);
        let threads = sent.threads.min(host.resources.threads());
        Ok(Self {
            key_filters: KeyFilters::default(),
            storage: storage_context(&functions),
            context: host.resources.task_context(host.resources.query_memory(limit), threads),
            // The coordinator has given the notices that binding gives.
            functions: FunctionContext { notices: Notices::default(), ..functions },
            shares: Shares::new(&sent.weights),
            requests: Arc::new(requests),
            spools: Mutex::default(),
        })
    }

    /// Stops whatever still works for it.
    pub fn end(&self) {
        self.functions.cancel.stop(Error::new(SqlState::QUERY_CANCELED, "the statement has ended"));
        if let Some(java) = &self.functions.java {
            java.end();
        }
    }
}
