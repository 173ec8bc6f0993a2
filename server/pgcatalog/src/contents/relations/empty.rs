//! The relations of `pg_catalog` for what skep does not have or does not count. They have no rows.

use super::declare::empty_relations;

empty_relations! {
    pg_aggregate(2600) {
        aggfnoid: REGPROC; aggkind: CHAR; aggnumdirectargs: INT2; aggtransfn, aggfinalfn, aggcombinefn, aggserialfn,
        aggdeserialfn, aggmtransfn, aggminvtransfn, aggmfinalfn: REGPROC; aggfinalextra, aggmfinalextra: BOOL;
        aggfinalmodify, aggmfinalmodify: CHAR; aggsortop, aggtranstype: OID; aggtransspace: INT4; aggmtranstype: OID;
        aggmtransspace: INT4; agginitval, aggminitval: TEXT;
    }
    pg_amop(2602) {
        oid, amopfamily, amoplefttype, amoprighttype: OID; amopstrategy: INT2; amoppurpose: CHAR; amopopr, amopmethod,
        amopsortfamily: OID;
    }
    pg_amproc(2603) { oid, amprocfamily, amproclefttype, amprocrighttype: OID; amprocnum: INT2; amproc: REGPROC; }
    pg_available_extension_versions {
        name: NAME; version: TEXT; installed, superuser, trusted, relocatable: BOOL; schema: NAME; requires: NAMES;
        comment: TEXT;
    }
    pg_available_extensions { name: NAME; default_version, installed_version, comment: TEXT; }
    pg_backend_memory_contexts {
        name, ident, parent: TEXT; level: INT4; total_bytes, total_nblocks, free_bytes, free_chunks, used_bytes: INT8;
    }
    pg_cast(2605) { oid, castsource, casttarget, castfunc: OID; castcontext, castmethod: CHAR; }
    pg_config { name, setting: TEXT; }
    pg_conversion(2607) {
        oid: OID; conname: NAME; connamespace, conowner: OID; conforencoding, contoencoding: INT4; conproc: REGPROC;
        condefault: BOOL;
    }
    pg_cursors { name, statement: TEXT; is_holdable, is_binary, is_scrollable: BOOL; creation_time: TIMESTAMPTZ; }
    pg_db_role_setting(2964) { setdatabase, setrole: OID; setconfig: TEXTS; }
    pg_default_acl(826) { oid, defaclrole, defaclnamespace: OID; defaclobjtype: CHAR; defaclacl: ACL; }
    pg_enum(3501) { oid, enumtypid: OID; enumsortorder: FLOAT4; enumlabel: NAME; }
    pg_event_trigger(3466) {
        oid: OID; evtname, evtevent: NAME; evtowner, evtfoid: OID; evtenabled: CHAR; evttags: TEXTS;
    }
    pg_extension(3079) {
        oid: OID; extname: NAME; extowner, extnamespace: OID; extrelocatable: BOOL; extversion: TEXT; extconfig: OIDS;
        extcondition: TEXTS;
    }
    pg_file_settings { sourcefile: TEXT; sourceline, seqno: INT4; name, setting: TEXT; applied: BOOL; error: TEXT; }
    pg_foreign_data_wrapper(2328) {
        oid: OID; fdwname: NAME; fdwowner, fdwhandler, fdwvalidator: OID; fdwacl: ACL; fdwoptions: TEXTS;
    }
    pg_foreign_server(1417) {
        oid: OID; srvname: NAME; srvowner, srvfdw: OID; srvtype, srvversion: TEXT; srvacl: ACL; srvoptions: TEXTS;
    }
    pg_foreign_table(3118) { ftrelid, ftserver: OID; ftoptions: TEXTS; }
    pg_hba_file_rules {
        line_number: INT4; type: TEXT; database, user_name: TEXTS; address, netmask, auth_method: TEXT; options: TEXTS;
        error: TEXT;
    }
    pg_ident_file_mappings { line_number: INT4; map_name, sys_name, pg_username, error: TEXT; }
    pg_inherits(2611) { inhrelid, inhparent: OID; inhseqno: INT4; inhdetachpending: BOOL; }
    pg_init_privs(3394) { objoid, classoid: OID; objsubid: INT4; privtype: CHAR; initprivs: ACL; }
    pg_largeobject(2613) { loid: OID; pageno: INT4; data: TEXT; }
    pg_largeobject_metadata(2995) { oid, lomowner: OID; lomacl: ACL; }
    pg_opclass(2616) {
        oid, opcmethod: OID; opcname: NAME; opcnamespace, opcowner, opcfamily, opcintype: OID; opcdefault: BOOL;
        opckeytype: OID;
    }
    pg_operator(2617) {
        oid: OID; oprname: NAME; oprnamespace, oprowner: OID; oprkind: CHAR; oprcanmerge, oprcanhash: BOOL; oprleft,
        oprright, oprresult, oprcom, oprnegate: OID; oprcode, oprrest, oprjoin: REGPROC;
    }
    pg_opfamily(2753) { oid, opfmethod: OID; opfname: NAME; opfnamespace, opfowner: OID; }
    pg_parameter_acl(6243) { oid: OID; parname: TEXT; paracl: ACL; }
    pg_partitioned_table(3350) {
        partrelid: OID; partstrat: CHAR; partnatts: INT2; partdefid: OID; partattrs: INT2VECTOR; partclass,
        partcollation: OIDVECTOR; partexprs: TEXT;
    }
    pg_policies {
        schemaname, tablename, policyname: NAME; permissive: TEXT; roles: NAMES; cmd, qual, with_check: TEXT;
    }
    pg_policy(3256) {
        oid: OID; polname: NAME; polrelid: OID; polcmd: CHAR; polpermissive: BOOL; polroles: OIDS; polqual,
        polwithcheck: TEXT;
    }
    pg_prepared_statements {
        name, statement: TEXT; prepare_time: TIMESTAMPTZ; parameter_types: REGTYPES; from_sql: BOOL; generic_plans,
        custom_plans: INT8;
    }
    pg_prepared_xacts { transaction: XID; gid: TEXT; prepared: TIMESTAMPTZ; owner, database: NAME; }
    pg_publication(6104) {
        oid: OID; pubname: NAME; pubowner: OID; puballtables, pubinsert, pubupdate, pubdelete, pubtruncate,
        pubviaroot: BOOL;
    }
    pg_publication_namespace(6237) { oid, pnpubid, pnnspid: OID; }
    pg_publication_rel(6106) { oid, prpubid, prrelid: OID; prqual: TEXT; prattrs: INT2VECTOR; }
    pg_publication_tables { pubname, schemaname, tablename: NAME; attnames: NAMES; rowfilter: TEXT; }
    pg_range(3541) {
        rngtypid, rngsubtype, rngmultitypid, rngcollation, rngsubopc: OID; rngcanonical, rngsubdiff: REGPROC;
    }
    pg_replication_origin(6000) { roident: OID; roname: TEXT; }
    pg_replication_origin_status { local_id: OID; external_id, remote_lsn, local_lsn: TEXT; }
    pg_replication_slots {
        slot_name, plugin: NAME; slot_type: TEXT; datoid: OID; database: NAME; temporary, active: BOOL;
        active_pid: INT4; xmin, catalog_xmin: XID; restart_lsn, confirmed_flush_lsn, wal_status: TEXT;
        safe_wal_size: INT8; two_phase: BOOL;
    }
    pg_rules { schemaname, tablename, rulename: NAME; definition: TEXT; }
    pg_seclabel(3596) { objoid, classoid: OID; objsubid: INT4; provider, label: TEXT; }
    pg_seclabels {
        objoid, classoid: OID; objsubid: INT4; objtype: TEXT; objnamespace: OID; objname, provider, label: TEXT;
    }
    pg_sequence(2224) {
        seqrelid, seqtypid: OID; seqstart, seqincrement, seqmax, seqmin, seqcache: INT8; seqcycle: BOOL;
    }
    pg_sequences {
        schemaname, sequencename, sequenceowner: NAME; data_type: REGTYPE; start_value, min_value, max_value,
        increment_by: INT8; cycle: BOOL; cache_size, last_value: INT8;
    }
    pg_shdescription(2396) { objoid, classoid: OID; description: TEXT; }
    pg_shmem_allocations { name: TEXT; off, size, allocated_size: INT8; }
    pg_shseclabel(3592) { objoid, classoid: OID; provider, label: TEXT; }
    pg_stat_archiver {
        archived_count: INT8; last_archived_wal: TEXT; last_archived_time: TIMESTAMPTZ; failed_count: INT8;
        last_failed_wal: TEXT; last_failed_time, stats_reset: TIMESTAMPTZ;
    }
    pg_stat_bgwriter {
        checkpoints_timed, checkpoints_req: INT8; checkpoint_write_time, checkpoint_sync_time: FLOAT8;
        buffers_checkpoint, buffers_clean, maxwritten_clean, buffers_backend, buffers_backend_fsync,
        buffers_alloc: INT8; stats_reset: TIMESTAMPTZ;
    }
    pg_stat_database_conflicts {
        datid: OID; datname: NAME; confl_tablespace, confl_lock, confl_snapshot, confl_bufferpin, confl_deadlock: INT8;
    }
    pg_stat_progress_analyze {
        pid: INT4; datid: OID; datname: NAME; relid: OID; phase: TEXT; sample_blks_total, sample_blks_scanned,
        ext_stats_total, ext_stats_computed, child_tables_total, child_tables_done: INT8;
        current_child_table_relid: OID;
    }
    pg_stat_progress_basebackup {
        pid: INT4; phase: TEXT; backup_total, backup_streamed, tablespaces_total, tablespaces_streamed: INT8;
    }
    pg_stat_progress_cluster {
        pid: INT4; datid: OID; datname: NAME; relid: OID; command, phase: TEXT; cluster_index_relid: OID;
        heap_tuples_scanned, heap_tuples_written, heap_blks_total, heap_blks_scanned, index_rebuild_count: INT8;
    }
    pg_stat_progress_copy {
        pid: INT4; datid: OID; datname: NAME; relid: OID; command, type: TEXT; bytes_processed, bytes_total,
        tuples_processed, tuples_excluded: INT8;
    }
    pg_stat_progress_create_index {
        pid: INT4; datid: OID; datname: NAME; relid, index_relid: OID; command, phase: TEXT; lockers_total,
        lockers_done, current_locker_pid, blocks_total, blocks_done, tuples_total, tuples_done, partitions_total,
        partitions_done: INT8;
    }
    pg_stat_progress_vacuum {
        pid: INT4; datid: OID; datname: NAME; relid: OID; phase: TEXT; heap_blks_total, heap_blks_scanned,
        heap_blks_vacuumed, index_vacuum_count, max_dead_tuples, num_dead_tuples: INT8;
    }
    pg_stat_recovery_prefetch {
        stats_reset: TIMESTAMPTZ; prefetch, hit, skip_init, skip_new, skip_fpw, skip_rep: INT8; wal_distance,
        block_distance, io_depth: INT4;
    }
    pg_stat_replication {
        pid: INT4; usesysid: OID; usename: NAME; application_name, client_addr, client_hostname: TEXT;
        client_port: INT4; backend_start: TIMESTAMPTZ; backend_xmin: XID; state, sent_lsn, write_lsn, flush_lsn,
        replay_lsn: TEXT; write_lag, flush_lag, replay_lag: INTERVAL; sync_priority: INT4; sync_state: TEXT;
        reply_time: TIMESTAMPTZ;
    }
    pg_stat_replication_slots {
        slot_name: TEXT; spill_txns, spill_count, spill_bytes, stream_txns, stream_count, stream_bytes, total_txns,
        total_bytes: INT8; stats_reset: TIMESTAMPTZ;
    }
    pg_stat_slru {
        name: TEXT; blks_zeroed, blks_hit, blks_read, blks_written, blks_exists, flushes, truncates: INT8;
        stats_reset: TIMESTAMPTZ;
    }
    pg_stat_subscription {
        subid: OID; subname: NAME; pid: INT4; relid: OID; received_lsn: TEXT; last_msg_send_time,
        last_msg_receipt_time: TIMESTAMPTZ; latest_end_lsn: TEXT; latest_end_time: TIMESTAMPTZ;
    }
    pg_stat_subscription_stats {
        subid: OID; subname: NAME; apply_error_count, sync_error_count: INT8; stats_reset: TIMESTAMPTZ;
    }
    pg_stat_sys_indexes {
        relid, indexrelid: OID; schemaname, relname, indexrelname: NAME; idx_scan, idx_tup_read, idx_tup_fetch: INT8;
    }
    pg_stat_sys_tables {
        relid: OID; schemaname, relname: NAME; seq_scan, seq_tup_read, idx_scan, idx_tup_fetch, n_tup_ins, n_tup_upd,
        n_tup_del, n_tup_hot_upd, n_live_tup, n_dead_tup, n_mod_since_analyze, n_ins_since_vacuum: INT8; last_vacuum,
        last_autovacuum, last_analyze, last_autoanalyze: TIMESTAMPTZ; vacuum_count, autovacuum_count, analyze_count,
        autoanalyze_count: INT8;
    }
    pg_stat_user_functions, pg_stat_xact_user_functions {
        funcid: OID; schemaname, funcname: NAME; calls: INT8; total_time, self_time: FLOAT8;
    }
    pg_stat_wal {
        wal_records, wal_fpi: INT8; wal_bytes: NUMERIC; wal_buffers_full, wal_write, wal_sync: INT8; wal_write_time,
        wal_sync_time: FLOAT8; stats_reset: TIMESTAMPTZ;
    }
    pg_stat_wal_receiver {
        pid: INT4; status, receive_start_lsn: TEXT; receive_start_tli: INT4; written_lsn, flushed_lsn: TEXT;
        received_tli: INT4; last_msg_send_time, last_msg_receipt_time: TIMESTAMPTZ; latest_end_lsn: TEXT;
        latest_end_time: TIMESTAMPTZ; slot_name, sender_host: TEXT; sender_port: INT4; conninfo: TEXT;
    }
    pg_stat_xact_all_tables, pg_stat_xact_sys_tables, pg_stat_xact_user_tables {
        relid: OID; schemaname, relname: NAME; seq_scan, seq_tup_read, idx_scan, idx_tup_fetch, n_tup_ins, n_tup_upd,
        n_tup_del, n_tup_hot_upd: INT8;
    }
    pg_statio_all_sequences, pg_statio_sys_sequences, pg_statio_user_sequences {
        relid: OID; schemaname, relname: NAME; blks_read, blks_hit: INT8;
    }
    pg_statio_sys_indexes {
        relid, indexrelid: OID; schemaname, relname, indexrelname: NAME; idx_blks_read, idx_blks_hit: INT8;
    }
    pg_statio_sys_tables {
        relid: OID; schemaname, relname: NAME; heap_blks_read, heap_blks_hit, idx_blks_read, idx_blks_hit,
        toast_blks_read, toast_blks_hit, tidx_blks_read, tidx_blks_hit: INT8;
    }
    pg_statistic(2619) {
        starelid: OID; staattnum: INT2; stainherit: BOOL; stanullfrac: FLOAT4; stawidth: INT4; stadistinct: FLOAT4;
        stakind1, stakind2, stakind3, stakind4, stakind5: INT2; staop1, staop2, staop3, staop4, staop5, stacoll1,
        stacoll2, stacoll3, stacoll4, stacoll5: OID; stanumbers1, stanumbers2, stanumbers3, stanumbers4,
        stanumbers5: FLOAT4S; stavalues1, stavalues2, stavalues3, stavalues4, stavalues5: TEXTS;
    }
    pg_statistic_ext(3381) {
        oid, stxrelid: OID; stxname: NAME; stxnamespace, stxowner: OID; stxstattarget: INT4; stxkeys: INT2VECTOR;
        stxkind: CHARS; stxexprs: TEXT;
    }
    pg_statistic_ext_data(3429) {
        stxoid: OID; stxdinherit: BOOL; stxdndistinct, stxddependencies, stxdmcv: TEXT; stxdexpr: TEXTS;
    }
    pg_stats {
        schemaname, tablename, attname: NAME; inherited: BOOL; null_frac: FLOAT4; avg_width: INT4; n_distinct: FLOAT4;
        most_common_vals: TEXTS; most_common_freqs: FLOAT4S; histogram_bounds: TEXTS; correlation: FLOAT4;
        most_common_elems: TEXTS; most_common_elem_freqs, elem_count_histogram: FLOAT4S;
    }
    pg_stats_ext {
        schemaname, tablename, statistics_schemaname, statistics_name, statistics_owner: NAME; attnames: NAMES;
        exprs: TEXTS; kinds: CHARS; inherited: BOOL; n_distinct, dependencies: TEXT; most_common_vals: TEXTS;
        most_common_val_nulls: BOOLS; most_common_freqs, most_common_base_freqs: FLOAT8S;
    }
    pg_stats_ext_exprs {
        schemaname, tablename, statistics_schemaname, statistics_name, statistics_owner: NAME; expr: TEXT;
        inherited: BOOL; null_frac: FLOAT4; avg_width: INT4; n_distinct: FLOAT4; most_common_vals: TEXTS;
        most_common_freqs: FLOAT4S; histogram_bounds: TEXTS; correlation: FLOAT4; most_common_elems: TEXTS;
        most_common_elem_freqs, elem_count_histogram: FLOAT4S;
    }
    pg_subscription(6100) {
        oid, subdbid: OID; subskiplsn: TEXT; subname: NAME; subowner: OID; subenabled, subbinary, substream: BOOL;
        subtwophasestate: CHAR; subdisableonerr: BOOL; subconninfo: TEXT; subslotname: NAME; subsynccommit: TEXT;
        subpublications: TEXTS;
    }
    pg_subscription_rel(6102) { srsubid, srrelid: OID; srsubstate: CHAR; srsublsn: TEXT; }
    pg_transform(3576) { oid, trftype, trflang: OID; trffromsql, trftosql: REGPROC; }
    pg_trigger(2620) {
        oid, tgrelid, tgparentid: OID; tgname: NAME; tgfoid: OID; tgtype: INT2; tgenabled: CHAR; tgisinternal: BOOL;
        tgconstrrelid, tgconstrindid, tgconstraint: OID; tgdeferrable, tginitdeferred: BOOL; tgnargs: INT2;
        tgattr: INT2VECTOR; tgargs, tgqual: TEXT; tgoldtable, tgnewtable: NAME;
    }
    pg_ts_config(3602) { oid: OID; cfgname: NAME; cfgnamespace, cfgowner, cfgparser: OID; }
    pg_ts_config_map(3603) { mapcfg: OID; maptokentype, mapseqno: INT4; mapdict: OID; }
    pg_ts_dict(3600) { oid: OID; dictname: NAME; dictnamespace, dictowner, dicttemplate: OID; dictinitoption: TEXT; }
    pg_ts_parser(3601) {
        oid: OID; prsname: NAME; prsnamespace: OID; prsstart, prstoken, prsend, prsheadline, prslextype: REGPROC;
    }
    pg_ts_template(3764) { oid: OID; tmplname: NAME; tmplnamespace: OID; tmplinit, tmpllexize: REGPROC; }
    pg_user_mapping(1418) { oid, umuser, umserver: OID; umoptions: TEXTS; }
    pg_user_mappings { umid, srvid: OID; srvname: NAME; umuser: OID; usename: NAME; umoptions: TEXTS; }
}
