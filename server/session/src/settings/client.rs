//! The settings that PostgreSQL's clients read and set.

use std::time::Duration;

use skep_common::{Error, Result, SqlState};
use skep_values::TimeZone;

pub struct ClientSetting {
    pub name: &'static str,
    pub default: &'static str,
    /// Whether the client is told of each change.
    pub is_reported: bool,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    ReadOnly,
    Text,
    Integer,
    Switch,
    Duration,
    Zone,
    OneOf(&'static [&'static str]),
    /// Keeps its default, which these spellings all name.
    Only(&'static [&'static str]),
}

const ISOLATION_LEVELS: Kind =
    Kind::OneOf(&["read uncommitted", "read committed", "repeatable read", "serializable", "snapshot"]);
const MESSAGE_LEVELS: Kind = Kind::OneOf(&[
    "debug5", "debug4", "debug3", "debug2", "debug1", "debug", "log", "info", "notice", "warning", "error",
]);

const ONLY_ON: Kind = Kind::Only(&["on", "true", "yes", "1"]);
const ONLY_OFF: Kind = Kind::Only(&["off", "false", "no", "0"]);
const ONLY_PLAIN_LOCALE: Kind = Kind::Only(&["c", "posix", "c.utf-8", "en_us.utf-8", "en_us.utf8"]);

const fn reported(name: &'static str, default: &'static str, kind: Kind) -> ClientSetting {
    ClientSetting { name, default, is_reported: true, kind }
}

const fn quiet(name: &'static str, default: &'static str, kind: Kind) -> ClientSetting {
    ClientSetting { name, default, is_reported: false, kind }
}

impl ClientSetting {
    pub const ALL: &[Self] = &[
        reported("application_name", "", Kind::Text),
        reported("client_encoding", "UTF8", Kind::Only(&["utf8", "utf-8", "unicode", "sql_ascii", "auto"])),
        reported("DateStyle", "ISO, MDY", Kind::Only(&["iso", "mdy", "dmy", "ymd", "us"])),
        reported("default_transaction_read_only", "off", Kind::Switch),
        reported("in_hot_standby", "off", Kind::ReadOnly),
        reported("integer_datetimes", "on", Kind::ReadOnly),
        reported("IntervalStyle", "postgres", Kind::Only(&["postgres"])),
        reported("is_superuser", "off", Kind::ReadOnly),
        reported("server_encoding", "UTF8", Kind::ReadOnly),
        reported("server_version", skep_functions::POSTGRES_VERSION, Kind::ReadOnly),
        reported("session_authorization", "", Kind::ReadOnly),
        reported("standard_conforming_strings", "on", Kind::Switch),
        reported("TimeZone", "UTC", Kind::Zone),
        quiet("bytea_output", "hex", Kind::Only(&["hex"])),
        quiet("client_min_messages", "notice", MESSAGE_LEVELS),
        quiet("default_table_access_method", "heap", Kind::Only(&["heap"])),
        quiet("default_transaction_isolation", "read committed", ISOLATION_LEVELS),
        quiet("extra_float_digits", "1", Kind::Integer),
        quiet("idle_in_transaction_session_timeout", "0", Kind::Duration),
        quiet("lc_collate", "C", Kind::ReadOnly),
        quiet("lc_ctype", "C", Kind::ReadOnly),
        quiet("lock_timeout", "0", Kind::Duration),
        quiet("block_size", "8192", Kind::ReadOnly),
        quiet("max_identifier_length", "255", Kind::ReadOnly),
        quiet("max_index_keys", "32", Kind::ReadOnly),
        quiet("password_encryption", "scram-sha-256", Kind::Only(&["scram-sha-256"])),
        quiet("search_path", "\"default\"", Kind::Text),
        quiet("server_version_num", "150000", Kind::ReadOnly),
        quiet("statement_timeout", "0", Kind::Duration),
        quiet("transaction_isolation", "read committed", ISOLATION_LEVELS),
        quiet("transaction_read_only", "off", Kind::Switch),
        // Any other value of these would change what a statement means or does.
        quiet("array_nulls", "on", ONLY_ON),
        quiet("default_tablespace", "", Kind::Only(&["", "pg_default"])),
        quiet("default_with_oids", "off", ONLY_OFF),
        quiet("idle_session_timeout", "0", Kind::Only(&["0"])),
        quiet("lc_messages", "C", ONLY_PLAIN_LOCALE),
        quiet("lc_monetary", "C", Kind::Only(&["c", "posix"])),
        quiet("lc_numeric", "C", Kind::Only(&["c", "posix"])),
        quiet("lc_time", "C", ONLY_PLAIN_LOCALE),
        quiet("quote_all_identifiers", "off", ONLY_OFF),
        quiet("transaction_timeout", "0", Kind::Only(&["0"])),
        quiet("transform_null_equals", "off", ONLY_OFF),
        // These tune or guard parts of PostgreSQL that skep lacks, so no value changes an answer.
        quiet("check_function_bodies", "on", Kind::Switch),
        quiet("default_transaction_deferrable", "off", Kind::Switch),
        quiet("effective_cache_size", "4GB", Kind::Text),
        quiet("enable_bitmapscan", "on", Kind::Switch),
        quiet("enable_hashagg", "on", Kind::Switch),
        quiet("enable_hashjoin", "on", Kind::Switch),
        quiet("enable_indexscan", "on", Kind::Switch),
        quiet("enable_mergejoin", "on", Kind::Switch),
        quiet("enable_nestloop", "on", Kind::Switch),
        quiet("enable_seqscan", "on", Kind::Switch),
        quiet("enable_sort", "on", Kind::Switch),
        quiet("escape_string_warning", "on", Kind::Switch),
        quiet("jit", "off", Kind::Switch),
        quiet("maintenance_work_mem", "64MB", Kind::Text),
        quiet("max_parallel_workers_per_gather", "2", Kind::Integer),
        quiet("random_page_cost", "4", Kind::Text),
        quiet("row_security", "on", Kind::Switch),
        quiet("session_replication_role", "origin", Kind::OneOf(&["origin", "replica", "local"])),
        quiet("synchronize_seqscans", "on", Kind::Switch),
        quiet("synchronous_commit", "on", Kind::OneOf(&["on", "off", "local", "remote_write", "remote_apply"])),
        quiet("temp_buffers", "8MB", Kind::Text),
        quiet("transaction_deferrable", "off", Kind::Switch),
        quiet("work_mem", "4MB", Kind::Text),
        quiet("xmloption", "content", Kind::OneOf(&["content", "document"])),
    ];

    pub fn find(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|setting| setting.name.eq_ignore_ascii_case(name))
    }

    /// The value as SHOW will give it.
    pub(super) fn normalize(&self, value: &str) -> Result<String> {
        let word = value.trim().trim_matches('\'').to_ascii_lowercase();
        let (normal, expected) = match self.kind {
            Kind::Text | Kind::Zone => return Ok(value.to_owned()),
            Kind::ReadOnly => {
                return Err(Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("{} cannot be changed", self.name)));
            }
            Kind::Integer => (word.parse::<i32>().is_ok().then_some(word), "an integer".to_owned()),
            Kind::Duration => {
                (parse_duration(&word).map(|_| word), "milliseconds, or a time such as '30s' or '5min'".to_owned())
            }
            Kind::OneOf(words) => {
                (words.contains(&word.as_str()).then_some(word), format!("one of {}", words.join(", ")))
            }
            Kind::Only(words) => {
                let is_default = word.split(',').all(|part| words.contains(&part.trim()));
                (is_default.then(|| self.default.to_owned()), format!("only {}", self.default))
            }
            Kind::Switch => {
                let normal = match word.as_str() {
                    "on" | "true" | "yes" | "1" => Some("on"),
                    "off" | "false" | "no" | "0" => Some("off"),
                    _ => None,
                };
                (normal.map(String::from), "on or off".to_owned())
            }
        };
        normal.ok_or_else(|| {
            Error::new(SqlState::INVALID_PARAMETER_VALUE, format!("invalid value for {}: \"{value}\"", self.name))
                .with_hint(format!("It takes {expected}."))
        })
    }
}

/// Whether it is one of the rarer settings of PostgreSQL's planner, storage or logs, which a session keeps as a variable.
pub(super) fn only_tunes_postgres(name: &str) -> bool {
    const STARTS: [&str; 18] = [
        "client_connection_",
        "commit_",
        "constraint_exclusion",
        "cursor_tuple_",
        "deadlock_",
        "debug_",
        "default_statistics_",
        "default_toast_",
        "effective_io_",
        "enable_",
        "geqo",
        "hash_mem_",
        "jit_",
        "log_",
        "plan_cache_",
        "tcp_",
        "track_",
        "vacuum_",
    ];
    let name = name.to_ascii_lowercase();
    STARTS.iter().any(|start| name.starts_with(start))
        || ["_cost", "_collapse_limit"].iter().any(|end| name.ends_with(end))
        || name.contains("parallel_")
}

pub(super) fn parse_duration(text: &str) -> Option<Duration> {
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let units = [("us", 1e-6), ("", 1e-3), ("ms", 1e-3), ("s", 1.0), ("min", 60.0), ("h", 3600.0), ("d", 86_400.0)];
    let seconds = amount.trim().parse::<f64>().ok()? * units.iter().find(|(name, _)| *name == unit)?.1;
    Duration::try_from_secs_f64(seconds).ok().filter(|duration| duration.as_millis() <= i32::MAX as u128)
}

/// PostgreSQL follows POSIX, where `GMT+5` lies west of Greenwich.
pub(super) fn from_posix_name(name: &str) -> String {
    if name.starts_with("GMT") || name.starts_with("UTC") {
        name.chars().map(opposite_sign).collect()
    } else {
        name.to_owned()
    }
}

pub(super) fn posix_name(zone: TimeZone) -> String {
    match zone {
        TimeZone::Region(_) => zone.to_string(),
        TimeZone::Fixed(offset) => {
            format!("<{offset}>{}", offset.to_string().chars().map(opposite_sign).collect::<String>())
        }
    }
}

fn opposite_sign(character: char) -> char {
    match character {
        '+' => '-',
        '-' => '+',
        other => other,
    }
}

/// A bare number is hours east of Greenwich.
pub(super) fn from_hours(name: &str) -> String {
    name.parse::<i8>().map_or_else(|_| name.to_owned(), |hours| format!("{hours:+}"))
}
