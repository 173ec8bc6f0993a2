//! Schemas, tables, views, columns and keys.

use std::sync::Arc;

use super::declare::relations;
use crate::contents::access::stored_acl;
use crate::contents::definitions::written_expression;
use crate::contents::key::Key;
use crate::contents::{World, oids, ty};
use crate::types::table_oid;
use crate::value::Value;

relations! { world;
    pg_namespace(2615) from world.schemas() => |name| {
        oid: OID = oids::of_schema(name);
        nspname: NAME = name;
        nspowner: OID = oids::of_role(world.schema_owner(name));
        nspacl: ACL = stored_acl(world.acl_of_schema(name));
    }

    pg_class(1259) from world.classes() => |class| {
        oid: OID = class.oid();
        relname: NAME = class.name();
        relnamespace: OID = oids::of_schema(class.schema());
        reltype, reloftype: OID = 0;
        relowner: OID = oids::of_role(class.owner(world));
        relam: OID = class.access_method();
        relfilenode, reltablespace: OID = 0;
        // Some readers would scan a table that has pages by ranges of ctid.
        relpages: INT4 = 0;
        reltuples: FLOAT4 = Value::Float(world.rows_of(class).unwrap_or(-1) as f64);
        relallvisible: INT4 = 0;
        reltoastrelid: OID = 0;
        relhasindex: BOOL = class.count_keys("pu") > 0;
        relisshared: BOOL = false;
        relpersistence: CHAR = if class.is_temporary() { "t" } else { "p" };
        relkind: CHAR = class.kind();
        relnatts: INT2 = class.width();
        relchecks: INT2 = class.count_keys("c");
        relhasrules: BOOL = class.has_query();
        // psql and pg_dump look for foreign keys only on a table that has triggers.
        relhastriggers: BOOL = class.count_keys("puf") > 0;
        relhassubclass, relrowsecurity, relforcerowsecurity: BOOL = false;
        relispopulated: BOOL = true;
        relreplident: CHAR = if "rm".contains(class.kind()) { "d" } else { "n" };
        relispartition: BOOL = false;
        relrewrite: OID = 0;
        relfrozenxid, relminmxid: XID = 0;
        relacl: ACL = stored_acl(world.acl_of(class));
        reloptions: TEXTS;
        relpartbound: TEXT;
        // PostgreSQL 12 dropped it, but older ODBC drivers still ask.
        relhasoids: BOOL = false;
    }

    pg_attribute(1249) from world.attributes_of("rvmi") => |attribute| {
        attrelid: OID = attribute.class.oid();
        attname: NAME = attribute.name();
        atttypid: OID = attribute.ty(world).ty.oid();
        attstattarget: INT4 = -1;
        attlen: INT2 = attribute.ty(world).ty.length();
        attnum: INT2 = attribute.number;
        attndims: INT4 = i64::from(attribute.ty(world).ty.is_array);
        attcacheoff: INT4 = -1;
        atttypmod: INT4 = attribute.ty(world).modifier;
        attbyval: BOOL = ty::is_by_value(attribute.ty(world).ty);
        attalign: CHAR = ty::alignment(attribute.ty(world).ty);
        attstorage: CHAR = ty::storage(attribute.ty(world).ty);
        attcompression: CHAR = "";
        attnotnull: BOOL = attribute.is_required();
        atthasdef: BOOL = attribute.default_oid().is_some();
        atthasmissing: BOOL = false;
        attidentity, attgenerated: CHAR = "";
        attisdropped: BOOL = false;
        attislocal: BOOL = true;
        attinhcount: INT4 = 0;
        attcollation: OID = ty::collation(attribute.ty(world).ty);
        attacl: ACL;
        attoptions, attfdwoptions, attmissingval: TEXTS;
    }

    pg_attrdef(2604) from world.attributes_with_defaults() => |attribute| {
        oid: OID = attribute.default_oid();
        adrelid: OID = attribute.class.oid();
        adnum: INT2 = attribute.number;
        adbin: TEXT = attribute.written_default();
    }

    pg_constraint(2606) from world.keys_of("pufc") => |key| {
        oid: OID = key.oid();
        conname: NAME = key.name();
        connamespace: OID = oids::of_schema(&key.table.database);
        contype: CHAR = key.kind;
        condeferrable, condeferred: BOOL = false;
        convalidated: BOOL = key.is_valid();
        conrelid: OID = table_oid(key.table.id);
        contypid: OID = 0;
        conindid: OID = index_behind(key, world).map_or(0, |index| index.oid());
        conparentid: OID = 0;
        confrelid: OID = key.parent(world).map_or(0, |parent| table_oid(parent.table.id));
        confupdtype, confdeltype: CHAR = if key.kind == "f" { "a" } else { " " };
        confmatchtype: CHAR = if key.kind == "f" { "s" } else { " " };
        conislocal: BOOL = true;
        coninhcount: INT4 = 0;
        connoinherit: BOOL = key.kind != "c";
        conkey: INT2S = Value::from_iter(key.column_numbers());
        confkey: INT2S = key.parent(world).map(|parent| Value::from_iter(parent.column_numbers));
        conpfeqop, conppeqop, conffeqop: OIDS;
        confdelsetcols: INT2S;
        conexclop: OIDS;
        conbin: TEXT = written_expression(key.constraint());
    }

    pg_index(2610) from world.indexes() => |key| {
        indexrelid: OID = key.oid();
        indrelid: OID = table_oid(key.table.id);
        indnatts, indnkeyatts: INT2 = key.column_numbers().len();
        indisunique: BOOL = true;
        indnullsnotdistinct: BOOL = false;
        indisprimary: BOOL = key.kind == "p";
        indisexclusion: BOOL = false;
        indimmediate: BOOL = true;
        indisclustered: BOOL = false;
        indisvalid: BOOL = true;
        indcheckxmin: BOOL = false;
        indisready, indislive: BOOL = true;
        indisreplident: BOOL = false;
        indkey: INT2VECTOR = Value::vector(key.column_numbers());
        indcollation, indclass: OIDVECTOR = Value::vector(key.column_numbers().iter().map(|_| 0));
        indoption: INT2VECTOR = Value::vector(key.column_numbers().iter().map(|_| 0));
        indexprs, indpred: TEXT;
    }

    pg_rewrite(2618) from world.tables().values().filter(|table| table.query().is_some()).map(Arc::clone) => |view| {
        oid: OID = oids::of_rule(view);
        rulename: NAME = "_RETURN";
        ev_class: OID = table_oid(view.id);
        ev_type: CHAR = "1";
        ev_enabled: CHAR = "O";
        is_instead: BOOL = true;
        ev_qual: TEXT = "<>";
        ev_action: TEXT = view.query().map(|query| &query.text);
    }

    pg_tables from world.classes_of("r") => |class| {
        schemaname: NAME = class.schema();
        tablename: NAME = class.name();
        tableowner: NAME = class.owner(world);
        tablespace: NAME;
        hasindexes: BOOL = class.count_keys("pu") > 0;
        hasrules, hastriggers, rowsecurity: BOOL = false;
    }

    pg_views from world.classes_of("v") => |class| {
        schemaname: NAME = class.schema();
        viewname: NAME = class.name();
        viewowner: NAME = class.owner(world);
        definition: TEXT = class.table().and_then(|view| world.query_of(view));
    }

    pg_matviews from world.classes_of("m") => |class| {
        schemaname: NAME = class.schema();
        matviewname: NAME = class.name();
        matviewowner: NAME = class.owner(world);
        tablespace: NAME;
        hasindexes: BOOL = class.count_keys("pu") > 0;
        ispopulated: BOOL = true;
        definition: TEXT = class.table().and_then(|view| world.query_of(view));
    }

    pg_indexes from world.indexes() => |key| {
        schemaname: NAME = &key.table.database;
        tablename: NAME = &key.table.name;
        indexname: NAME = key.name();
        tablespace: NAME;
        indexdef: TEXT = key.index_definition();
    }
}

fn index_behind(key: &Key, world: &World) -> Option<Key> {
    if key.has_index() { Some(key.clone()) } else { key.parent(world)?.key }
}
