//! The constraints of `information_schema`.

use skep_catalog::DEFAULT_DATABASE;

use super::declare::relations;
use super::yes_or_no;
use crate::contents::World;
use crate::contents::attribute::Attribute;
use crate::contents::class::Class;
use crate::contents::key::Key;

relations! { world;
    table_constraints from world.keys_of("pufc") => |key| {
        constraint_catalog: NAME = DEFAULT_DATABASE;
        constraint_schema: NAME = &key.table.database;
        constraint_name: NAME = key.name();
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = &key.table.database;
        table_name: NAME = &key.table.name;
        constraint_type: VARCHAR = match key.kind {
            "p" => "PRIMARY KEY",
            "u" => "UNIQUE",
            "f" => "FOREIGN KEY",
            _ => "CHECK",
        };
        is_deferrable, initially_deferred: VARCHAR = "NO";
        enforced: VARCHAR = yes_or_no(key.is_enforced());
        nulls_distinct: VARCHAR = (key.kind == "u").then_some("YES");
    }

    check_constraints from world.keys_of("c") => |key| {
        constraint_catalog: NAME = DEFAULT_DATABASE;
        constraint_schema: NAME = &key.table.database;
        constraint_name: NAME = key.name();
        check_clause: VARCHAR = key.condition(world);
    }

    referential_constraints from world.keys_of("f").map(|key| (parent_key(&key, world), key)) => |(unique, key)| {
        constraint_catalog: NAME = DEFAULT_DATABASE;
        constraint_schema: NAME = &key.table.database;
        constraint_name: NAME = key.name();
        unique_constraint_catalog: NAME = unique.as_ref().and(Some(DEFAULT_DATABASE));
        unique_constraint_schema: NAME = unique.as_ref().map(|unique| &unique.table.database);
        unique_constraint_name: NAME = unique.as_ref().map(Key::name);
        match_option: VARCHAR = "NONE";
        update_rule, delete_rule: VARCHAR = "NO ACTION";
    }

    key_column_usage from world.keys_of("puf").flat_map(with_own_columns) => |(key, place, attribute)| {
        constraint_catalog: NAME = DEFAULT_DATABASE;
        constraint_schema: NAME = &key.table.database;
        constraint_name: NAME = key.name();
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = &key.table.database;
        table_name: NAME = &key.table.name;
        column_name: NAME = attribute.name();
        ordinal_position: INT4 = place + 1;
        position_in_unique_constraint: INT4 = key.parent(world).map(|parent| {
            let in_key = |key: Key| key.column_numbers().iter().position(|it| parent.column_numbers.get(*place) == Some(it));
            parent.key.clone().and_then(in_key).unwrap_or(*place) + 1
        });
    }

    constraint_column_usage from world.keys_of("pufc").flat_map(|key| with_used_columns(key, world)) => |(key, attribute)| {
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = attribute.class.schema();
        table_name: NAME = attribute.class.name();
        column_name: NAME = attribute.name();
        constraint_catalog: NAME = DEFAULT_DATABASE;
        constraint_schema: NAME = &key.table.database;
        constraint_name: NAME = key.name();
    }

    constraint_table_usage from world.keys_of("puf").map(|key| (used(&key, world).0, key)) => |(class, key)| {
        table_catalog: NAME = DEFAULT_DATABASE;
        table_schema: NAME = class.schema();
        table_name: NAME = class.name();
        constraint_catalog: NAME = DEFAULT_DATABASE;
        constraint_schema: NAME = &key.table.database;
        constraint_name: NAME = key.name();
    }
}

fn parent_key(key: &Key, world: &World) -> Option<Key> {
    key.parent(world)?.key
}

/// Each with its place in the key, from 0.
fn with_own_columns(key: Key) -> impl Iterator<Item = (Key, usize, Attribute)> {
    let numbers = key.column_numbers().into_iter().enumerate();
    numbers.map(move |(place, number)| (key.clone(), place, Attribute { class: key.class(), number }))
}

/// The table and columns that a foreign key refers to, or else the constraint's own.
fn used(key: &Key, world: &World) -> (Class, Vec<usize>) {
    match key.parent(world) {
        Some(parent) => (Class::Table(parent.table), parent.column_numbers),
        None => (key.class(), key.column_numbers()),
    }
}

fn with_used_columns(key: Key, world: &World) -> Vec<(Key, Attribute)> {
    let (class, numbers) = used(&key, world);
    numbers.into_iter().map(|number| (key.clone(), Attribute { class: class.clone(), number })).collect()
}
