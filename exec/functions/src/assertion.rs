//! An expression that fails the statement when a row breaks a rule.

use arrow::array::AsArray;
use arrow::datatypes::DataType;
use datafusion_common::DataFusionError;
use datafusion_expr::{ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};
use skep_common::{Error, SqlState};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Assertion {
    pub(crate) state: SqlState,
    pub(crate) message: String,
    signature: Signature,
}

impl Assertion {
    pub fn new(state: SqlState, message: impl Into<String>) -> Self {
        Self { state, message: message.into(), signature: Signature::any(2, Volatility::Immutable) }
    }

    /// `value`, unless `rule` is false.
    pub fn guard(self, value: Expr, rule: Expr) -> Expr {
        ScalarUDF::from(self).call(vec![value, rule])
    }

    /// A filter's condition that passes every row, unless `rule` is false. The optimizer leaves it in its place.
    pub fn filter(self, rule: Expr) -> Expr {
        self.with_volatility(Volatility::Volatile).guard(datafusion_expr::lit(true), rule)
    }

    pub(crate) fn with_volatility(self, volatility: Volatility) -> Self {
        Self { signature: Signature::any(2, volatility), ..self }
    }
}

impl ScalarUDFImpl for Assertion {
    fn name(&self) -> &str {
        "checked"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arg_types: &[DataType]) -> datafusion_common::Result<DataType> {
        Ok(arg_types[0].clone())
    }

    fn invoke_with_args(&self, mut call: ScalarFunctionArgs) -> datafusion_common::Result<ColumnarValue> {
        if call.args[1].to_array(call.number_rows)?.as_boolean().false_count() > 0 {
            return Err(DataFusionError::External(Error::new(self.state, &self.message).boxed()));
        }
        Ok(call.args.swap_remove(0))
    }
}
