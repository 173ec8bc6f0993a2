//! What this crate may know of a statement.

use std::sync::Arc;

use skep_analyzer::Authority;
use skep_catalog::Catalog;
use skep_conf::Settings;
use skep_functions::FunctionContext;
use skep_tables::{Snapshotter, StorageContext};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// As the transaction sees it.
    pub catalog: &'a Catalog,
    pub functions: &'a FunctionContext,
    pub storage: &'a Arc<StorageContext>,
    pub authority: &'a (dyn Authority + Sync),
}

impl<'a> Context<'a> {
    pub(crate) fn settings(self) -> &'a Settings {
        &self.functions.settings
    }

    pub(crate) fn snapshotter(self) -> Snapshotter<'a> {
        Snapshotter::new(self.authority.view(), self.storage)
    }
}
