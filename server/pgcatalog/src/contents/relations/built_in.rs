//! What every warehouse has: its one database, and the types, functions and time zones.

use itertools::Itertools;
use skep_catalog::DEFAULT_DATABASE;
use skep_functions::FunctionKind;
use skep_values::TimeZone;
use skep_values::calendar::{DAY, SECOND};
use skep_values::postgres::Interval;

use super::declare::relations;
use crate::contents::functions::{ARRAY_SUBSCRIPT, procedures, type_function};
use crate::contents::{World, oids, ty};
use crate::types::{Base, PgType};
use crate::value::Value;

const UTF8: i64 = 6;
pub const COLLATIONS: [(i64, &str); 3] = [(oids::DEFAULT_COLLATION, "default"), (950, "C"), (951, "POSIX")];

relations! { world;
    pg_database(1262) from [DEFAULT_DATABASE] => |name| {
        oid: OID = oids::DATABASE;
        datname: NAME = *name;
        datdba: OID = world.system_owner();
        encoding: INT4 = UTF8;
        datlocprovider: CHAR = "c";
        datistemplate: BOOL = false;
        datallowconn: BOOL = true;
        datconnlimit: INT4 = -1;
        datfrozenxid, datminmxid: XID = 0;
        dattablespace: OID = oids::DEFAULT_TABLESPACE;
        datcollate, datctype: TEXT = "C";
        daticulocale, datcollversion: TEXT;
        datacl: ACL;
    }

    pg_tablespace(1213) from ["pg_default"] => |name| {
        oid: OID = oids::DEFAULT_TABLESPACE;
        spcname: NAME = *name;
        spcowner: OID = world.system_owner();
        spcacl: ACL;
        spcoptions: TEXTS;
    }

    pg_am(2601) from [(oids::HEAP, "heap", "t"), (oids::BTREE, "btree", "i")] => |(oid, name, kind)| {
        oid: OID = *oid;
        amname: NAME = *name;
        amhandler: REGPROC = no_function();
        amtype: CHAR = *kind;
    }

    pg_collation(3456) from COLLATIONS => |(oid, name)| {
        oid: OID = *oid;
        collname: NAME = *name;
        collnamespace: OID = oids::PG_CATALOG;
        collowner: OID = world.system_owner();
        collprovider: CHAR = if *oid == oids::DEFAULT_COLLATION { "d" } else { "c" };
        collisdeterministic: BOOL = true;
        collencoding: INT4 = -1;
        collcollate, collctype: TEXT = (*oid != oids::DEFAULT_COLLATION).then_some(*name);
        colliculocale, collversion: TEXT;
    }

    pg_language(2612) from ["internal"] => |name| {
        oid: OID = oids::INTERNAL_LANGUAGE;
        lanname: NAME = *name;
        lanowner: OID = world.system_owner();
        lanispl, lanpltrusted: BOOL = false;
        lanplcallfoid, laninline, lanvalidator: OID = 0;
        lanacl: ACL;
    }

    pg_type(1247) from PgType::all() => |&ty| {
        oid: OID = ty.oid();
        typname: NAME = ty::short_name(ty);
        typnamespace: OID = oids::PG_CATALOG;
        typowner: OID = world.system_owner();
        typlen: INT2 = ty.length();
        typbyval: BOOL = ty::is_by_value(ty);
        typtype: CHAR = if ["P", "X"].contains(&ty.base.facts().category) { "p" } else { "b" };
        typcategory: CHAR = if ty.is_array { "A" } else { ty.base.facts().category };
        typispreferred: BOOL = [ty::BOOL, ty::TEXT, ty::OID, ty::FLOAT8, ty::TIMESTAMPTZ, ty::INTERVAL].contains(&ty);
        typisdefined: BOOL = true;
        typdelim: CHAR = ",";
        typrelid: OID = 0;
        typsubscript: REGPROC = if ty.is_array { function(ARRAY_SUBSCRIPT.into()) } else { no_function() };
        typelem: OID = if ty.element() == ty { 0 } else { ty.element().oid() };
        typarray: OID = if ty.is_array { 0 } else { ty.base.array().oid() };
        typinput: REGPROC = function(type_function(ty, "in"));
        typoutput: REGPROC = function(type_function(ty, "out"));
        typreceive: REGPROC = function(type_function(ty, "recv"));
        typsend: REGPROC = function(type_function(ty, "send"));
        typmodin, typmodout, typanalyze: REGPROC = no_function();
        typalign: CHAR = ty::alignment(ty);
        typstorage: CHAR = ty::storage(ty);
        typnotnull: BOOL = false;
        typbasetype: OID = 0;
        typtypmod: INT4 = -1;
        typndims: INT4 = 0;
        typcollation: OID = ty::collation(ty);
        typdefaultbin, typdefault: TEXT;
        typacl: ACL;
    }

    // Most functions take values of many types, so none has types for its arguments or its result.
    pg_proc(1255) from procedures() => |(oid, procedure)| {
        oid: OID = **oid;
        proname: NAME = &procedure.name;
        pronamespace: OID = oids::PG_CATALOG;
        proowner: OID = world.system_owner();
        prolang: OID = oids::INTERNAL_LANGUAGE;
        procost: FLOAT4 = Value::Float(1.0);
        prorows: FLOAT4 = Value::Float(0.0);
        provariadic: OID = 0;
        prosupport: REGPROC = no_function();
        prokind: CHAR = match procedure.kind {
            FunctionKind::Aggregate => "a",
            FunctionKind::Window => "w",
            FunctionKind::Scalar | FunctionKind::Table => "f",
        };
        prosecdef, proleakproof, proisstrict: BOOL = false;
        proretset: BOOL = procedure.kind == FunctionKind::Table;
        provolatile, proparallel: CHAR = "s";
        pronargs, pronargdefaults: INT2 = 0;
        prorettype: OID = Base::Unknown.facts().oid;
        proargtypes: OIDVECTOR = Value::vector([]);
        proallargtypes: OIDS;
        proargmodes: CHARS;
        proargnames: TEXTS;
        proargdefaults: TEXT;
        protrftypes: OIDS;
        prosrc: TEXT = &procedure.name;
        probin, prosqlbody: TEXT;
        proconfig: TEXTS;
        proacl: ACL;
    }

    pg_timezone_names from zones(world) => |zone| {
        name: TEXT = zone.name;
        abbrev: TEXT = &zone.abbreviation;
        utc_offset: INTERVAL = Value::Interval(zone.offset);
        is_dst: BOOL = zone.is_in_summer_time;
    }

    pg_timezone_abbrevs from abbreviated_zones(world) => |zone| {
        abbrev: TEXT = &zone.abbreviation;
        utc_offset: INTERVAL = Value::Interval(zone.offset);
        is_dst: BOOL = zone.is_in_summer_time;
    }
}

fn function(name: String) -> Value {
    Value::reference(oids::of_function(&name), &name)
}

fn no_function() -> Value {
    Value::reference(0, "-")
}

/// A time zone as it is now.
struct Zone {
    name: &'static str,
    abbreviation: String,
    offset: Interval,
    is_in_summer_time: bool,
}

fn zones(world: &World) -> impl Iterator<Item = Zone> {
    let now = world.session.context.clock.now();
    TimeZone::regions().filter_map(move |name| {
        let zone = TimeZone::parse(name)?;
        let [offset, later @ ..] = [0, 120, 240].map(|days| i128::from(zone.offset_at(now + days * DAY)) * SECOND);
        let is_in_summer_time = later.iter().any(|other| *other < offset);
        let offset = Interval::of_nanos(offset).ok()?;
        Some(Zone { name, abbreviation: zone.abbreviation_at(now), offset, is_in_summer_time })
    })
}

fn abbreviated_zones(world: &World) -> impl Iterator<Item = Zone> {
    let lettered = zones(world).filter(|zone| zone.abbreviation.starts_with(char::is_alphabetic));
    lettered.unique_by(|zone| zone.abbreviation.clone())
}
