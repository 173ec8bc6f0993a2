//! The types of the system catalog's columns, and the names of types.

use itertools::Itertools;

use crate::types::{Base, PgType};

macro_rules! column_types {
    ($($name:ident $($array:ident)?: $base:ident;)*) => {$(
        pub const $name: PgType = PgType { base: Base::$base, is_array: false };
        $(pub const $array: PgType = PgType { base: Base::$base, is_array: true };)?
    )*};
}

column_types! {
    BOOL BOOLS: Bool;
    CHAR CHARS: Char;
    FLOAT4 FLOAT4S: Float4;
    FLOAT8 FLOAT8S: Float8;
    INT2 INT2S: Int2;
    INT2VECTOR: Int2Vector;
    INT4: Int4;
    INT8: Int8;
    INTERVAL: Interval;
    NAME NAMES: Name;
    NUMERIC: Numeric;
    OID OIDS: Oid;
    OIDVECTOR: OidVector;
    REGCLASS: RegClass;
    REGPROC: RegProc;
    REGTYPE REGTYPES: RegType;
    TEXT TEXTS: Text;
    TIMESTAMPTZ: TimestampTz;
    VARCHAR: Varchar;
    XID: Xid;
}

/// An access list, whose items read `grantee=privileges/grantor`.
pub const ACL: PgType = TEXTS;

/// The types that no value has. Tools name them to tell kinds of function apart.
const PSEUDO_TYPES: [(i64, &str); 12] = [
    (269, "table_am_handler"),
    (325, "index_am_handler"),
    (2275, "cstring"),
    (2277, "anyarray"),
    (2278, "void"),
    (2279, "trigger"),
    (2280, "language_handler"),
    (2281, "internal"),
    (2283, "anyelement"),
    (3115, "fdw_handler"),
    (3310, "tsm_handler"),
    (3838, "event_trigger"),
];

/// Reads a name such as `pg_catalog.int2[]` or `character varying(10)`.
pub fn named(name: &str) -> Option<PgType> {
    let name = name
        .to_lowercase()
        .replace("\"pg_catalog\".", "")
        .replace("pg_catalog.", "")
        .replace("information_schema.", "");
    let (name, is_array) = name.split_once('[').map_or((&*name, false), |(element, _)| (element, true));
    let name = name.split(['(', ')']).step_by(2).join("");
    let base = match name.trim() {
        "int" | "cardinal_number" => Base::Int4,
        "float" => Base::Float8,
        "decimal" => Base::Numeric,
        "char" => Base::Bpchar,
        "sql_identifier" => Base::Name,
        "character_data" | "yes_or_no" => Base::Varchar,
        "aclitem" | "pg_node_tree" | "pg_lsn" | "inet" | "cstring" => Base::Text,
        "regprocedure" | "regoper" | "regoperator" | "regconfig" => Base::RegProc,
        name if let Some(element) = name.trim_matches('"').strip_prefix('_') => {
            return Some(named(element)?.base.array());
        }
        name => *Base::ALL
            .iter()
            .find(|base| base.facts().sql_name == name || base.facts().name == name.trim_matches('"'))?,
    };
    Some(PgType { base, is_array })
}

/// As `format_type` gives it.
pub fn name_of(oid: i64, modifier: i64) -> Option<String> {
    let pseudo = || PSEUDO_TYPES.iter().find(|(known, _)| *known == oid).map(|(_, name)| name.to_string());
    Modified::with_oid(oid, modifier).map(Modified::name).or_else(pseudo)
}

pub fn oid_named(name: &str) -> Option<i64> {
    let pseudo = PSEUDO_TYPES.iter().find(|(_, known)| *known == name.trim_start_matches("pg_catalog."));
    pseudo.map(|(oid, _)| *oid).or_else(|| Some(named(name)?.oid().into()))
}

/// Its name in `pg_type`.
pub fn short_name(ty: PgType) -> String {
    format!("{}{}", if ty.is_array { "_" } else { "" }, ty.base.facts().name)
}

pub fn collation(ty: PgType) -> i64 {
    if ty.base.facts().category == "S" { super::oids::DEFAULT_COLLATION } else { 0 }
}

/// `pg_dump` writes a column's storage if it is not its type's.
pub fn storage(ty: PgType) -> &'static str {
    match ty.length() {
        -1 if ty == NUMERIC => "m",
        -1 => "x",
        _ => "p",
    }
}

pub fn alignment(ty: PgType) -> &'static str {
    match ty.length() {
        1 | 64 => "c",
        2 => "s",
        8 | 16 => "d",
        _ => "i",
    }
}

pub fn is_by_value(ty: PgType) -> bool {
    (1..=8).contains(&ty.length())
}

/// A type with the length or precision that `atttypmod` holds, or -1.
#[derive(Clone, Copy)]
pub struct Modified {
    pub ty: PgType,
    pub modifier: i64,
}

impl Modified {
    pub fn with_oid(oid: i64, modifier: i64) -> Option<Self> {
        Some(Self { ty: PgType::with_oid(oid.try_into().ok()?)?, modifier })
    }

    fn scalar(self) -> Option<Base> {
        (!self.ty.is_array).then_some(self.ty.base)
    }

    fn size(self) -> Option<i64> {
        self.modifier.checked_sub(4).filter(|size| *size >= 0)
    }

    fn name(self) -> String {
        let size = match (self.ty.base, self.size()) {
            (Base::Numeric, Some(shape)) => format!("({},{})", shape >> 16, shape & 0xffff),
            (Base::Varchar | Base::Bpchar, Some(length)) => format!("({length})"),
            _ => String::new(),
        };
        format!("{}{size}{}", self.ty.base.facts().sql_name, if self.ty.is_array { "[]" } else { "" })
    }

    pub fn character_length(self) -> Option<i64> {
        self.size().filter(|_| matches!(self.scalar(), Some(Base::Varchar | Base::Bpchar)))
    }

    pub fn octet_length(self) -> Option<i64> {
        let is_text = matches!(self.scalar(), Some(Base::Text | Base::Varchar | Base::Bpchar));
        is_text.then(|| self.character_length().map_or(1 << 30, |characters| characters.saturating_mul(4)))
    }

    pub fn numeric_precision(self) -> Option<i64> {
        match self.scalar()? {
            Base::Int2 | Base::Int4 | Base::Int8 => Some(i64::from(self.ty.length()) * 8),
            Base::Float4 => Some(f32::MANTISSA_DIGITS.into()),
            Base::Float8 => Some(f64::MANTISSA_DIGITS.into()),
            Base::Numeric => Some(self.size()? >> 16 & 0xffff),
            _ => None,
        }
    }

    pub fn numeric_radix(self) -> Option<i64> {
        if self.ty == NUMERIC { Some(10) } else { self.numeric_precision().and(Some(2)) }
    }

    pub fn numeric_scale(self) -> Option<i64> {
        match self.scalar()? {
            Base::Int2 | Base::Int4 | Base::Int8 => Some(0),
            Base::Numeric => Some(self.size()? & 0xffff),
            _ => None,
        }
    }

    pub fn datetime_precision(self) -> Option<i64> {
        match self.scalar()? {
            Base::Date => Some(0),
            base => ["D", "T"].contains(&base.facts().category).then_some(6),
        }
    }
}

impl From<PgType> for Modified {
    fn from(ty: PgType) -> Self {
        Self { ty, modifier: -1 }
    }
}
