//! Names as PostgreSQL's clients quote them.

use skep_common::Dialect;

/// A name as a dialect's stored text has it.
pub fn quote_in(dialect: Dialect, name: &str) -> String {
    match dialect {
        Dialect::Hive => crate::quote_name(name),
        Dialect::Postgres => quote_identifier(name),
    }
}

/// A name as PostgreSQL's `quote_ident` writes it.
pub fn quote_identifier(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase() || first == '_')
        && name.chars().all(|next| next.is_ascii_lowercase() || next.is_ascii_digit() || next == '_')
        && !RESERVED_WORDS.split_ascii_whitespace().any(|word| word == name);
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// The words that a tool must quote to use as names: PostgreSQL's, then those that only Hive reserves.
pub const RESERVED_WORDS: &str = "
    all analyse analyze and any array as asc asymmetric authorization between bigint binary boolean both case cast char
    check collate column constraint create cross current_catalog current_date current_role current_schema current_time
    current_timestamp current_user decimal default deferrable desc distinct do else end except exists extract false fetch
    float for foreign from full grant group grouping having ilike in initially inner int integer intersect interval into is
    join lateral leading left like limit localtime localtimestamp natural none not null numeric offset on only or order out
    outer overlaps placing position precision primary real references returning right row select session_user similar
    smallint some symmetric table tablesample then time timestamp to trailing true union unique user using values varchar
    variadic verbose when where window with
    alter application by commit conf cube current cursor database date delete describe div double drop exchange extended
    external floor following force function if import insert less local macro map merge minus more of over partition
    percent preceding prepare preserve procedure range reads reduce regexp revoke rlike rollback rollup rows set start sync
    transform trigger truncate unbounded update";
