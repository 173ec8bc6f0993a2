//! What is expected of a plan's output: how many rows, and the values in each column.

use std::collections::HashMap;
use std::rc::Rc;

use arrow::datatypes::DataType;
use datafusion_expr::{Expr, LogicalPlan};

use super::values::Common;
use super::{Values, selectivity};
use crate::tree::{name_of, output_names, unaliased};

const TEXT_BYTES: f64 = 32.0;

#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    /// At least 1.
    pub rows: f64,
    /// A count that the rows are known not to exceed, which no estimate of a join's is.
    pub most_rows: Option<f64>,
    pub columns: HashMap<String, Values>,
}

impl Estimate {
    pub fn exactly(rows: f64) -> Self {
        Self { rows: rows.max(1.0), most_rows: Some(rows), columns: HashMap::new() }
    }

    pub(super) fn about(rows: f64) -> Self {
        Self { most_rows: None, ..Self::exactly(rows) }
    }

    /// The cross product.
    pub fn side_by_side<'a>(parts: impl IntoIterator<Item = &'a Estimate>) -> Self {
        parts.into_iter().fold(Self::about(1.0), |mut all, part| {
            all.rows = (all.rows * part.rows).min(f64::MAX);
            all.columns.extend(part.columns.iter().map(|(name, values)| (name.clone(), *values)));
            all
        })
    }

    pub fn column(&self, name: &str) -> Values {
        self.columns.get(name).copied().unwrap_or(Values::unique(self.rows))
    }

    /// An expression has at most as many values as its columns have combinations.
    pub fn values_of(&self, expr: &Expr) -> Values {
        if let Some(name) = name_of(unaliased(expr)) {
            return self.column(name);
        }
        let columns: Vec<_> = expr.column_refs().iter().map(|column| self.column(&column.name)).collect();
        let source_rows = columns.iter().map(|values| values.source_rows).fold(self.rows, f64::max);
        let combinations = if expr.is_volatile() { source_rows } else { columns.iter().map(|it| it.domain).product() };
        Values { domain: combinations.min(source_rows), ..Values::unique(source_rows) }
    }

    pub fn filtered<'a>(mut self, predicates: impl IntoIterator<Item = &'a Expr>) -> Self {
        for predicate in predicates {
            self.rows = (self.rows * selectivity(predicate, &mut self)).max(1.0);
        }
        self
    }

    /// The bytes of one row of the plan that this describes.
    pub fn row_bytes(&self, plan: &LogicalPlan) -> f64 {
        let fixed = |data_type: &DataType| data_type.primitive_width().map(|width| width as f64);
        let widths =
            plan.schema().fields().iter().map(|field| fixed(field.data_type()).or(self.column(field.name()).width));
        widths.map(|width| width.unwrap_or(TEXT_BYTES)).sum()
    }

    pub(super) fn grouped(&self, keys: &[Expr]) -> Self {
        if keys.is_empty() {
            return Self::exactly(1.0);
        }
        let keys: HashMap<_, _> =
            keys.iter().filter_map(name_of).map(|name| (name.to_owned(), self.column(name))).collect();
        let rows = keys.values().map(|values| values.distinct_among(self.rows)).product::<f64>().min(self.rows);
        let regrouped = |(name, values): (String, Values)| {
            (name, Values { source_rows: rows.max(values.domain), common: Common::default(), ..values })
        };
        Self { rows, most_rows: self.most_rows, columns: keys.into_iter().map(regrouped).collect() }
    }

    /// The same rows under other columns.
    pub(super) fn with_columns<'a>(&self, plan: &LogicalPlan, exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        let columns = output_names(plan).zip(exprs).map(|(name, expr)| (name.to_owned(), self.values_of(expr)));
        Self { rows: self.rows, most_rows: self.most_rows, columns: columns.collect() }
    }

    pub(super) fn multiplied(self, factor: f64) -> Self {
        Self { rows: self.rows * factor, most_rows: None, ..self }
    }
}

pub(super) fn concatenated(union: &LogicalPlan, branches: &[Rc<Estimate>]) -> Estimate {
    let plans = union.inputs();
    let column = |position: usize| {
        let values =
            plans.iter().zip(branches).map(|(plan, branch)| branch.column(plan.schema().field(position).name()));
        values.reduce(|a, b| Values {
            domain: a.domain.max(b.domain),
            source_rows: a.source_rows + b.source_rows,
            range: None,
            common: Common::default(),
            ..a
        })
    };
    Estimate {
        rows: branches.iter().map(|branch| branch.rows).sum(),
        most_rows: branches.iter().map(|branch| branch.most_rows).sum(),
        columns: output_names(union)
            .enumerate()
            .filter_map(|(position, name)| Some((name.into(), column(position)?)))
            .collect(),
    }
}
