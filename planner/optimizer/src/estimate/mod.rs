//! Estimates the rows of a plan, and the values in its columns, from the statistics of its files.

mod joins;
mod predicates;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use arrow::datatypes::DataType;
use datafusion_expr::utils::split_conjunction;
use datafusion_expr::{Expr, LogicalPlan};
use skep_plan::logical::{Node, NodeRef};

pub(crate) use joins::{join_estimate, key_values, matched_share, paired};
pub(crate) use predicates::{as_number, selectivity};

use crate::sources::Sources;
use crate::tree::{conjuncts, name_of, output_names, row_count, unaliased};

/// How many rows LATERAL VIEW is taken to make of one.
const GENERATED_ROWS: f64 = 5.0;
/// How many rounds a recursion is taken to run, and how many rows each gives.
const ROUNDS: f64 = 10.0;
const ROUND_ROWS: f64 = 100.0;
const TEXT_BYTES: f64 = 32.0;

#[derive(Clone, Debug)]
pub(crate) struct Estimate {
    /// At least 1.
    pub rows: f64,
    /// A count that the rows are known not to exceed, which no estimate of a join's is.
    pub most_rows: Option<f64>,
    pub columns: HashMap<String, Values>,
}

/// What a column holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Values {
    /// How many distinct values its rows are drawn from. Filters on other columns do not change that.
    pub domain: f64,
    /// How many rows there were when all of the domain was present.
    pub source_rows: f64,
    pub range: Option<(f64, f64)>,
    pub null_share: f64,
    /// The mean bytes of a value in memory, if known.
    pub width: Option<f64>,
}

impl Values {
    pub fn unique(rows: f64) -> Self {
        Self { domain: rows, source_rows: rows, range: None, null_share: 0.0, width: None }
    }

    /// The distinct values among so many rows picked at random.
    pub fn distinct_among(&self, rows: f64) -> f64 {
        let kept = (rows / self.source_rows).min(1.0);
        let copies = (self.source_rows / self.domain).max(1.0);
        (self.domain * (1.0 - (1.0 - kept).powf(copies))).min(rows).max(1.0)
    }
}

impl Estimate {
    pub fn exactly(rows: f64) -> Self {
        Self { rows: rows.max(1.0), most_rows: Some(rows), columns: HashMap::new() }
    }

    fn about(rows: f64) -> Self {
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

    fn grouped(&self, keys: &[Expr]) -> Self {
        if keys.is_empty() {
            return Self::exactly(1.0);
        }
        let keys: HashMap<_, _> =
            keys.iter().filter_map(name_of).map(|name| (name.to_owned(), self.column(name))).collect();
        let rows = keys.values().map(|values| values.distinct_among(self.rows)).product::<f64>().min(self.rows);
        let regrouped =
            |(name, values): (String, Values)| (name, Values { source_rows: rows.max(values.domain), ..values });
        Self { rows, most_rows: self.most_rows, columns: keys.into_iter().map(regrouped).collect() }
    }

    /// The same rows under other columns.
    fn with_columns<'a>(&self, plan: &LogicalPlan, exprs: impl IntoIterator<Item = &'a Expr>) -> Self {
        let columns = output_names(plan).zip(exprs).map(|(name, expr)| (name.to_owned(), self.values_of(expr)));
        Self { rows: self.rows, most_rows: self.most_rows, columns: columns.collect() }
    }

    fn multiplied(self, factor: f64) -> Self {
        Self { rows: self.rows * factor, most_rows: None, ..self }
    }
}

pub(crate) struct Estimator<'a> {
    sources: &'a Sources,
    known: RefCell<HashMap<NodeRef<'a>, Rc<Estimate>>>,
}

impl<'a> Estimator<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { sources, known: RefCell::default() }
    }

    pub fn estimate(&self, plan: &'a LogicalPlan) -> Rc<Estimate> {
        if let Some(known) = self.known.borrow().get(&NodeRef(plan)) {
            return Rc::clone(known);
        }
        let mut estimate = self.compute(plan);
        estimate.columns = output_names(plan).map(|name| (name.to_owned(), estimate.column(name))).collect();
        let estimate = Rc::new(estimate);
        self.known.borrow_mut().insert(NodeRef(plan), Rc::clone(&estimate));
        estimate
    }

    fn compute(&self, plan: &'a LogicalPlan) -> Estimate {
        let inputs: Vec<_> = plan.inputs().into_iter().map(|input| self.estimate(input)).collect();
        let input = || Estimate::clone(&inputs[0]);
        match (plan, Node::of(plan)) {
            (LogicalPlan::Filter(node), _) => input().filtered(split_conjunction(&node.predicate)),
            (LogicalPlan::Projection(node), _) => inputs[0].with_columns(plan, &node.expr),
            (LogicalPlan::Aggregate(node), _) => inputs[0].grouped(&node.group_expr),
            (LogicalPlan::Join(node), _) => {
                join_estimate(node.join_type, &inputs[0], &inputs[1], &conjuncts(node.filter.clone()))
            }
            (LogicalPlan::Limit(node), _) => {
                let fetch = row_count(&node.fetch).map(|fetch| fetch as f64);
                let most_rows = [fetch, inputs[0].most_rows].into_iter().flatten().reduce(f64::min);
                Estimate { rows: inputs[0].rows.min(fetch.unwrap_or(f64::MAX)).max(1.0), most_rows, ..input() }
            }
            (LogicalPlan::Union(_), _) => concatenated(plan, &inputs),
            (LogicalPlan::EmptyRelation(node), _) => Estimate::exactly(u8::from(node.produce_one_row).into()),
            (_, Some(Node::Scan(scan))) => self.sources.scan(scan).estimate.clone(),
            (_, Some(Node::Rows(rows))) => Estimate::exactly(rows.batches.iter().map(|it| it.num_rows() as f64).sum()),
            (_, Some(Node::Shared(shared))) => {
                let source = self.estimate(&self.sources.spooled[&shared.source.id]);
                let columns = shared.columns.iter().map(|(from, to)| (to.name().clone(), source.column(from)));
                Estimate { columns: columns.collect(), ..*source }
            }
            (_, Some(Node::Expand(expand))) => {
                inputs[0].with_columns(plan, &expand.projections[0]).multiplied(expand.projections.len() as f64)
            }
            (_, Some(Node::Generate(generate))) => {
                let lengths = generate.sources.iter().map(|source| source.length().unwrap_or(GENERATED_ROWS));
                input().multiplied(lengths.fold(1.0, f64::max))
            }
            (_, Some(Node::Recursion(_))) => Estimate::about(inputs[0].rows + ROUNDS * inputs[1].rows),
            (_, Some(Node::LastRound(_))) => Estimate::about(ROUND_ROWS),
            (_, Some(Node::Script(_))) => Estimate { most_rows: None, ..input() },
            _ => input(),
        }
    }

    pub fn rows(&self, plan: &'a LogicalPlan) -> f64 {
        self.estimate(plan).rows
    }

    pub fn bytes(&self, plan: &'a LogicalPlan) -> f64 {
        self.rows(plan) * self.estimate(plan).row_bytes(plan)
    }

    /// About its size in a hash table.
    pub fn hash_table_bytes(&self, plan: &'a LogicalPlan) -> f64 {
        self.bytes(plan) + 16.0 * self.rows(plan)
    }

    /// A size that it is known not to exceed.
    pub fn most_bytes(&self, plan: &'a LogicalPlan) -> Option<f64> {
        let estimate = self.estimate(plan);
        estimate.most_rows.map(|rows| rows * estimate.row_bytes(plan))
    }
}

fn concatenated(union: &LogicalPlan, branches: &[Rc<Estimate>]) -> Estimate {
    let plans = union.inputs();
    let column = |position: usize| {
        let values =
            plans.iter().zip(branches).map(|(plan, branch)| branch.column(plan.schema().field(position).name()));
        values.reduce(|a, b| Values {
            domain: a.domain.max(b.domain),
            source_rows: a.source_rows + b.source_rows,
            range: None,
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
