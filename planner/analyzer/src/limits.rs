//! How large a statement may be, once its views, CTEs and macros are written out.

use skep_common::{Error, Result, SqlState};
use skep_syntax::MAX_DEPTH;

/// Of a table, a view or a select list.
pub const MAX_COLUMNS: usize = 20_000;
const MAX_EXPANDED_DEPTH: usize = MAX_DEPTH + 1_000;
const MAX_TABLE_READS: usize = 10_000;
const MAX_SELECTS: usize = 20_000;
const MAX_JOINS: usize = 1_000;
/// Each makes the plan deeper and wider.
const MAX_SUBQUERIES: usize = 1_000;
/// Constants are not counted: they are cheap, and a long VALUES has millions.
const MAX_TERMS: usize = 500_000;
/// A macro that uses a parameter twice doubles its argument, so nested calls can grow exponentially.
const MAX_MACRO_TERMS: usize = 1_000_000;

/// What a statement has used so far.
#[derive(Default)]
pub struct Size {
    depth: usize,
    table_reads: usize,
    selects: usize,
    subqueries: usize,
    terms: usize,
    macro_terms: usize,
}

impl Size {
    pub fn descend(&mut self, levels: usize) -> Result<()> {
        check(self.depth + levels, MAX_EXPANDED_DEPTH, "levels of nesting")?;
        self.depth += levels;
        Ok(())
    }

    pub fn ascend(&mut self, levels: usize) {
        self.depth -= levels;
    }

    pub fn add_table_read(&mut self) -> Result<()> {
        add(&mut self.table_reads, 1, MAX_TABLE_READS, "mentions of tables")
    }

    pub fn add_select(&mut self) -> Result<()> {
        add(&mut self.selects, 1, MAX_SELECTS, "SELECTs")
    }

    pub fn add_subquery_or_window(&mut self) -> Result<()> {
        add(&mut self.subqueries, 1, MAX_SUBQUERIES, "subqueries and windows")
    }

    pub fn add_term(&mut self) -> Result<()> {
        add(&mut self.terms, 1, MAX_TERMS, "operators, calls and column names")
    }

    pub fn add_macro_terms(&mut self, count: usize) -> Result<()> {
        add(&mut self.macro_terms, count, MAX_MACRO_TERMS, "terms that macros have made")
    }
}

pub fn check_joins(count: usize) -> Result<()> {
    check(count, MAX_JOINS, "joins and lateral views in one FROM clause")
}

pub fn check_columns(count: usize) -> Result<()> {
    check(count, MAX_COLUMNS, "columns in one select list")
}

fn add(total: &mut usize, count: usize, most: usize, things: &str) -> Result<()> {
    *total += count;
    check(*total, most, things)
}

fn check(count: usize, most: usize, things: &str) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(Error::new(SqlState::STATEMENT_TOO_COMPLEX, format!("the statement has more than {most} {things}"))
        .with_detail("That counts what its views, CTEs and macros hold.")
        .with_hint("Store a part of it in a table first."))
}
