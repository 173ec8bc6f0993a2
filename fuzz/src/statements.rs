//! Splits, parses and analyzes a script. Analysis computes constants, so this reaches the functions too.

use std::sync::{Arc, LazyLock};

use skep_analyzer::Analyzer;
use skep_catalog::{Catalog, Change, DEFAULT_DATABASE, Storage, Table};
use skep_common::{Column, Dialect, HiveType, Result, STACK_SIZE};
use skep_syntax::Options;
use skep_syntax::ast::{Statement, Write};

use super::{COLUMNS, accepted, context};

/// Holds the table `t`, and `p`, which is also partitioned by `day`.
static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let catalog = Catalog::open(":memory:".as_ref()).unwrap();
    let table = |(name, partition_columns): (&str, Vec<Column>)| {
        Change::PutTable(Arc::new(Table {
            id: catalog.new_table_id(),
            database: DEFAULT_DATABASE.into(),
            name: name.into(),
            storage: Arc::new(Storage { columns: COLUMNS.clone(), ..Storage::default() }),
            partition_columns,
            ..Table::default()
        }))
    };
    catalog.store([("t", vec![]), ("p", vec![Column::new("day", HiveType::String)])].map(table).into()).unwrap();
    catalog
});

pub fn hiveql(input: &[u8]) {
    let script = String::from_utf8_lossy(input).into_owned();
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
    let run = move || [Dialect::Hive, Dialect::Postgres].into_iter().for_each(|dialect| run(&script, dialect));
    thread.spawn(run).unwrap().join().unwrap();
}

fn run(script: &str, dialect: Dialect) {
    let options = Options::of_stored(dialect);
    let quoting = options.quoting;
    accepted(skep_syntax::check_quoting(script, quoting));
    assert!(skep_syntax::substitutable(script, quoting).into_iter().all(|range| script.get(range).is_some()));
    for piece in skep_syntax::split(script, quoting) {
        let outcome = skep_syntax::parse(piece.text, &options).and_then(|parsed| analyze(&parsed.statement, dialect));
        if let Some(span) = outcome.as_ref().err().and_then(|error| error.span()) {
            assert!(piece.text.get(span.start..span.end).is_some(), "an error is at {span:?}");
        }
        accepted(outcome);
    }
}

fn analyze(statement: &Statement, dialect: Dialect) -> Result<()> {
    let context = context();
    let mut analyzer = Analyzer::new(&CATALOG, &context).with_dialect(dialect).with_scripts(Some(&[]));
    match statement {
        Statement::Query(query) => analyzer.query(query).map(drop),
        Statement::Write(write) => match &**write {
            Write::Insert(insert) => analyzer.insert(insert).map(drop),
            Write::Update(update) => analyzer.update(update).map(drop),
            Write::Delete(delete) => analyzer.delete(delete).map(drop),
            Write::Merge(merge) => analyzer.merge(merge).map(drop),
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}
