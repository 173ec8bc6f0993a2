//! One SELECT: its list, grouping, DISTINCT and order.

use std::rc::Rc;

use itertools::Itertools;
use skep_common::{Error, Result, SqlState};
use sqlparser::ast::{self, Distinct, GroupByExpr, OrderByExpr, SelectItem, SelectItemQualifiedWildcardKind};

use super::aggregates::{self, Aggregate, Window};
use super::expr::field;
use super::join::JoinTree;
use super::query::SortKey;
use super::scope::Scope;
use super::{Attribute, Compiler, Expr, Frame, Joined, Relation, Row, name_of, split_name, unsupported, values};
use crate::contents::ty;
use crate::value::Value;

type Outputs = Vec<(String, Expr)>;

/// The steps of a SELECT, in the order that they run.
struct Plan {
    depth: usize,
    item_count: usize,
    source: JoinTree,
    group_by: Vec<Expr>,
    aggregates: Vec<Aggregate>,
    having: Option<Expr>,
    windows: Vec<Window>,
    sets: Vec<Expr>,
    order_by: Vec<SortKey>,
    distinct_on: Option<Vec<Expr>>,
    outputs: Vec<Expr>,
}

impl Compiler<'_> {
    pub(super) fn select(&self, select: &ast::Select, order_by: &[OrderByExpr], outer: &Scope) -> Result<Relation> {
        let scope = Scope::inside(outer);
        let source = self.from(&select.from, select.selection.as_ref(), &scope)?;
        let outputs: Outputs =
            select.projection.iter().map(|item| self.select_item(item, &scope)).flatten_ok().try_collect()?;
        let GroupByExpr::Expressions(keys, _) = &select.group_by else { return Err(unsupported(&select.group_by)) };
        // Unlike ORDER BY, GROUP BY prefers an input column to an output of the same name.
        let group_key = |key: &ast::Expr| match key {
            ast::Expr::Identifier(name) if let Ok(column) = scope.column(None, &name_of(name)) => Ok(column),
            _ => self.output_or_expr(key, &outputs, &scope),
        };
        let group_by = keys.iter().map(group_key).try_collect()?;
        let having = select.having.as_ref().map(|having| self.expr(having, &scope)).transpose()?;
        let distinct_on = match &select.distinct {
            Some(Distinct::Distinct) => Some(outputs.iter().map(|(_, expr)| expr.clone()).collect()),
            Some(Distinct::On(keys)) => {
                Some(keys.iter().map(|key| self.output_or_expr(key, &outputs, &scope)).try_collect()?)
            }
            Some(Distinct::All) | None => None,
        };
        self.finish(Plan { group_by, having, distinct_on, ..Plan::over(source, &scope) }, outputs, order_by, &scope)
    }

    /// Orders the result of a set operation or VALUES.
    pub(super) fn sorted(&self, relation: Relation, order_by: &[OrderByExpr], outer: &Scope) -> Result<Relation> {
        let scope = Scope::inside(outer);
        let source = JoinTree::item(
            scope.add_item("", &relation)?,
            relation,
            super::scope::Uses { items: 0, outer_query: true },
        );
        self.finish(Plan::over(source, &scope), every_column(&scope, None)?, order_by, &scope)
    }

    fn finish(&self, mut plan: Plan, outputs: Outputs, order_by: &[OrderByExpr], scope: &Scope) -> Result<Relation> {
        plan.order_by = order_by
            .iter()
            .map(|key| Ok::<_, Error>(SortKey::new(self.output_or_expr(&key.expr, &outputs, scope)?, key)))
            .try_collect()?;
        (plan.aggregates, plan.windows, plan.sets) = (scope.aggregates.take(), scope.windows.take(), scope.sets.take());
        let column = |(position, (name, expr)): (usize, &(String, Expr))| Attribute {
            fields: expr.fields.clone(),
            ..Attribute::new(name.as_str(), expr.ty, position)
        };
        let columns = outputs.iter().enumerate().map(column).collect();
        plan.outputs = outputs.into_iter().map(|(_, expr)| expr).collect();
        Ok(Relation::new(columns, move |outer| plan.run(outer)))
    }

    pub(super) fn select_item(&self, item: &SelectItem, scope: &Scope) -> Result<Outputs> {
        match item {
            SelectItem::UnnamedExpr(ast::Expr::CompoundFieldAccess { root, access_chain }) if matches!(&access_chain[..], [ast::AccessExpr::Dot(ast::Expr::Identifier(all))] if all.value == "*") =>
            {
                let record = self.expr(root, scope)?;
                let names = record.fields.iter().map(|(name, _)| name.to_string());
                Ok(names.enumerate().map(|(position, name)| (name, field(record.clone(), position))).collect())
            }
            SelectItem::UnnamedExpr(expr) => {
                Ok(vec![(label_of(expr).unwrap_or_else(|| "?column?".into()), self.expr(expr, scope)?)])
            }
            SelectItem::ExprWithAlias { expr, alias } => Ok(vec![(name_of(alias), self.expr(expr, scope)?)]),
            SelectItem::Wildcard(_) => every_column(scope, None),
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), _) => {
                every_column(scope, Some(&split_name(table).1))
            }
            other => Err(unsupported(other)),
        }
    }

    /// A key may give an output's position or name.
    fn output_or_expr(&self, key: &ast::Expr, outputs: &Outputs, scope: &Scope) -> Result<Expr> {
        match key {
            ast::Expr::Identifier(name)
                if let Some((_, output)) = outputs.iter().find(|(label, _)| *label == name_of(name)) =>
            {
                Ok(output.clone())
            }
            ast::Expr::Value(value) if let Ok(position) = value.to_string().parse::<usize>() => {
                let output = outputs.get(position.wrapping_sub(1)).map(|(_, output)| output.clone());
                output.ok_or_else(|| {
                    Error::new(
                        SqlState::INVALID_COLUMN_REFERENCE,
                        format!("position {position} is not in the select list"),
                    )
                })
            }
            _ => self.expr(key, scope),
        }
    }
}

fn every_column(scope: &Scope, table: Option<&str>) -> Result<Outputs> {
    let columns = scope.columns.borrow();
    let chosen = columns
        .iter()
        .filter(|visible| !visible.is_hidden && table.map_or(!visible.is_merged, |table| table == visible.table));
    let outputs = chosen.map(|visible| (visible.name.to_string(), scope.read(visible))).collect_vec();
    if outputs.is_empty() {
        return Err(super::scope::missing_table(table.unwrap_or("*")));
    }
    Ok(outputs)
}

/// The name that PostgreSQL gives an unnamed column.
fn label_of(expr: &ast::Expr) -> Option<String> {
    name_within(expr).or_else(|| match expr {
        ast::Expr::Nested(inner) => label_of(inner),
        ast::Expr::Cast { data_type, .. } => Some(ty::named(&data_type.to_string())?.base.facts().name.into()),
        ast::Expr::Case { .. } => Some("case".into()),
        _ => None,
    })
}

/// That of the column or function whose value it is.
fn name_within(expr: &ast::Expr) -> Option<String> {
    match expr {
        ast::Expr::Identifier(name) => Some(name_of(name)),
        ast::Expr::CompoundIdentifier(names) => names.last().map(name_of),
        ast::Expr::CompoundFieldAccess { root, access_chain } => {
            let field = access_chain
                .iter()
                .rev()
                .find_map(|access| if let ast::AccessExpr::Dot(field) = access { Some(field) } else { None });
            label_of(field.unwrap_or(root))
        }
        ast::Expr::Function(function) => Some(split_name(&function.name).1),
        ast::Expr::Nested(inner) | ast::Expr::Collate { expr: inner, .. } => name_within(inner),
        ast::Expr::Cast { expr, .. } | ast::Expr::Case { else_result: Some(expr), .. } => name_within(expr),
        ast::Expr::Substring { .. } => Some("substring".into()),
        ast::Expr::Extract { .. } => Some("extract".into()),
        ast::Expr::Position { .. } => Some("position".into()),
        ast::Expr::Trim { .. } => Some("btrim".into()),
        ast::Expr::Floor { .. } => Some("floor".into()),
        ast::Expr::Ceil { .. } => Some("ceil".into()),
        ast::Expr::Subquery(query) => match query.body.as_select()?.projection.first()? {
            SelectItem::ExprWithAlias { alias, .. } => Some(name_of(alias)),
            SelectItem::UnnamedExpr(expr) => label_of(expr),
            _ => None,
        },
        ast::Expr::Exists { .. } => Some("exists".into()),
        ast::Expr::Array(_) => Some("array".into()),
        _ => None,
    }
}

impl Plan {
    fn over(source: JoinTree, scope: &Scope) -> Self {
        Self {
            depth: scope.depth,
            item_count: scope.item_count.get(),
            source,
            group_by: Vec::new(),
            aggregates: Vec::new(),
            having: None,
            windows: Vec::new(),
            sets: Vec::new(),
            order_by: Vec::new(),
            distinct_on: None,
            outputs: Vec::new(),
        }
    }

    fn run(&self, outer: &Frame) -> Result<Rc<[Row]>> {
        let blank: Joined = vec![None; self.item_count + aggregates::COMPUTED_ITEMS];
        let frame = &Frame { world: outer.world, depth: self.depth, row: &blank, outer: Some(outer) };
        let mut rows = self.source.rows(&[], frame)?;
        if !self.group_by.is_empty() || !self.aggregates.is_empty() {
            rows = aggregates::group(rows, &self.group_by, &self.aggregates, self.item_count, frame)?;
        }
        if let Some(having) = &self.having {
            rows = super::join::keep(rows, [having], frame)?;
        }
        aggregates::compute_windows(&mut rows, &self.windows, self.item_count, frame)?;
        if !self.sets.is_empty() {
            rows = self.expand_sets(rows, frame)?;
        }
        let mut keyed: Vec<_> = rows
            .iter()
            .map(|row| SortKey::values(&self.order_by, &frame.on(row)).map(|key| (key, row)))
            .try_collect()?;
        keyed.sort_by(|(left, _), (right, _)| SortKey::compare(&self.order_by, left, right));
        let mut seen = std::collections::HashSet::new();
        let mut output = Vec::new();
        for (_, row) in keyed {
            frame.check(0)?;
            let identity = self.distinct_on.as_ref().map(|keys| values(keys, &frame.on(row))).transpose()?;
            if identity.is_none_or(|identity| seen.insert(identity)) {
                output.push(values(&self.outputs, &frame.on(row))?.into());
            }
        }
        Ok(output.into())
    }

    /// The set-returning functions of a select list advance together, until the longest ends.
    fn expand_sets(&self, rows: Vec<Joined>, frame: &Frame) -> Result<Vec<Joined>> {
        let mut expanded = Vec::new();
        for mut row in rows {
            let sets = values(&self.sets, &frame.on(&row))?;
            let sets = sets.iter().map(|set| set.elements().unwrap_or_default()).collect_vec();
            for step in 0..sets.iter().map(|set| set.len()).max().unwrap_or(0) {
                row[self.item_count + aggregates::SETS] =
                    Some(sets.iter().map(|set| set.get(step).cloned().unwrap_or(Value::Null)).collect());
                expanded.push(row.clone());
            }
            frame.check(expanded.len())?;
        }
        Ok(expanded)
    }
}
