//! Functions that tell of the session and the server.

use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use skep_engine::{Interruption, Peer};
use skep_session::Assignment;
use skep_syntax::RESERVED_WORDS;

use super::functions;
use crate::contents::{SYSTEM_SCHEMAS, World, oids, system_relation};
use crate::value::Value;

functions! {
    "current_schemas(bool) name[]" => |world, with_implicit: bool| {
        Value::from_iter(if with_implicit { world.whole_search_path() } else { world.search_path() })
    };
    "pg_my_temp_schema() oid" => |world| world.temporary_schema().map_or(0, oids::of_schema);
    // Those of other sessions are not shown.
    "pg_is_other_temp_schema(oid) bool" => |_| false;
    "current_query() text" => |world| world.session.activity.status().statement;
    "current_setting(text, bool?) text" => |world, name: &str, missing_ok: bool| {
        match world.session.preferences.get(name, world.session.clearance) {
            Err(_) if missing_ok => None,
            found => Some(found?),
        }
    };
    "set_config(text, text, bool) text volatile" => |world, name: &str, value: &str, is_local: bool| {
        world.session.assignments.lock().push(Assignment { name: name.to_owned(), value: value.to_owned(), is_local });
        value
    };
    "pg_backend_pid() int4" => |world| world.session.activity.id;
    "inet_client_addr() text" => |world| client_address(world).map(|address| address.ip().to_string());
    // An address is text here, and has no mask.
    "host(text) text" => |_, address: &str| address;
    "inet_client_port() int4" => |world| client_address(world).map(|address| i32::from(address.port()));
    "pg_cancel_backend(int4) bool volatile" => |world, id: i64| signal(world, id, Interruption::Canceled)?;
    "pg_terminate_backend(int4, int8?) bool volatile" => |world, id: i64| signal(world, id, Interruption::Terminated)?;
    "pg_blocking_pids(int4) int4[]" => |world, id: i64| {
        let locks = world.session.engine.warehouse.locks.all().into_iter().filter(|lock| lock.session as i64 == id);
        Value::from_iter(locks.flat_map(|lock| lock.waits_for).unique().map(|session| session as i64))
    };
    "pg_postmaster_start_time|pg_conf_load_time() timestamptz" => |world| world.session.engine.started();
    "txid_current|pg_current_xact_id() int8" => |world| world.version();
    "age(xid) int4" => |world, version: i64| world.version().saturating_sub(version);
    "pg_encoding_to_char|pg_client_encoding|getdatabaseencoding(int4?) name" => |_| "UTF8";
    "pg_char_to_encoding(name) int4" => |_, name: &str| if name.eq_ignore_ascii_case("utf8") { 6 } else { -1 };
    "pg_encoding_max_length(int4) int4" => |_| 4;
    "pg_get_keywords() setof keyword" => |_| {
        let keyword = |word: &str| -> [Value; 5] {
            [word.into(), "R".into(), false.into(), "reserved".into(), "requires AS".into()]
        };
        RESERVED_WORDS.split_whitespace().sorted().map(keyword).map(Value::from_iter).collect::<Value>()
    };

    // The same as relations.
    "pg_show_all_settings() setof pg_settings" => |world| records(world, "pg_settings");
    "pg_lock_status() setof pg_locks" => |world| records(world, "pg_locks");
    "pg_timezone_names() setof pg_timezone_names" => |world| records(world, "pg_timezone_names");
    "pg_timezone_abbrevs() setof pg_timezone_abbrevs" => |world| records(world, "pg_timezone_abbrevs");
    "pg_available_extensions() setof extension" => |_| Value::Null;
    "pg_available_extension_versions() setof pg_available_extension_versions" => |world| {
        records(world, "pg_available_extension_versions")
    };

    // Skep has no standby, no advisory locks and no log file that SQL may read.
    "pg_is_in_recovery|pg_is_wal_replay_paused|pg_jit_available() bool" => |_| false;
    "pg_advisory_unlock_all() text" => |_| "";
    "pg_last_wal_receive_lsn|pg_last_wal_replay_lsn|pg_current_logfile|inet_server_addr(text?) text" => |_| Value::Null;
    "pg_last_xact_replay_timestamp() timestamptz" => |_| Value::Null;
    "inet_server_port() int4" => |_| Value::Null;

    // It keeps none of these counters.
    "pg_stat_get_numscans|pg_stat_get_tuples_returned|pg_stat_get_tuples_fetched(oid) int8" => |_| 0;
    "pg_stat_get_tuples_inserted|pg_stat_get_tuples_updated|pg_stat_get_tuples_deleted(oid) int8" => |_| 0;
    "pg_stat_get_tuples_hot_updated|pg_stat_get_dead_tuples(oid) int8" => |_| 0;
    "pg_stat_get_blocks_fetched|pg_stat_get_blocks_hit(oid) int8" => |_| 0;
    "pg_stat_get_last_vacuum_time|pg_stat_get_last_autovacuum_time(oid) timestamptz" => |_| Value::Null;
    "pg_stat_get_last_analyze_time|pg_stat_get_last_autoanalyze_time(oid) timestamptz" => |_| Value::Null;
}

fn client_address(world: &World) -> Option<std::net::SocketAddr> {
    if let Peer::Network { address, .. } = world.session.activity.peer { Some(address) } else { None }
}

fn records(world: &World, name: &str) -> Option<Value> {
    let relation = system_relation(SYSTEM_SCHEMAS[0], name)?;
    let cells = (relation.read)(world);
    let record = |row| Value::from_iter((0..relation.columns.len()).map(|column| cells.get(world, row, column)));
    Some((0..cells.row_count).map(record).collect())
}

fn signal(world: &World, id: i64, reason: Interruption) -> Result<bool> {
    let Some(other) = i32::try_from(id).ok().and_then(|id| world.session.engine.activity(id)) else {
        return Ok(false);
    };
    if !world.session.rights.controls(&other) {
        return Err(Error::new(
            SqlState::INSUFFICIENT_PRIVILEGE,
            "permission denied: only an administrator may stop another user's session",
        ));
    }
    other.interrupt(reason);
    Ok(true)
}
