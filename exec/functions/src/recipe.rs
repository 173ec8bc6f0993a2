//! Functions as plain data. A function is a closure, so a worker is told how it was bound, and binds it again.

use std::sync::Arc;

use datafusion_common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion_expr::{Expr, ScalarUDF, Volatility, WindowFunctionDefinition, col};
use serde::{Deserialize, Serialize};
use skep_common::{Dialect, Error, HiveType, Result, SqlState};

use crate::aggregate::{AVERAGE_OF_SUMS, Aggregate};
use crate::binding::Kernel;
use crate::fusion::Fusion;
use crate::window::Declared;
use crate::{
    Assertion, Direction, FunctionContext, FunctionKind, Grid, Identity, JavaCall, Modifiers, Outline, PathStep, Typed,
    registry, unqualified,
};

/// The ways in which a scalar function comes to be.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Binder {
    /// A function that is called by this name.
    Registry(String),
    Cast(HiveType),
    PostgresCast(HiveType),
    /// The check that a text fits a column of this type.
    Assignment(HiveType),
    CastFormat(HiveType),
    /// With its unit.
    Interval(String),
    Field(usize),
    MatchPath {
        row: usize,
        pattern: Vec<PathStep>,
    },
    Fusion(Fusion),
    NormalizedKey,
    ComparisonKey,
    SortableBytes,
    SortKey(Vec<Direction>),
    ExactKey(Grid),
    /// With the type that it is compared with.
    NestedKey(HiveType),
    Java(Box<JavaCall>),
}

/// The binding that made a function, perhaps among others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub binder: Binder,
    pub arguments: Arc<[Outline]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ScalarRecipe {
    Kernel { origin: Origin, identity: Identity },
    Assertion { state: SqlState, message: String, is_volatile: bool },
}

/// An aggregate or window function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetRecipe {
    identity: Identity,
    modifiers: Modifiers,
}

impl ScalarRecipe {
    /// `None` for a function that only this process can compute.
    pub fn of(function: &ScalarUDF) -> Option<Self> {
        if let Some(Assertion { state, message, .. }) = function.inner().downcast_ref() {
            let is_volatile = function.signature().volatility == Volatility::Volatile;
            return Some(Self::Assertion { state: *state, message: message.clone(), is_volatile });
        }
        let Kernel { origin, identity, .. } = function.inner().downcast_ref()?;
        Some(Self::Kernel { origin: origin.clone()?, identity: identity.clone() })
    }

    pub fn bind(&self, context: &FunctionContext) -> Result<Arc<ScalarUDF>> {
        let (origin, identity) = match self {
            Self::Kernel { origin, identity } => (origin, identity),
            Self::Assertion { state, message, is_volatile } => {
                let volatility = if *is_volatile { Volatility::Volatile } else { Volatility::Immutable };
                return Ok(Arc::new(Assertion::new(*state, message).with_volatility(volatility).into()));
            }
        };
        let mut found = None;
        origin.bind(context)?.expr.apply(|expr| {
            let Expr::ScalarFunction(call) = expr else { return Ok(TreeNodeRecursion::Continue) };
            let is_wanted = call.func.inner().downcast_ref::<Kernel>().is_some_and(|it| it.identity == *identity);
            found = is_wanted.then(|| Arc::clone(&call.func));
            Ok(if is_wanted { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
        })?;
        found.ok_or_else(|| not_on_workers(&identity.name))
    }
}

impl Origin {
    fn bind(&self, context: &FunctionContext) -> Result<Typed> {
        let arguments = stand_ins(&self.arguments);
        let argument = |position: usize| arguments.get(position).cloned().unwrap_or(Typed::null(HiveType::Void));
        match &self.binder {
            Binder::Registry(name) => bind_by_name(name, arguments, Modifiers::default(), context),
            Binder::Cast(to) => crate::cast(argument(0), to, context),
            Binder::PostgresCast(to) => crate::postgres::cast(argument(0), to, context),
            Binder::Assignment(to) => crate::postgres::assign(argument(0), to, context),
            Binder::CastFormat(to) => {
                crate::cast_format(argument(0), to, argument(1).constant_text().unwrap_or_default(), context)
            }
            Binder::Interval(unit) => crate::interval(argument(0), unit, context),
            Binder::Field(position) => crate::scalar::field_at(argument(0), *position, context),
            Binder::MatchPath { row, pattern } => crate::match_path(argument(0), *row, pattern.clone(), context),
            Binder::Fusion(fusion) => fusion.bind(arguments, context),
            Binder::NormalizedKey => Ok(crate::normalize_key(argument(0))),
            Binder::ComparisonKey => Ok(crate::comparison_key(argument(0))),
            Binder::SortableBytes => Ok(crate::canonical::as_bytes(argument(0))),
            Binder::SortKey(directions) => {
                crate::sort_key(arguments.into_iter().zip(directions.iter().copied()).collect(), context)
            }
            Binder::ExactKey(grid) => Ok(grid.key(argument(0))),
            Binder::Java(call) => call.apply(arguments, context),
            Binder::NestedKey(other) => Ok(crate::nested_keys::keys_against(argument(0), other, context)),
        }
    }
}

impl SetRecipe {
    pub fn identity(&self) -> &Identity {
        &self.identity
    }

    /// `None` for a function that this crate did not bind.
    pub fn of(function: &WindowFunctionDefinition) -> Option<Self> {
        let own = match function {
            WindowFunctionDefinition::AggregateUDF(function) => {
                function.inner().downcast_ref::<Aggregate>().map(|it| it.identity.clone())
            }
            WindowFunctionDefinition::WindowUDF(function) => {
                function.inner().downcast_ref::<Declared>().map(|it| (it.identity.clone(), it.modifiers))
            }
        };
        own.map(|(identity, modifiers)| Self { identity, modifiers })
    }

    pub fn bind(&self, context: &FunctionContext) -> Result<WindowFunctionDefinition> {
        let Identity { name, arguments, ty } = &self.identity;
        let bound = if unqualified(name) == AVERAGE_OF_SUMS {
            let dialect = if name == AVERAGE_OF_SUMS { Dialect::Hive } else { Dialect::Postgres };
            crate::average_of_sums(dialect, stand_ins(arguments), ty.clone(), context)?
        } else {
            bind_by_name(name, stand_ins(arguments), self.modifiers, context)?
        };
        let mut found = None;
        crate::replace_set_calls(bound, |call| {
            found = match &call.expr {
                Expr::AggregateFunction(call) => Some(Arc::clone(&call.func).into()),
                Expr::WindowFunction(call) => Some(call.fun.clone()),
                _ => None,
            };
            Ok(call.expr)
        })?;
        found.ok_or_else(|| not_on_workers(name))
    }
}

fn bind_by_name(name: &str, arguments: Vec<Typed>, modifiers: Modifiers, context: &FunctionContext) -> Result<Typed> {
    let kinds = [FunctionKind::Scalar, FunctionKind::Aggregate, FunctionKind::Window, FunctionKind::Table];
    registry::bind(name, &kinds, arguments, modifiers, None, context)
}

/// The constants, and a column for each other argument.
fn stand_ins(arguments: &[Outline]) -> Vec<Typed> {
    let stand_in = |(position, Outline { ty, constant }): (usize, &Outline)| match constant {
        Some(value) => Typed::literal(value.clone(), ty.clone()),
        None => Typed::new(col(format!("c{position}")), ty.clone()),
    };
    arguments.iter().enumerate().map(stand_in).collect()
}

fn not_on_workers(name: &str) -> Error {
    Error::unsupported(format!("this use of {name} on a worker"))
}
