//! What the reads and writes of one statement share: its settings, and the values that they could not parse.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_common::{Error, Notice, Notices, Result, SqlState};
use skep_conf::{OnMisread, Settings, StorageSettings};
use skep_files::Place;
use skep_runtime::Cancel;
use skep_values::TimeZone;

/// The warning lists this many columns, and counts the rest.
const MOST_COLUMNS_LISTED: usize = 5;

#[derive(Debug)]
pub struct StorageContext {
    settings: Arc<Settings>,
    reading_settings: OnceLock<u32>,
    pub zone: TimeZone,
    notices: Notices,
    on_misread: OnMisread,
    pub cancel: Cancel,
    /// All that the statement has read from files.
    pub bytes_read: Arc<AtomicU64>,
    /// The first file in which each column was misread, with the count over all files.
    misreads: Mutex<Vec<(String, Place, Misread)>>,
}

/// Fields of one column that were read as NULL because they did not parse.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Misread {
    /// Empty for whole lines that were read, but do not look like the others.
    pub column: String,
    pub count: usize,
    pub example: String,
    /// The likely cause, and the clause that fixes it.
    pub advice: String,
}

/// What a worker's reads and writes came across, for its coordinator to report.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Observations {
    bytes_read: u64,
    misreads: Vec<(String, Place, Misread)>,
    notices: Vec<Notice>,
}

impl StorageContext {
    pub fn new(settings: Arc<Settings>, zone: TimeZone, notices: Notices, cancel: Cancel) -> Arc<Self> {
        let on_misread = settings.storage.on_misread;
        Arc::new(Self {
            settings,
            reading_settings: OnceLock::new(),
            zone,
            notices,
            on_misread,
            cancel,
            bytes_read: Arc::default(),
            misreads: Mutex::default(),
        })
    }

    /// For a look at rows that the statement will read again.
    pub fn without_misreads(&self) -> Arc<Self> {
        self.in_zone(self.zone)
    }

    /// The same, as a session in another zone would read them.
    pub(crate) fn in_zone(&self, zone: TimeZone) -> Arc<Self> {
        Arc::new(Self {
            settings: self.settings.clone(),
            reading_settings: self.reading_settings.clone(),
            zone,
            notices: self.notices.clone(),
            on_misread: OnMisread::Ignore,
            cancel: self.cancel.clone(),
            bytes_read: self.bytes_read.clone(),
            misreads: Mutex::default(),
        })
    }

    /// For the blocking work that dropping a stream cannot stop, such as ANALYZE or the check of a layout.
    pub fn check_cancelled(&self) -> Result<()> {
        self.cancel.check()
    }

    pub fn settings(&self) -> &StorageSettings {
        &self.settings.storage
    }

    /// A digest of the settings that decide which values a file holds.
    pub fn reading_settings(&self) -> u32 {
        *self.reading_settings.get_or_init(|| crate::reading_settings::settings_digest(self.settings()))
    }

    pub fn warn(&self, warning: Notice) {
        self.notices.push(warning);
    }

    pub fn note_misread(&self, table: &str, file: &Place, misread: Misread) -> Result<()> {
        match self.on_misread {
            OnMisread::Ignore => {}
            OnMisread::Error => {
                let Misread { column, example, advice, .. } = misread;
                let message = if column.is_empty() {
                    format!("the line {example:?} does not look like a row of table {table}")
                } else {
                    format!("could not read {example:?} in column {column} of table {table}")
                };
                return Err(Error::new(SqlState::INVALID_TEXT_REPRESENTATION, message)
                    .with_detail(format!("The file is \"{file}\"."))
                    .with_hint(advice));
            }
            OnMisread::Warn => {
                let mut all = self.misreads.lock();
                let is_alike = |first: &Misread| {
                    first.column == misread.column && (!first.column.is_empty() || first.advice == misread.advice)
                };
                match all.iter_mut().find(|(name, _, first)| name == table && is_alike(first)) {
                    Some((.., first)) => first.count += misread.count,
                    None => all.push((table.to_owned(), file.clone(), misread)),
                }
            }
        }
        Ok(())
    }

    /// For tables that the statement will read again from the start.
    pub fn forget_misreads(&self, is_read_again: impl Fn(&str) -> bool) {
        self.misreads.lock().retain(|(table, ..)| !is_read_again(table));
    }

    /// All since the last call.
    pub fn take_observations(&self) -> Observations {
        let bytes_read = self.bytes_read.swap(0, Ordering::Relaxed);
        let notices = self.notices.take();
        Observations { bytes_read, misreads: std::mem::take(&mut self.misreads.lock()), notices }
    }

    pub fn add_observations(&self, Observations { bytes_read, misreads, notices }: Observations) -> Result<()> {
        self.bytes_read.fetch_add(bytes_read, Ordering::Relaxed);
        for notice in notices {
            self.warn(notice);
        }
        misreads.into_iter().try_for_each(|(table, file, misread)| self.note_misread(&table, &file, misread))
    }

    /// Queues one warning for all the fields that were misread since the last call.
    pub fn report_misreads(&self) {
        let mut all = std::mem::take(&mut *self.misreads.lock());
        for (table, file, Misread { count, example, advice, .. }) in all.extract_if(.., |(.., it)| it.column.is_empty())
        {
            let message = format!(
                "some lines do not look like rows: {count} of table {table}, such as {example:?} in \"{file}\""
            );
            self.warn(Notice::warning(message).with_hint(advice));
        }
        if all.is_empty() {
            return;
        }
        let listed = &all[..all.len().min(MOST_COLUMNS_LISTED)];
        let mut columns = listed.iter().map(|(table, file, Misread { column, count, example, .. })| {
            format!("{count} in column {column} of table {table}, such as {example:?} in \"{file}\"")
        });
        let mut message = format!("some fields did not parse and were read as NULL: {}", columns.join("; "));
        if all.len() > listed.len() {
            message += &format!("; and some in {} more columns", all.len() - listed.len());
        }
        let advice = listed.iter().map(|(.., misread)| &misread.advice).unique().join(" ");
        self.notices.push(Notice::warning(message).with_hint(advice));
    }
}
