//! Function calls: aggregates, windows, the system functions, and failing those the analyzer's.

use std::rc::Rc;

use itertools::Itertools;
use skep_common::{Dialect, HiveType, Result};
use skep_functions::{FunctionContext, FunctionKind};
use sqlparser::ast::{
    self, DuplicateTreatment, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, OrderByExpr,
    WindowType,
};

use super::aggregates::{AGGREGATES, Aggregate, SETS, WINDOWS, Window, WindowFunction, aggregate_named};
use super::builtins::builtin;
use super::expr::record;
use super::json;
use super::query::SortKey;
use super::scope::Scope;
use super::{Attribute, Compiler, Expr, Fields, Frame, split_name, unsupported, values};
use crate::contents::system_function;
use crate::types::{Base, PgType};
use crate::value::Value;

impl Compiler<'_> {
    pub(super) fn function(&self, function: &ast::Function, scope: &Scope) -> Result<Expr> {
        let name = split_name(&function.name).1;
        let (arguments, list) = match &function.args {
            FunctionArguments::Subquery(query) if name == "array" => return self.subquery_values(query, scope),
            FunctionArguments::Subquery(query) => (vec![self.scalar_subquery(query, scope)?], None),
            FunctionArguments::List(list) => (self.arguments(&list.args, scope)?, Some(list)),
            FunctionArguments::None if name == "current_catalog" => {
                return Ok(self.call("current_database", Vec::new())?.0);
            }
            FunctionArguments::None => (Vec::new(), None),
        };
        let arguments = json::prepare_for_aggregate(&name, arguments);
        // The results of aggregates, windows and set-returning functions are read from extra items of the row.
        let computed = |kind: usize, position: usize, ty: PgType, fields| {
            scope.read_item(scope.item_count.get() + kind, &Attribute { fields, ..Attribute::new("", ty, position) })
        };
        let mut aggregate = None;
        if let Some((reduce, ty)) =
            aggregate_named(&name, arguments.first().map_or(Base::Text.into(), |first| first.ty))
        {
            let order_by = list.iter().flat_map(|list| &list.clauses).map(|clause| match clause {
                FunctionArgumentClause::OrderBy(keys) => self.sort_keys(keys, scope),
                other => Err(unsupported(other)),
            });
            let order_by = order_by.flatten_ok().try_collect()?;
            let filter = function.filter.as_ref().map(|filter| self.expr(filter, scope)).transpose()?;
            let is_distinct = list.is_some_and(|list| list.duplicate_treatment == Some(DuplicateTreatment::Distinct));
            aggregate = Some((Aggregate { reduce, arguments: arguments.clone(), is_distinct, order_by, filter }, ty));
        }
        match (&function.over, aggregate) {
            (Some(over), aggregate) => {
                let (window, ty) = self.window(&name, over, aggregate, scope)?;
                scope.windows.borrow_mut().push(window);
                Ok(computed(WINDOWS, scope.windows.borrow().len() - 1, ty, Fields::default()))
            }
            (None, Some((aggregate, ty))) => {
                scope.aggregates.borrow_mut().push(aggregate);
                Ok(computed(AGGREGATES, scope.aggregates.borrow().len() - 1, ty, Fields::default()))
            }
            (None, None) => match self.call(&name, arguments)? {
                (call, false) => Ok(call),
                (set, true) => {
                    let element = computed(SETS, scope.sets.borrow().len(), set.ty, set.fields.clone());
                    scope.sets.borrow_mut().push(set);
                    Ok(element)
                }
            },
        }
    }

    pub(super) fn arguments(&self, arguments: &[FunctionArg], scope: &Scope) -> Result<Vec<Expr>> {
        let written = arguments.iter().filter(|argument| **argument != FunctionArg::Unnamed(FunctionArgExpr::Wildcard));
        let compile = |argument: &FunctionArg| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.expr(expr, scope),
            FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(table)) => self.whole_row(table, scope),
            other => Err(unsupported(other)),
        };
        written.map(compile).collect()
    }

    fn sort_keys(&self, keys: &[OrderByExpr], scope: &Scope) -> Result<Vec<SortKey>> {
        keys.iter().map(|key| Ok(SortKey::new(self.expr(&key.expr, scope)?, key))).collect()
    }

    fn window(
        &self,
        name: &str,
        over: &WindowType,
        aggregate: Option<(Aggregate, PgType)>,
        scope: &Scope,
    ) -> Result<(Window, PgType)> {
        let WindowType::WindowSpec(ast::WindowSpec { window_name: None, window_frame: None, partition_by, order_by }) =
            over
        else {
            return Err(unsupported(format!("OVER {over}")));
        };
        let (function, ty) = match (name, aggregate) {
            (_, Some((aggregate, ty))) => (WindowFunction::Aggregate(aggregate), ty),
            ("row_number", _) => (WindowFunction::RowNumber, Base::Int8.into()),
            ("rank", _) => (WindowFunction::Rank, Base::Int8.into()),
            ("dense_rank", _) => (WindowFunction::DenseRank, Base::Int8.into()),
            _ => return Err(unsupported(format!("the window function {name}"))),
        };
        Ok((
            Window {
                function,
                partition_by: self.exprs(partition_by, scope)?,
                order_by: self.sort_keys(order_by, scope)?,
            },
            ty,
        ))
    }

    /// The call, and whether it returns a set. If so its value is an array, though its type is an element's.
    pub(super) fn call(&self, name: &str, mut arguments: Vec<Expr>) -> Result<(Expr, bool)> {
        if ["coalesce", "nullif", "greatest", "least"].contains(&name) {
            arguments = self.unify(arguments)?;
        }
        if name == "row" {
            return Ok((record(arguments), false));
        }
        if let ("pg_typeof", [value]) = (name, &arguments[..]) {
            let ty = self.world.named_object(Base::RegType, &value.ty.oid().into())?;
            return Ok((Expr::constant(Base::RegType, ty), false));
        }
        if let Some(call) = json::call(name, &arguments) {
            return Ok((call, false));
        }
        // A type's name may be called to cast.
        if let Some(base) = Base::ALL.iter().find(|base| base.facts().name == name && arguments.len() == 1) {
            return Ok((self.convert(arguments.remove(0), (*base).into())?, false));
        }
        let types = arguments.iter().map(|argument| argument.ty).collect_vec();
        let Some(function) = builtin(name, &types).or_else(|| system_function(name, &types)) else {
            return Ok((self.analyzers_call(name, arguments)?, gives_rows(name)));
        };
        let convert = |(position, argument)| match function.parameter_type(position) {
            Some(ty) => self.convert(argument, ty),
            None => Ok(argument),
        };
        let arguments: Vec<_> = arguments.into_iter().enumerate().map(convert).try_collect()?;
        let ty = function.result_type(arguments.first().map(|first| first.ty));
        let call = Expr::new(ty, move |frame| function.invoke(frame.world, &values(&arguments, frame)?));
        let fields = function.fields().iter().map(|(name, ty)| (Rc::from(*name), *ty)).collect();
        Ok((Expr { fields, ..call }, function.returns_set()))
    }

    /// The analyzer's functions fold a call on constants, so binding one for each row computes it.
    pub(super) fn analyzers_call(&self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        let function = if gives_rows(name) { skep_functions::table_function } else { skep_functions::call };
        let (is_set, name) = (gives_rows(name), skep_functions::resolve(name, Dialect::Postgres).into_owned());
        let bind = move |arguments: &[Expr], values: Vec<Value>, context: &FunctionContext| {
            let literals = arguments.iter().zip(values).map(|(argument, value)| value.to_literal(argument.ty, context));
            function(&name, literals.try_collect()?, context)
        };
        let constants = arguments.iter().map(|argument| argument.constant.clone().into()).collect();
        let result = bind(&arguments, constants, &self.world.context)?.ty;
        let call = move |frame: &Frame| Value::of(&bind(&arguments, values(&arguments, frame)?, &frame.world.context)?);
        let columns = match &result {
            HiveType::Array(row) if is_set && let HiveType::Struct(columns) = &**row => columns,
            _ => return Ok(Expr::new(computed_type(&result), call)),
        };
        if let [only] = &columns[..] {
            let first = |row: &Value| row.elements().and_then(|cells| cells.first().cloned());
            let ty = computed_type(&only.ty);
            return Ok(
                Expr::new(ty, call).map(ty, move |rows| rows.elements().into_iter().flatten().map(first).collect())
            );
        }
        let fields = columns.iter().map(|column| (column.name.as_str().into(), computed_type(&column.ty))).collect();
        Ok(Expr { fields, ..Expr::new(Base::Record, call) })
    }
}

fn gives_rows(name: &str) -> bool {
    skep_functions::kind_of(&skep_functions::resolve(name, Dialect::Postgres)) == Some(FunctionKind::Table)
}

/// The evaluator has no exact fractions.
fn computed_type(ty: &HiveType) -> PgType {
    match PgType::of_parameter(ty) {
        ty if ty.base == Base::Numeric => PgType { base: Base::Float8, ..ty },
        ty => ty,
    }
}
