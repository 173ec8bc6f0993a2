//! How a system relation is declared: each column once, with its name, its type and how its value is found.

/// Declares `RELATIONS`. An entry reads `name(oid) from objects => |object| { columns }`, and has a row for each object.
/// One with no oid is a view, and several may share their columns. Each line of these reads `names: TYPE = value;`, and
/// is NULL if it has no value.
macro_rules! relations {
    ($world:ident; $($($name:ident $(($oid:literal))? from $objects:expr),+ => |$object:pat_param| $columns:tt)*) => {
        pub(super) const RELATIONS: &[super::Declaration] = &[$($(super::Declaration {
            name: stringify!($name),
            oid: super::declare::optional!($($oid)?),
            columns: super::declare::columns!($columns),
            read: |$world| {
                let _ = $world;
                let objects: Vec<_> = $objects.into_iter().collect();
                super::Cells::new(objects.len(), move |$world, row, column| {
                    let ($object, _) = (&objects[row], $world);
                    super::declare::cell!(column, $columns)
                })
            },
        },)+)*];
    };
}

/// Declares `RELATIONS` that never have a row. An entry reads `names { columns }`.
macro_rules! empty_relations {
    ($($($name:ident $(($oid:literal))?),+ { $($columns:tt)* })*) => {
        super::declare::empty_relations!(@each $($($name $(($oid))?),+ => { $($columns)* })*);
    };
    (@each $($($name:ident $(($oid:literal))?),+ => $columns:tt)*) => {
        pub(super) const RELATIONS: &[super::Declaration] = &[$($(super::Declaration {
            name: stringify!($name),
            oid: super::declare::optional!($($oid)?),
            columns: super::declare::columns!($columns),
            read: super::Cells::none,
        },)+)*];
    };
}

macro_rules! optional {
    () => {
        None
    };
    ($value:expr) => {
        Some($value)
    };
}

macro_rules! columns {
    ({ $($($name:ident),+: $ty:ident $(= $value:expr)?;)* }) => {
        &[$($((stringify!($name), crate::contents::ty::$ty),)+)*]
    };
}

macro_rules! cell {
    ($column:ident, { $($($name:ident),+: $ty:ident $(= $value:expr)?;)* }) => {{
        let mut end = 0;
        $(
            end += [$(stringify!($name)),+].len();
            if $column < end {
                return super::declare::cell!($($value)?);
            }
        )*
        crate::value::Value::Null
    }};
    () => {
        crate::value::Value::Null
    };
    ($value:expr) => {
        crate::value::Value::from($value)
    };
}

pub(super) use {cell, columns, empty_relations, optional, relations};
