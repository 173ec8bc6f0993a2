//! Writes the statement for a proposed view, and reads views back as the rewrite would see them.

use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;
use skep_analyzer::Analyzer;
use skep_catalog::{DEFAULT_DATABASE, SearchPath, Table, TableKind};
use skep_common::Dialect;
use skep_explain::sql;
use skep_functions::FunctionContext;
use skep_optimizer::views::{self, wanted_views};
use skep_syntax::ast::ExprKind;
use skep_syntax::{Quoting, parse_expr, parse_query, quoted};

use super::Reader;
use super::shape::{Shape, Source};
use super::sizes::{Aliased, columns_of};
use super::views::Definition;
use crate::Privilege;

/// PostgreSQL's clients cut longer names, and a number may have to follow.
const MOST_NAME_BYTES: usize = 56;

pub(super) struct ViewWriter<'a> {
    reader: &'a Reader<'a>,
    context: &'a FunctionContext,
    /// The materialized views that the reader may select from.
    existing: Vec<(Source, Definition)>,
    proposed_names: HashSet<String>,
}

impl<'a> ViewWriter<'a> {
    pub fn new(reader: &'a Reader<'a>, context: &'a FunctionContext) -> Self {
        let mut writer = Self { reader, context, existing: Vec::new(), proposed_names: HashSet::new() };
        let tables = reader.engine.catalog().all_tables().unwrap_or_default();
        let existing = tables.iter().filter_map(|table| match &table.kind {
            TableKind::MaterializedView { view, .. } if reader.rights.has(Privilege::Select, table) => {
                writer.read(&view.text, view.dialect, &view.database)
            }
            _ => None,
        });
        writer.existing = existing.collect();
        writer
    }

    /// Whether a view has the rows for it already, even one that is stale or kept from the rewrite.
    pub fn exists_for(&self, shape: &Shape) -> bool {
        self.existing.iter().any(|(source, view)| *source == shape.source && view.answers(shape))
    }

    /// `None` if it does not read back as it was meant, as when a column has been dropped since.
    pub fn query(&self, source: &Source, tables: &Aliased, view: &Definition) -> Option<String> {
        let query = query_text(source, tables, view)?;
        let (_, read) = self.read(&query, Dialect::Hive, DEFAULT_DATABASE)?;
        (read.filters == view.filters && read.keys == view.keys && read.calls.is_superset(&view.calls)).then_some(query)
    }

    /// `None` also if the reader may not create it beside `largest`.
    pub fn create(
        &mut self,
        source: &Source,
        tables: &Aliased,
        largest: &Table,
        view: &Definition,
    ) -> Option<Vec<String>> {
        let query = self.query(source, tables, view)?;
        if !self.reader.rights.has_on_database(Privilege::Create, &largest.database) {
            return None;
        }
        let is_free = |name: &str| matches!(self.reader.engine.catalog().table(&largest.database, name), Ok(None));
        let stem = name_of(largest, view);
        let name = sql::beside(largest, &fresh_name(&stem, &mut self.proposed_names, is_free)?);
        let create = format!("CREATE MATERIALIZED VIEW {name} STORED AS PARQUET AS\n{query}");
        Some(match self.reader.settings.language.dialect() {
            Dialect::Hive => vec![create],
            Dialect::Postgres => vec!["SET skep.dialect=hive".into(), create, "SET skep.dialect=postgres".into()],
        })
    }

    fn read(&self, query: &str, dialect: Dialect, database: &str) -> Option<(Source, Definition)> {
        let analyzer = Analyzer::new(self.reader.engine.catalog(), self.context);
        let mut analyzer = analyzer.with_search_path(SearchPath::of_one(database)).with_dialect(dialect);
        let plan = analyzer.query(&parse_query(query, dialect).ok()?).ok()?.plan;
        // No query uses a view whose own might give other rows from the same files.
        views::Definition::new(Arc::default(), plan.clone()).ok()?.ok()?;
        let shape = Shape::from(wanted_views(&plan).ok()?.into_iter().exactly_one().ok()?);
        let filters = shape.filters.iter().map(|filter| filter.sql.clone()).collect::<Option<_>>()?;
        Some((shape.source.clone(), Definition::of(&shape, filters)))
    }
}

fn query_text(source: &Source, tables: &Aliased, view: &Definition) -> Option<String> {
    let mut names = HashSet::new();
    let item =
        |expr: &String| Some(format!("{expr} AS {}", sql::name(&fresh_name(&label_of(expr), &mut names, |_| true)?)));
    let items: Vec<_> = view.keys.iter().chain(&view.calls).map(item).collect::<Option<_>>()?;
    let from = tables.iter().map(|(table, alias)| format!("{} AS {}", sql::table(table), sql::name(alias)));
    let conditions = source.joins.iter().chain(&view.filters);
    let clauses = [
        ("SELECT", items.join(",\n  ")),
        ("FROM", from.format(", ").to_string()),
        ("WHERE", conditions.format("\n  AND ").to_string()),
        ("GROUP BY", view.keys.iter().join(", ")),
    ];
    let clauses = clauses.iter().filter(|(_, text)| !text.is_empty()).map(|(word, text)| format!("{word} {text}"));
    with_portable_strings(clauses.collect_vec().join("\n"))
}

/// A text in Hive's quoting, with its strings written so that they mean the same in any.
fn with_portable_strings(mut text: String) -> Option<String> {
    for range in quoted(&text, Quoting::Hive).collect_vec().into_iter().rev() {
        if text[range.clone()].starts_with('\'') {
            let value = parse_expr(&text[range.clone()], Dialect::Hive).ok()?.literal_text()?;
            text.replace_range(range, &sql::string(&value));
        }
    }
    Some(text)
}

/// Such as `sales_by_day_shop`, with as many of the keys' columns as fit.
fn name_of(largest: &Table, view: &Definition) -> String {
    let keys = view.keys.iter().filter_map(|key| parse_expr(key, Dialect::Hive).ok());
    let mut columns = keys.flat_map(|key| columns_of(&key)).map(|(_, column)| column.name).unique();
    let Some(first) = columns.next() else { return format!("{}_totals", largest.name) };
    columns.fold(format!("{}_by_{first}", largest.name), |name, column| {
        if name.len() + column.len() < MOST_NAME_BYTES { format!("{name}_{column}") } else { name }
    })
}

/// Such as `sum_price` for `sum(t.price * 2)`: its outer function, and its first column.
fn label_of(text: &str) -> String {
    let Ok(expr) = parse_expr(text, Dialect::Hive) else { return String::new() };
    let function = if let ExprKind::Call(call) = &expr.kind { Some(call.name.name.name.clone()) } else { None };
    function.into_iter().chain(columns_of(&expr).into_iter().map(|(_, column)| column.name).take(1)).join("_")
}

/// A plain word that is like `stem`, and that is then entered in `taken`.
fn fresh_name(stem: &str, taken: &mut HashSet<String>, is_free: impl Fn(&str) -> bool) -> Option<String> {
    const MOST_TRIES: usize = 1000;
    let plain = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(MOST_NAME_BYTES);
    let plain = String::from_iter(plain);
    let stem = Some(plain.trim_matches('_')).filter(|stem| !stem.is_empty()).unwrap_or("value");
    let numbered = (1..MOST_TRIES).map(|number| if number == 1 { stem.to_owned() } else { format!("{stem}_{number}") });
    numbered.filter(|name| is_free(name)).find(|name| taken.insert(name.clone()))
}
