//! The running server: its settings, sessions, locks and counters. A counter that skep does not keep is 0.

use std::net::SocketAddr;
use std::sync::Arc;

use skep_catalog::DEFAULT_DATABASE;
use skep_engine::{Activity, Peer, Status, TransactionStatus};
use skep_tables::{LockKey, LockMode, LockRequest};

use super::declare::relations;
use crate::contents::class::Class;
use crate::contents::{World, oids};
use crate::types::table_oid;

relations! { world;
    pg_settings from world.settings() => |setting| {
        name: TEXT = &setting.name;
        setting: TEXT = &setting.value;
        unit: TEXT;
        category: TEXT = setting.category();
        short_desc: TEXT = setting.description();
        extra_desc: TEXT;
        context: TEXT = setting.context();
        vartype: TEXT = setting.type_name();
        source: TEXT = "session";
        min_val, max_val: TEXT;
        enumvals: TEXTS;
        boot_val, reset_val, sourcefile: TEXT;
        sourceline: INT4;
        pending_restart: BOOL = false;
    }

    pg_stat_activity from backends(world) => |backend| {
        datid: OID = oids::DATABASE;
        datname: NAME = DEFAULT_DATABASE;
        pid: INT4 = backend.activity.id;
        leader_pid: INT4;
        usesysid: OID = oids::of_role(&backend.activity.user);
        usename: NAME = &backend.activity.user;
        application_name: TEXT = &backend.application;
        client_addr: TEXT = backend.address().map(|address| address.ip().to_string());
        client_hostname: TEXT;
        client_port: INT4 = backend.address().map(|address| i32::from(address.port()));
        backend_start: TIMESTAMPTZ = backend.status().map(|_| backend.activity.started);
        xact_start: TIMESTAMPTZ = backend.status().and_then(|status| {
            status.transaction_started.or(status.statement_started.filter(|_| status.is_running))
        });
        query_start: TIMESTAMPTZ = backend.status().and_then(|status| status.statement_started);
        state_change: TIMESTAMPTZ;
        wait_event_type, wait_event: TEXT;
        state: TEXT = backend.status().map(state);
        backend_xid, backend_xmin: XID;
        query_id: INT8;
        query: TEXT = backend.status().map_or("<insufficient privilege>", |status| &status.statement);
        backend_type: TEXT = "client backend";
    }

    pg_stat_ssl from world.session.engine.activities() => |activity| {
        pid: INT4 = activity.id;
        ssl: BOOL = matches!(activity.peer, Peer::Network { encrypted: true, .. });
        version, cipher: TEXT;
        bits: INT4;
        client_dn: TEXT;
        client_serial: NUMERIC;
        issuer_dn: TEXT;
    }

    pg_stat_gssapi from world.session.engine.activities() => |activity| {
        pid: INT4 = activity.id;
        gss_authenticated: BOOL = false;
        principal: TEXT;
        encrypted: BOOL = false;
    }

    pg_locks from table_locks(world) => |(table, lock)| {
        locktype: TEXT = "relation";
        database: OID = oids::DATABASE;
        relation: OID = *table;
        page: INT4;
        tuple: INT2;
        virtualxid: TEXT;
        transactionid: XID;
        classid, objid: OID;
        objsubid: INT2;
        virtualtransaction: TEXT = format!("{}/0", lock.session);
        pid: INT4 = lock.session as i64;
        mode: TEXT = match lock.mode {
            LockMode::Shared => "AccessShareLock",
            LockMode::Append => "RowExclusiveLock",
            LockMode::Rewrite => "ShareUpdateExclusiveLock",
            LockMode::Frozen => "ShareLock",
            LockMode::Exclusive => "AccessExclusiveLock",
        };
        granted: BOOL = lock.granted.is_some();
        fastpath: BOOL = false;
        waitstart: TIMESTAMPTZ;
    }

    pg_stat_database from [DEFAULT_DATABASE] => |name| {
        datid: OID = oids::DATABASE;
        datname: NAME = *name;
        numbackends: INT4 = world.session.engine.activities().len();
        xact_commit, xact_rollback, blks_read, blks_hit, tup_returned, tup_fetched, tup_inserted, tup_updated,
        tup_deleted, conflicts, temp_files, temp_bytes, deadlocks: INT8 = 0;
        checksum_failures: INT8;
        checksum_last_failure: TIMESTAMPTZ;
        blk_read_time, blk_write_time, session_time, active_time, idle_in_transaction_time: FLOAT8 = 0;
        sessions, sessions_abandoned, sessions_fatal, sessions_killed: INT8 = 0;
        stats_reset: TIMESTAMPTZ;
    }

    pg_stat_all_tables from stored(world), pg_stat_user_tables from stored(world) => |class| {
        relid: OID = class.oid();
        schemaname: NAME = class.schema();
        relname: NAME = class.name();
        seq_scan, seq_tup_read, idx_scan, idx_tup_fetch, n_tup_ins, n_tup_upd, n_tup_del, n_tup_hot_upd: INT8 = 0;
        n_live_tup: INT8 = world.rows_of(class);
        n_dead_tup, n_mod_since_analyze, n_ins_since_vacuum: INT8 = 0;
        last_vacuum, last_autovacuum, last_analyze, last_autoanalyze: TIMESTAMPTZ;
        vacuum_count, autovacuum_count, analyze_count, autoanalyze_count: INT8 = 0;
    }

    pg_statio_all_tables from stored(world), pg_statio_user_tables from stored(world) => |class| {
        relid: OID = class.oid();
        schemaname: NAME = class.schema();
        relname: NAME = class.name();
        heap_blks_read, heap_blks_hit, idx_blks_read, idx_blks_hit, toast_blks_read, toast_blks_hit, tidx_blks_read,
        tidx_blks_hit: INT8 = 0;
    }

    pg_stat_all_indexes from world.indexes(), pg_stat_user_indexes from world.indexes() => |key| {
        relid: OID = table_oid(key.table.id);
        indexrelid: OID = key.oid();
        schemaname: NAME = &key.table.database;
        relname: NAME = &key.table.name;
        indexrelname: NAME = key.name();
        idx_scan, idx_tup_read, idx_tup_fetch: INT8 = 0;
    }

    pg_statio_all_indexes from world.indexes(), pg_statio_user_indexes from world.indexes() => |key| {
        relid: OID = table_oid(key.table.id);
        indexrelid: OID = key.oid();
        schemaname: NAME = &key.table.database;
        relname: NAME = &key.table.name;
        indexrelname: NAME = key.name();
        idx_blks_read, idx_blks_hit: INT8 = 0;
    }
}

/// The tables and materialized views that have files.
fn stored(world: &World) -> impl Iterator<Item = Class> {
    world.classes_of("rm").filter(|class| class.table().is_some())
}

/// A session, as the one that asks may see it.
struct Backend {
    activity: Arc<Activity>,
    application: String,
    /// Of another user's session, only an administrator sees more than that it exists.
    status: Option<Status>,
}

impl Backend {
    fn status(&self) -> Option<&Status> {
        self.status.as_ref()
    }

    fn address(&self) -> Option<SocketAddr> {
        let Peer::Network { address, .. } = self.activity.peer else { return None };
        self.status().and(Some(address))
    }
}

fn backends(world: &World) -> impl Iterator<Item = Backend> {
    world.session.engine.activities().into_iter().map(|activity| {
        let status = activity.status();
        let application = status.application.clone();
        Backend { status: world.session.rights.controls(&activity).then_some(status), application, activity }
    })
}

fn state(status: &Status) -> &'static str {
    match status.transaction {
        _ if status.is_running => "active",
        TransactionStatus::Idle => "idle",
        TransactionStatus::Open => "idle in transaction",
        TransactionStatus::Failed => "idle in transaction (aborted)",
    }
}

/// Each with the oid of its table.
fn table_locks(world: &World) -> impl Iterator<Item = (i64, LockRequest)> {
    world.session.engine.warehouse.locks.all().into_iter().filter_map(|lock| {
        let LockKey::Table(id) = lock.key else { return None };
        world.tables().contains_key(&table_oid(id)).then_some((table_oid(id), lock))
    })
}
