//! Expressions, and the functions that they call.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use datafusion_common::ScalarValue;
use datafusion_expr::{
    AggregateUDF, Operator, ScalarUDF, WindowFrame, WindowFrameBound, WindowFrameUnits, WindowFunctionDefinition,
};
use datafusion_physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use datafusion_physical_expr::expressions::{
    BinaryExpr, CaseExpr, CastExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, LikeExpr, Literal, NegativeExpr,
    NotExpr,
};
use datafusion_physical_expr::{PhysicalSortExpr, ScalarFunctionExpr};
use skep_common::{Error, HiveType, Result, SqlState};
use skep_functions::{Binder, Identity, Modifiers, Origin, Outline, ScalarRecipe, SetRecipe};
use skep_operators::Expression;

use super::{Reader, Wire, Writer, plain, records, unknown, variants};

/// The top of an expression.
enum Node {
    Column(String, usize),
    Literal(ScalarValue),
    Binary(Expression, String, Expression),
    Not(Expression),
    Negative(Expression),
    IsNull(Expression),
    IsNotNull(Expression),
    Cast(Expression, DataType),
    Like {
        text: Expression,
        pattern: Expression,
        negated: bool,
        ignores_case: bool,
    },
    Case {
        operand: Option<Expression>,
        branches: Vec<(Expression, Expression)>,
        otherwise: Option<Expression>,
    },
    InList {
        value: Expression,
        list: Vec<Expression>,
        negated: bool,
    },
    /// Thousands of constants are far smaller as one column.
    InConstants {
        value: Expression,
        list: ArrayRef,
        negated: bool,
    },
    Call(Arc<ScalarUDF>, Vec<Expression>),
}

impl Node {
    fn of(expression: &Expression) -> Result<Self> {
        let own = Expression::clone;
        Ok(if let Some(column) = expression.downcast_ref::<Column>() {
            Self::Column(column.name().to_owned(), column.index())
        } else if let Some(literal) = expression.downcast_ref::<Literal>() {
            Self::Literal(literal.value().clone())
        } else if let Some(binary) = expression.downcast_ref::<BinaryExpr>() {
            Self::Binary(own(binary.left()), format!("{:?}", binary.op()), own(binary.right()))
        } else if let Some(not) = expression.downcast_ref::<NotExpr>() {
            Self::Not(own(not.arg()))
        } else if let Some(negative) = expression.downcast_ref::<NegativeExpr>() {
            Self::Negative(own(negative.arg()))
        } else if let Some(test) = expression.downcast_ref::<IsNullExpr>() {
            Self::IsNull(own(test.arg()))
        } else if let Some(test) = expression.downcast_ref::<IsNotNullExpr>() {
            Self::IsNotNull(own(test.arg()))
        } else if let Some(cast) = expression.downcast_ref::<CastExpr>() {
            Self::Cast(own(cast.expr()), cast.cast_type().clone())
        } else if let Some(like) = expression.downcast_ref::<LikeExpr>() {
            let (negated, ignores_case) = (like.negated(), like.case_insensitive());
            Self::Like { text: own(like.expr()), pattern: own(like.pattern()), negated, ignores_case }
        } else if let Some(case) = expression.downcast_ref::<CaseExpr>() {
            let branches = case.when_then_expr().to_vec();
            Self::Case { operand: case.expr().cloned(), branches, otherwise: case.else_expr().cloned() }
        } else if let Some(test) = expression.downcast_ref::<InListExpr>() {
            let (value, negated) = (own(test.expr()), test.negated());
            let constants = test.list().iter().map(|item| Some(item.downcast_ref::<Literal>()?.value().clone()));
            match constants.collect::<Option<Vec<_>>>().and_then(|it| ScalarValue::iter_to_array(it).ok()) {
                Some(list) => Self::InConstants { value, list, negated },
                None => Self::InList { value, list: test.list().to_vec(), negated },
            }
        } else if let Some(call) = expression.downcast_ref::<ScalarFunctionExpr>() {
            Self::Call(Arc::new(call.fun().clone()), call.args().to_vec())
        } else {
            return Err(Error::unsupported(format!("the expression {expression} on a worker")));
        })
    }

    fn into_expression(self, reader: &Reader) -> Result<Expression> {
        let scope = &reader.scope;
        Ok(match self {
            Self::Column(name, index) => Arc::new(Column::new(&name, index)),
            Self::Literal(value) => Arc::new(Literal::new(value)),
            Self::Binary(left, operator, right) => {
                let operator = Operator::from_proto_name(&operator).ok_or_else(|| unknown(&operator))?;
                Arc::new(BinaryExpr::new(left, operator, right))
            }
            Self::Not(operand) => Arc::new(NotExpr::new(operand)),
            Self::Negative(operand) => Arc::new(NegativeExpr::new(operand)),
            Self::IsNull(operand) => Arc::new(IsNullExpr::new(operand)),
            Self::IsNotNull(operand) => Arc::new(IsNotNullExpr::new(operand)),
            Self::Cast(operand, to) => Arc::new(CastExpr::new(operand, to, None)),
            Self::Like { text, pattern, negated, ignores_case } => {
                Arc::new(LikeExpr::new(negated, ignores_case, text, pattern))
            }
            Self::Case { operand, branches, otherwise } => Arc::new(CaseExpr::try_new(operand, branches, otherwise)?),
            Self::InList { value, list, negated } => Arc::new(InListExpr::try_new(value, list, negated, scope)?),
            Self::InConstants { value, list, negated } => {
                Arc::new(InListExpr::try_new_from_array(value, list, negated, scope)?)
            }
            Self::Call(function, arguments) => {
                Arc::new(ScalarFunctionExpr::try_new(function, arguments, scope, Arc::clone(&reader.options))?)
            }
        })
    }
}

plain!(Binder, HiveType, Modifiers, SqlState);

records! {
    Outline { ty, constant }
    Identity { name, arguments, ty }
    Origin { binder, arguments }
    SortOptions { descending, nulls_first }
    PhysicalSortExpr { expr, options }
}

variants! {
    Node {
        Column(name, index), Literal(value), Binary(left, operator, right), Not(operand), Negative(operand),
        IsNull(operand), IsNotNull(operand), Cast(operand, to), Case { operand, branches, otherwise },
        InList { value, list, negated }, InConstants { value, list, negated }, Call(function, arguments),
        Like { text, pattern, negated, ignores_case },
    }
    ScalarRecipe { Kernel { origin, identity }, Assertion { state, message, is_volatile } }
    SetRecipe { Own { identity, modifiers }, Stock { name } }
    WindowFrameUnits { Rows, Range, Groups }
    WindowFrameBound { Preceding(distance), CurrentRow, Following(distance) }
}

impl Wire for Expression {
    fn put(&self, out: &mut Writer) -> Result<()> {
        Node::of(self)?.put(out)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        Node::take(from)?.into_expression(from)
    }
}

impl Wire for Arc<[Outline]> {
    fn put(&self, out: &mut Writer) -> Result<()> {
        self.to_vec().put(out)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        Vec::take(from).map(Self::from)
    }
}

impl Wire for ScalarUDF {
    fn put(&self, out: &mut Writer) -> Result<()> {
        let recipe = ScalarRecipe::of(self).filter(|recipe| recipe.bind(out.functions).is_ok());
        recipe.ok_or_else(|| cannot_travel(self.name()))?.put(out)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        ScalarRecipe::take(from)?.bind(from.surroundings.functions).map(Arc::unwrap_or_clone)
    }
}

impl Wire for WindowFunctionDefinition {
    fn put(&self, out: &mut Writer) -> Result<()> {
        let recipe = Some(SetRecipe::of(self)).filter(|it| it.bind(out.functions).is_ok_and(|again| again == *self));
        recipe.ok_or_else(|| cannot_travel(self.name()))?.put(out)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        SetRecipe::take(from)?.bind(from.surroundings.functions)
    }
}

fn cannot_travel(function: &str) -> Error {
    Error::unsupported(format!("this use of {function} on a worker"))
}

impl Wire for AggregateFunctionExpr {
    fn put(&self, out: &mut Writer) -> Result<()> {
        WindowFunctionDefinition::from(Arc::new(AggregateUDF::clone(self.fun()))).put(out)?;
        (self.expressions(), self.name().to_owned()).put(out)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        let WindowFunctionDefinition::AggregateUDF(function) = Wire::take(from)? else {
            return Err(unknown("aggregate"));
        };
        let (arguments, name): (_, String) = Wire::take(from)?;
        Ok(AggregateExprBuilder::new(function, arguments).schema(Arc::clone(&from.scope)).alias(name).build()?)
    }
}

impl Wire for WindowFrame {
    fn put(&self, out: &mut Writer) -> Result<()> {
        (self.units, (self.start_bound.clone(), self.end_bound.clone())).put(out)
    }

    fn take(from: &mut Reader) -> Result<Self> {
        let (units, (start, end)) = Wire::take(from)?;
        Ok(Self::new_bounds(units, start, end))
    }
}
