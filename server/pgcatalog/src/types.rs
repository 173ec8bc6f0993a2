//! PostgreSQL's types, and which of them stands for each of Hive's.

use skep_catalog::TableId;
use skep_common::{Dialect, HiveType, ObjectKind, TextKind, VectorElement};
use skep_engine::{Column, Subject};
use skep_session::Preferences;
use skep_syntax::Quoting;

/// What `pg_type` says of a type.
pub struct TypeFacts {
    pub oid: u32,
    pub array_oid: u32,
    pub name: &'static str,
    /// The name that `format_type` gives.
    pub sql_name: &'static str,
    /// In bytes, or -1 if it varies.
    pub length: i16,
    pub category: &'static str,
    /// What the names of its input and output functions begin with.
    pub function_prefix: &'static str,
}

macro_rules! base_types {
    ($($variant:ident: $oid:literal, $array:literal, $name:literal, $sql:literal, $length:literal, $category:literal, $prefix:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Base {
            $($variant),*
        }

        impl Base {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn facts(self) -> &'static TypeFacts {
                match self {
                    $(Self::$variant => &TypeFacts {
                        oid: $oid,
                        array_oid: $array,
                        name: $name,
                        sql_name: $sql,
                        length: $length,
                        category: $category,
                        function_prefix: $prefix,
                    }),*
                }
            }
        }
    };
}

base_types! {
    Bool: 16, 1000, "bool", "boolean", 1, "B", "bool";
    Bytea: 17, 1001, "bytea", "bytea", -1, "U", "bytea";
    Char: 18, 1002, "char", "\"char\"", 1, "Z", "char";
    Name: 19, 1003, "name", "name", 64, "S", "name";
    Int8: 20, 1016, "int8", "bigint", 8, "N", "int8";
    Int2: 21, 1005, "int2", "smallint", 2, "N", "int2";
    Int2Vector: 22, 1006, "int2vector", "int2vector", -1, "A", "int2vector";
    Int4: 23, 1007, "int4", "integer", 4, "N", "int4";
    RegProc: 24, 1008, "regproc", "regproc", 4, "N", "regproc";
    Text: 25, 1009, "text", "text", -1, "S", "text";
    Oid: 26, 1028, "oid", "oid", 4, "N", "oid";
    Xid: 28, 1011, "xid", "xid", 4, "U", "xid";
    OidVector: 30, 1013, "oidvector", "oidvector", -1, "A", "oidvector";
    Json: 114, 199, "json", "json", -1, "U", "json_";
    Float4: 700, 1021, "float4", "real", 4, "N", "float4";
    Float8: 701, 1022, "float8", "double precision", 8, "N", "float8";
    Unknown: 705, 0, "unknown", "unknown", -2, "X", "unknown";
    Bpchar: 1042, 1014, "bpchar", "character", -1, "S", "bpchar";
    Varchar: 1043, 1015, "varchar", "character varying", -1, "S", "varchar";
    Date: 1082, 1182, "date", "date", 4, "D", "date_";
    Time: 1083, 1183, "time", "time without time zone", 8, "D", "time_";
    Timestamp: 1114, 1115, "timestamp", "timestamp without time zone", 8, "D", "timestamp_";
    TimestampTz: 1184, 1185, "timestamptz", "timestamp with time zone", 8, "D", "timestamptz_";
    Interval: 1186, 1187, "interval", "interval", 16, "T", "interval_";
    Numeric: 1700, 1231, "numeric", "numeric", -1, "N", "numeric_";
    RegClass: 2205, 2210, "regclass", "regclass", 4, "N", "regclass";
    RegType: 2206, 2211, "regtype", "regtype", 4, "N", "regtype";
    Record: 2249, 2287, "record", "record", -1, "P", "record_";
    Uuid: 2950, 2951, "uuid", "uuid", 16, "U", "uuid_";
    Jsonb: 3802, 3807, "jsonb", "jsonb", -1, "U", "jsonb_";
    RegNamespace: 4089, 4090, "regnamespace", "regnamespace", 4, "N", "regnamespace";
    RegRole: 4096, 4097, "regrole", "regrole", 4, "N", "regrole";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PgType {
    pub base: Base,
    pub is_array: bool,
}

impl From<Base> for PgType {
    fn from(base: Base) -> Self {
        Self { base, is_array: false }
    }
}

impl Base {
    pub fn array(self) -> PgType {
        PgType { base: self, is_array: true }
    }

    /// The Hive type that holds its values.
    pub fn hive_type(self) -> HiveType {
        match self {
            Self::Bool => HiveType::Boolean,
            Self::Bytea => HiveType::Binary,
            Self::Int2 => HiveType::SmallInt,
            Self::Int4 => HiveType::Int,
            Self::Int8 => HiveType::BigInt,
            Self::Oid | Self::Xid => HiveType::Oid,
            Self::RegClass => HiveType::Reference(ObjectKind::Class),
            Self::RegType => HiveType::Reference(ObjectKind::Type),
            Self::RegProc => HiveType::Reference(ObjectKind::Procedure),
            Self::RegNamespace => HiveType::Reference(ObjectKind::Namespace),
            Self::RegRole => HiveType::Reference(ObjectKind::Role),
            Self::Name => HiveType::Checked(TextKind::Name),
            Self::Char => HiveType::Checked(TextKind::Letter),
            Self::Int2Vector => HiveType::Checked(TextKind::Vector(VectorElement::SmallInt)),
            Self::OidVector => HiveType::Checked(TextKind::Vector(VectorElement::Oid)),
            Self::Float4 => HiveType::Float,
            Self::Float8 => HiveType::Double,
            Self::Numeric => HiveType::decimal(38, 10),
            Self::Date => HiveType::Date,
            Self::Timestamp => HiveType::Timestamp,
            Self::TimestampTz => HiveType::TimestampLocalTz,
            Self::Interval => HiveType::Interval,
            Self::Time => HiveType::Checked(TextKind::Time),
            Self::Uuid => HiveType::Checked(TextKind::Uuid),
            Self::Json => HiveType::Checked(TextKind::Json),
            Self::Jsonb => HiveType::Checked(TextKind::Jsonb),
            _ => HiveType::String,
        }
    }
}

impl PgType {
    pub fn all() -> impl Iterator<Item = Self> {
        Base::ALL.iter().flat_map(|base| [(*base).into(), base.array()]).filter(|ty: &Self| ty.oid() != 0)
    }

    pub fn with_oid(oid: u32) -> Option<Self> {
        Self::all().find(|ty| ty.oid() == oid)
    }

    pub fn oid(self) -> u32 {
        if self.is_array { self.base.facts().array_oid } else { self.base.facts().oid }
    }

    /// The type of an array's elements.
    pub fn element(self) -> Self {
        match (self.base, self.is_array) {
            (Base::Int2Vector, false) => Base::Int2.into(),
            (Base::OidVector, false) => Base::Oid.into(),
            (base, _) => base.into(),
        }
    }

    pub fn length(self) -> i16 {
        if self.is_array { -1 } else { self.base.facts().length }
    }

    pub fn hive_type(self) -> HiveType {
        if self.is_array { HiveType::array(self.base.hive_type()) } else { self.base.hive_type() }
    }

    /// The same for a bound value. An object's name stays text until a statement casts it.
    pub fn parameter_type(self) -> HiveType {
        let is_reference = matches!(self.base.hive_type(), HiveType::Reference(_));
        Self { base: if is_reference { Base::Text } else { self.base }, ..self }.hive_type()
    }

    /// The type of a column. Complex values are text.
    pub fn of(ty: &HiveType) -> Self {
        Self::from(match ty {
            HiveType::Boolean => Base::Bool,
            HiveType::TinyInt | HiveType::SmallInt => Base::Int2,
            HiveType::Int => Base::Int4,
            HiveType::BigInt => Base::Int8,
            HiveType::Float => Base::Float4,
            HiveType::Double => Base::Float8,
            HiveType::Decimal { .. } => Base::Numeric,
            HiveType::Varchar(_) => Base::Varchar,
            HiveType::Char(_) => Base::Bpchar,
            HiveType::Binary => Base::Bytea,
            HiveType::Date => Base::Date,
            HiveType::Timestamp => Base::Timestamp,
            HiveType::TimestampLocalTz => Base::TimestampTz,
            HiveType::IntervalYearMonth | HiveType::IntervalDayTime | HiveType::Interval => Base::Interval,
            HiveType::Checked(TextKind::Time) => Base::Time,
            HiveType::Checked(TextKind::Uuid) => Base::Uuid,
            HiveType::Checked(TextKind::Json) => Base::Json,
            HiveType::Checked(TextKind::Jsonb) => Base::Jsonb,
            HiveType::Checked(TextKind::Name) => Base::Name,
            HiveType::Checked(TextKind::Letter) => Base::Char,
            HiveType::Checked(TextKind::Vector(VectorElement::Oid)) => Base::OidVector,
            HiveType::Checked(TextKind::Vector(_)) => Base::Int2Vector,
            HiveType::Oid => Base::Oid,
            HiveType::Reference(ObjectKind::Class) => Base::RegClass,
            HiveType::Reference(ObjectKind::Type) => Base::RegType,
            HiveType::Reference(ObjectKind::Procedure) => Base::RegProc,
            HiveType::Reference(ObjectKind::Namespace) => Base::RegNamespace,
            HiveType::Reference(ObjectKind::Role) => Base::RegRole,
            _ => Base::Text,
        })
    }

    /// The type of a parameter, which may be one of PostgreSQL's arrays.
    pub fn of_parameter(ty: &HiveType) -> Self {
        match ty {
            HiveType::Array(element) if element.is_primitive() => Self::of(element).base.array(),
            _ => Self::of(ty),
        }
    }
}

/// How a session is shown an array of plain values, in results and in the system catalog alike.
#[derive(Clone, Copy)]
pub enum Arrays {
    AsArrays,
    AsText,
}

impl Arrays {
    /// A dump holds every complex value in the one form that any client can be given.
    pub fn in_session(preferences: &Preferences) -> Self {
        let is_typed = preferences.dialect() == Dialect::Postgres && !crate::dump::is_dump(preferences);
        if is_typed { Self::AsArrays } else { Self::AsText }
    }

    pub fn type_of(self, ty: &HiveType) -> PgType {
        match self {
            Self::AsArrays => PgType::of_parameter(ty),
            Self::AsText => PgType::of(ty),
        }
    }
}

/// A length or precision, as `atttypmod` holds it.
pub fn type_modifier(ty: &HiveType) -> i32 {
    match *ty {
        HiveType::Decimal { precision, scale } => (i32::from(precision) << 16 | i32::from(scale)) + 4,
        HiveType::Char(length) | HiveType::Varchar(length) => length as i32 + 4,
        _ => -1,
    }
}

/// Oids below this belong to the system catalog.
pub const FIRST_TABLE_OID: i64 = 100_000;

pub fn table_oid(table: TableId) -> i64 {
    FIRST_TABLE_OID + table.0
}

/// A column of a result, as the client sees it.
#[derive(Clone)]
pub struct Field {
    pub column: Column,
    pub ty: PgType,
}

impl Field {
    pub fn all(columns: &[Column], preferences: &Preferences) -> Vec<Self> {
        let arrays = Arrays::in_session(preferences);
        let type_of = |Column { ty, subject, .. }: &Column| match preferences.dialect() {
            _ if *subject == Subject::SystemCatalog => match ty {
                HiveType::Struct(_) => Base::Record.into(),
                HiveType::Array(element) if matches!(**element, HiveType::Struct(_)) => Base::Record.array(),
                _ => Arrays::AsArrays.type_of(ty),
            },
            Dialect::Hive if ty.is_interval() && preferences.quoting() == Quoting::Hive => Base::Text.into(),
            _ => arrays.type_of(ty),
        };
        columns.iter().map(|column| Self { ty: type_of(column), column: column.clone() }).collect()
    }
}
