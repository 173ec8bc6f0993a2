//! Turns a plan's expressions and calls into those that operators evaluate.

use std::sync::Arc;

use arrow::compute::SortOptions;
use arrow::datatypes::SchemaRef;
use datafusion_expr::{AggregateUDF, WindowFunctionDefinition};
use datafusion_physical_expr::PhysicalSortExpr;
use datafusion_physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use skep_common::{Error, Result};
use skep_functions::{FunctionContext, fold_of};
use skep_operators::aggregate::{Call, Reads};
use skep_operators::window::{WindowCall, WindowFunction};
use skep_operators::{Expression, Routing, WorkerRouting};
use skep_plan::physical::{AggregateCall, SetFunction, SortKey};
use skep_plan::{ColumnIndex, physical as plan};

/// For expressions over the rows of one input.
pub(crate) struct Lowering<'a> {
    columns: ColumnIndex,
    functions: &'a FunctionContext,
}

impl<'a> Lowering<'a> {
    pub fn over(schema: &SchemaRef, functions: &'a FunctionContext) -> Result<Self> {
        Ok(Self { columns: ColumnIndex::new(schema)?, functions })
    }

    pub fn one(&self, expression: &plan::Expression) -> Result<Expression> {
        self.columns.lower(&expression.bind(self.functions)?)
    }

    pub fn all(&self, expressions: &[plan::Expression]) -> Result<Vec<Expression>> {
        expressions.iter().map(|expression| self.one(expression)).collect()
    }

    pub fn order(&self, keys: &[SortKey]) -> Result<Vec<PhysicalSortExpr>> {
        let options = |key: &SortKey| SortOptions::new(key.descending, key.nulls_first);
        keys.iter().map(|key| Ok(PhysicalSortExpr::new(self.one(&key.value)?, options(key)))).collect()
    }

    pub fn routing(&self, routing: &plan::Routing) -> Result<Routing> {
        Ok(match routing {
            plan::Routing::Hash(keys) => Routing::Hash(self.all(keys)?),
            plan::Routing::Number(number) => Routing::Number(self.one(number)?),
            plan::Routing::Spread => Routing::Spread,
        })
    }

    pub fn worker_routing(&self, routing: &plan::WorkerRouting) -> Result<WorkerRouting> {
        Ok(match routing {
            plan::WorkerRouting::Hash(keys) => WorkerRouting::Hash(self.all(keys)?),
            plan::WorkerRouting::Bucket(bucket, buckets) => WorkerRouting::Bucket(self.one(bucket)?, *buckets),
            plan::WorkerRouting::Spread => WorkerRouting::Spread,
            plan::WorkerRouting::Everywhere => WorkerRouting::Everywhere,
            plan::WorkerRouting::First => WorkerRouting::First,
        })
    }

    pub fn aggregate_call(&self, call: &AggregateCall) -> Result<Call> {
        let reads = match &call.reads {
            plan::Reads::Rows { filter } => Reads::Rows { filter: filter.as_ref().map(|it| self.one(it)).transpose()? },
            plan::Reads::States(columns) => Reads::States(columns.clone()),
            plan::Reads::Unfinished(column) => Reads::Unfinished(*column),
        };
        Ok(Call {
            function: self.aggregate(&call.function, &call.arguments)?,
            reads,
            turn: call.turn,
            unfinished: call.unfinished,
        })
    }

    pub fn window_call(&self, call: &plan::WindowCall) -> Result<WindowCall> {
        let function = match &call.function {
            plan::WindowFunction::Positional(function) => WindowFunction::Positional(*function),
            plan::WindowFunction::Aggregate { function, distinct } => {
                let fold = fold_of(&*self.function(function)?).ok_or_else(|| Error::internal("a foreign aggregate"))?;
                WindowFunction::Aggregate { fold, distinct: *distinct }
            }
        };
        Ok(WindowCall { function, arguments: self.all(&call.arguments)?, frame: call.frame })
    }

    fn function(&self, function: &SetFunction) -> Result<Arc<AggregateUDF>> {
        match function.get_or_make(|recipe| recipe.bind(self.functions))? {
            WindowFunctionDefinition::AggregateUDF(function) => Ok(function),
            _ => Err(Error::internal("a window function stands where an aggregate should")),
        }
    }

    fn aggregate(&self, function: &SetFunction, arguments: &[plan::Expression]) -> Result<Arc<AggregateFunctionExpr>> {
        let builder = AggregateExprBuilder::new(self.function(function)?, self.all(arguments)?);
        Ok(Arc::new(builder.schema(Arc::clone(self.columns.schema())).alias(AggregateCall::NAME).build()?))
    }
}
