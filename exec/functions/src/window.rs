//! The window functions, and aggregates with OVER.

use arrow::datatypes::{DataType, FieldRef};
use datafusion_common::internal_err;
use datafusion_expr::expr::{Sort, WindowFunction, WindowFunctionParams};
use datafusion_expr::function::{PartitionEvaluatorArgs, WindowUDFFieldArgs};
use datafusion_expr::{Expr, PartitionEvaluator, Signature, Volatility, WindowFrame, WindowUDF, WindowUDFImpl};
use serde::{Deserialize, Serialize};
use skep_common::{Dialect, Error, HiveType, Result, SqlState};

use crate::binding::{Call, Identity, Modifiers};
use crate::registry::{self, functions};
use crate::{
    AggregateOptions, FunctionContext, FunctionKind, Typed, Unify, aggregate, common_type, kind_of, replace_set_calls,
};

functions! { Window "Window functions";
    /// The row's number in its partition, from 1.
    "row_number()", "row_number() OVER (ORDER BY y)" => "1; 2; 3; 4", |call| rank(Ranking::RowNumber, call);
    /// One more than the number of rows that sort before this one.
    "rank([ignored, ...])", "rank() OVER (ORDER BY x)" => "1; 2; 2; 4", |call| rank(Ranking::Rank, call);
    /// The rank without gaps after ties.
    "dense_rank([ignored, ...])", "dense_rank() OVER (ORDER BY x)" => "1; 2; 2; 3", |call| rank(Ranking::DenseRank, call);
    /// The rank on a scale from 0 to 1.
    "percent_rank([ignored, ...])", "round(percent_rank() OVER (ORDER BY x), 2)" => "0.0; 0.33; 0.33; 1.0",
        |call| rank(Ranking::PercentRank, call);
    /// The share of rows that sort before this one or with it.
    "cume_dist([ignored, ...])", "cume_dist() OVER (ORDER BY x)" => "0.25; 0.75; 0.75; 1.0",
        |call| rank(Ranking::CumulativeShare, call);
    /// Which of `n` groups of nearly equal size holds the row.
    "ntile(n)", "ntile(3) OVER (ORDER BY y)" => "1; 1; 2; 3", |call| match call.constant_integer(0)? {
        tiles @ 1.. => rank(Ranking::Tile(tiles as usize), call),
        _ => Err(call.invalid("the number of groups must be positive")),
    };
    /// The value `distance` rows earlier, or `default`. Takes IGNORE NULLS.
    "lag(value[, distance[, default]])", "lag(y) OVER (ORDER BY y)" => "NULL; 2; 4; 5", |call| shift(call, -1);
    /// The value `distance` rows later, or `default`. Takes IGNORE NULLS.
    "lead(value[, distance[, default]])", "lead(y, 2, 0) OVER (ORDER BY y)" => "5; 9; 0; 0", |call| shift(call, 1);
    /// The frame's first value. Takes IGNORE NULLS.
    "first_value(value[, ignore_nulls])", "first_value(y) OVER (ORDER BY y)" => "2; 2; 2; 2", |call| edge(call, FrameEdge::First);
    /// The frame's last value. Takes IGNORE NULLS.
    "last_value(value[, ignore_nulls])", "last_value(s, true) OVER (ORDER BY y)" => "a; b; b; b", |call| edge(call, FrameEdge::Last);
    /// The frame's `n`th value, counting from 1. Takes IGNORE NULLS.
    "nth_value(value, n)", "nth_value(y, 2) OVER (ORDER BY y)" => "NULL; 4; 4; 4", nth;
}

/// A function that goes by where a row is in its partition. The window operator computes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Positional {
    Ranking(Ranking),
    /// Its argument is the value.
    Edge {
        edge: FrameEdge,
        /// How many values lie between the edge and the one that it gives.
        skipped: usize,
        ignore_nulls: bool,
    },
    /// Its arguments are the value, the distance and the default.
    Shift {
        rows: i64,
        ignore_nulls: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Ranking {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumulativeShare,
    Tile(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FrameEdge {
    First,
    Last,
}

#[derive(Clone, Debug)]
pub struct WindowOptions {
    pub distinct: bool,
    pub ignore_nulls: bool,
    pub within_group: Option<(Typed, bool)>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<Sort>,
    pub frame: WindowFrame,
}

/// Calls a window function, or an aggregate function over a window.
pub fn window(name: &str, args: Vec<Typed>, options: WindowOptions, context: &FunctionContext) -> Result<Typed> {
    let WindowOptions { distinct, ignore_nulls, within_group, partition_by, order_by, frame } = options;
    let refuse = |clause| Err(Error::new(SqlState::WINDOWING_ERROR, format!("{name} does not take {clause}")));
    let value = match kind_of(name) {
        Some(FunctionKind::Aggregate) if ignore_nulls => return refuse("IGNORE NULLS"),
        Some(FunctionKind::Aggregate) => {
            aggregate(name, args, AggregateOptions { distinct, within_group, order: None }, context)?
        }
        _ if distinct => return refuse("DISTINCT"),
        _ if within_group.is_some() => return refuse("WITHIN GROUP"),
        _ => registry::bind(
            name,
            &[FunctionKind::Window],
            args,
            Modifiers { ignore_nulls, ..Modifiers::default() },
            None,
            context,
        )?,
    };
    replace_set_calls(value, |call| {
        let mut function = match call.expr {
            Expr::AggregateFunction(aggregate) => WindowFunction::new(aggregate.func, aggregate.params.args),
            Expr::WindowFunction(function) => *function,
            other => return Err(Error::internal(format!("{other} cannot take a window"))),
        };
        let (partition_by, order_by, window_frame) = (partition_by.clone(), order_by.clone(), frame.clone());
        function.params = WindowFunctionParams { partition_by, order_by, window_frame, distinct, ..function.params };
        Ok(function.into())
    })
}

pub(crate) fn rank(ranking: Ranking, call: Call) -> Result<Typed> {
    declare(Positional::Ranking(ranking), call)
}

fn shift(call: Call, direction: i64) -> Result<Typed> {
    let mut call = call.or(1, 1).or(2, Typed::null(HiveType::Void));
    let distance = call.constant_integer(1)?;
    if distance < 0 {
        return Err(call.invalid("the distance cannot be negative"));
    }
    let ty = call.ty(0).clone();
    if common_type(&ty, call.ty(2), Unify::Comparison).is_none() {
        return Err(call.wrong_type(2, &ty.to_string()));
    }
    call.cast(2, &ty)?;
    let rows = direction * distance.min(i32::MAX.into());
    declare(Positional::Shift { rows, ignore_nulls: call.modifiers.ignore_nulls }, call)
}

/// What one of skep's window functions computes.
pub fn positional(function: &WindowUDF) -> Option<Positional> {
    Some(function.inner().downcast_ref::<Declared>()?.function)
}

fn edge(mut call: Call, edge: FrameEdge) -> Result<Typed> {
    let ignore_nulls = match call.args.get(1) {
        None => call.modifiers.ignore_nulls,
        Some(flag) if flag.ty == HiveType::Boolean && flag.constant().is_some() => *flag == true.into(),
        Some(_) => return Err(call.not_constant(1, "boolean")),
    };
    // The two ways to ignore NULLs make one function.
    call.modifiers.ignore_nulls = ignore_nulls;
    call.keep_arguments(1);
    declare(Positional::Edge { edge, skipped: 0, ignore_nulls }, call)
}

fn nth(mut call: Call) -> Result<Typed> {
    if call.args[1].is_null() {
        call.args = vec![Typed::null(call.ty(0).clone()), 1.into()];
    }
    let Ok(skipped) = usize::try_from(call.constant_integer(1)?.saturating_sub(1)) else {
        return Err(Error::new(SqlState::INVALID_ARGUMENT_FOR_NTH_VALUE_FUNCTION, "nth_value counts from 1"));
    };
    call.args.truncate(1);
    declare(Positional::Edge { edge: FrameEdge::First, skipped, ignore_nulls: call.modifiers.ignore_nulls }, call)
}

pub(crate) fn declare(function: Positional, mut call: Call) -> Result<Typed> {
    let (ty, args) = match function {
        Positional::Shift { .. } | Positional::Edge { .. } => (call.ty(0).clone(), call.take_exprs()),
        _ if call.modifiers.ignore_nulls => return Err(call.invalid("IGNORE NULLS does not apply")),
        Positional::Ranking(Ranking::PercentRank | Ranking::CumulativeShare) => (HiveType::Double, Vec::new()),
        Positional::Ranking(_) if call.dialect() == Dialect::Postgres => (HiveType::BigInt, Vec::new()),
        Positional::Ranking(_) => (HiveType::Int, Vec::new()),
    };
    let identity = call.identity(ty.clone());
    let signature = Signature::user_defined(Volatility::Immutable);
    let function = Declared { identity, modifiers: call.modifiers, signature, function };
    Ok(Typed::new(WindowUDF::from(function).call(args), ty))
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Declared {
    pub identity: Identity,
    pub modifiers: Modifiers,
    signature: Signature,
    function: Positional,
}

impl WindowUDFImpl for Declared {
    fn name(&self) -> &str {
        &self.identity.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> datafusion_common::Result<Vec<DataType>> {
        Ok(types.to_vec())
    }

    fn field(&self, args: WindowUDFFieldArgs) -> datafusion_common::Result<FieldRef> {
        Ok(self.identity.ty.field(args.name()))
    }

    fn partition_evaluator(&self, _: PartitionEvaluatorArgs) -> datafusion_common::Result<Box<dyn PartitionEvaluator>> {
        internal_err!("{} is computed by the window operator", self.name())
    }
}
