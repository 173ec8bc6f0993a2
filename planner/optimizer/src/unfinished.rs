//! An aggregate call that is shared between two GROUP BYs: the first gives a struct of states, and the second finishes it.

use std::sync::Arc;

use arrow::datatypes::{DataType, Schema};
use datafusion_common::{DFSchema, ScalarValue, internal_err};
use datafusion_expr::expr::AggregateFunction;
use datafusion_expr::function::AccumulatorArgs;
use datafusion_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Expr, ExprSchemable, Signature, Volatility};
use datafusion_physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion_physical_expr::expressions::lit;
use skep_common::Result;
use skep_operators::Expression;

/// It stands in a logical plan only. The physical planner runs `whole` in its place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Part {
    whole: Arc<AggregateUDF>,
    /// NULLs of the types that `whole` takes.
    arguments: Vec<ScalarValue>,
    /// Its one argument is the value of an unfinished part.
    pub continues: bool,
    pub unfinished: bool,
    result: DataType,
    signature: Signature,
}

impl Part {
    pub fn of(call: &AggregateFunction) -> Option<&Self> {
        call.func.inner().downcast_ref()
    }

    /// A call that reads what `call` does, and one that gives what it does from the first one's value in `states`.
    pub fn split(call: &AggregateFunction, input: &DFSchema, states: Expr) -> Result<[Expr; 2]> {
        let part = match Self::of(call) {
            Some(part) => part.clone(),
            None => {
                let null = |argument: &Expr| ScalarValue::try_from(argument.get_type(input)?);
                Self {
                    whole: Arc::clone(&call.func),
                    arguments: call.params.args.iter().map(null).collect::<Result<_, _>>()?,
                    continues: false,
                    unfinished: false,
                    result: Expr::AggregateFunction(call.clone()).get_type(input)?,
                    signature: Signature::user_defined(Volatility::Immutable),
                }
            }
        };
        let result = DataType::Struct(part.function(None, &Arc::new(Schema::empty()))?.state_fields()?.into());
        let first = AggregateUDF::from(Self { unfinished: true, result, ..part.clone() });
        let first = AggregateFunction { func: Arc::new(first), params: call.params.clone() };
        Ok([Expr::AggregateFunction(first), AggregateUDF::from(Self { continues: true, ..part }).call(vec![states])])
    }

    /// The whole function, over these arguments if it is to read rows.
    pub fn function(
        &self,
        arguments: Option<Vec<Expression>>,
        input: &Arc<Schema>,
    ) -> Result<Arc<AggregateFunctionExpr>> {
        let arguments = arguments.unwrap_or_else(|| self.arguments.iter().cloned().map(lit).collect());
        let builder = AggregateExprBuilder::new(Arc::clone(&self.whole), arguments);
        Ok(Arc::new(builder.schema(Arc::clone(input)).alias("state").build()?))
    }
}

impl AggregateUDFImpl for Part {
    fn name(&self) -> &str {
        self.whole.name()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> datafusion_common::Result<Vec<DataType>> {
        Ok(types.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> datafusion_common::Result<DataType> {
        Ok(self.result.clone())
    }

    fn accumulator(&self, _: AccumulatorArgs) -> datafusion_common::Result<Box<dyn Accumulator>> {
        internal_err!("a part of {} was planned as a whole", self.name())
    }
}
