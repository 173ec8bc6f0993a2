//! Expressions.

use skep_common::{Dialect, HiveType, Span};

use super::{Ident, ObjectName, Query};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    /// `$1` or `?`, counted from zero.
    Parameter(usize),
    /// Dotted names. Only the scope can tell which are the table, the column and its fields.
    Column(Vec<Ident>),
    /// `*` or `t.*`, as a select item or an argument.
    Star(Option<Box<ObjectName>>),
    /// A field of something other than a name: `a[0].f`.
    Field(Box<Expr>, Ident),
    /// `(value).*`, as a select item.
    Fields(Box<Expr>),
    Operator(Operator, Vec<Expr>),
    Call(Box<Call>),
    Cast(Box<Cast>),
    Interval(Box<Expr>, IntervalUnit),
    Subquery(Box<Subquery>),
    /// `left = ANY (array)`, and the other comparisons and quantifiers.
    QuantifiedArray(Operator, Quantifier, Box<[Expr; 2]>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// The digits without any suffix, and the type that they and the suffix give.
    Number(String, HiveType),
    String(String, StringStyle),
    /// `DATE '2020-01-02'` and the like.
    Typed(String, HiveType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StringStyle {
    Plain,
    /// Its author may have meant a name.
    DoubleQuoted,
    /// It has a backslash that its author may have meant as an escape, in standard quoting that they did not ask for.
    DoubtfulBackslash,
}

/// Negated forms such as `NOT LIKE` are a [`Operator::Not`] around the plain one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// Takes two or more operands, as `Or` does.
    And,
    Or,
    Not,
    Equal,
    NotEqual,
    NullSafeEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    IsNull,
    IsNotNull,
    IsTrue,
    IsNotTrue,
    IsFalse,
    IsNotFalse,
    /// The value, then the list.
    In,
    /// The value, then the two bounds.
    Between,
    Like,
    LikeAny,
    LikeAll,
    ILike,
    RLike,
    /// PostgreSQL's `~`.
    PosixMatch,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    IntegerDivide,
    Negative,
    Positive,
    BitAnd,
    BitOr,
    BitXor,
    BitNot,
    Concat,
    Index,
    /// `CASE value WHEN ...`: the value, then pairs, then any ELSE.
    Case,
    /// `CASE WHEN ...`: pairs, then any ELSE.
    When,
    /// `(a, b)`.
    Row,
}

impl Operator {
    /// The name under which Hive registers the operator as a function.
    pub fn function_name(self) -> &'static str {
        match self {
            Self::And => "and",
            Self::Or => "or",
            Self::Not => "not",
            Self::Equal => "=",
            Self::NotEqual => "<>",
            Self::NullSafeEqual => "<=>",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::IsNull => "isnull",
            Self::IsNotNull => "isnotnull",
            Self::IsTrue => "istrue",
            Self::IsNotTrue => "isnottrue",
            Self::IsFalse => "isfalse",
            Self::IsNotFalse => "isnotfalse",
            Self::In => "in",
            Self::Between => "between",
            Self::Like => "like",
            Self::LikeAny => "likeany",
            Self::LikeAll => "likeall",
            Self::ILike => "ilike",
            Self::RLike => "rlike",
            Self::PosixMatch => "textregexeq",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Modulo => "%",
            Self::IntegerDivide => "div",
            Self::Negative => "negative",
            Self::Positive => "positive",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::BitNot => "~",
            Self::Concat => "||",
            Self::Index => "index",
            Self::Case => "case",
            Self::When => "when",
            Self::Row => "struct",
        }
    }

    pub fn is_comparison(self) -> bool {
        use Operator::*;
        matches!(self, Equal | NotEqual | NullSafeEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }
}

/// A function call. `EXTRACT`, `TRIM` and the other special forms arrive as calls of the plain function.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: ObjectName,
    pub args: Vec<Expr>,
    pub distinct: bool,
    /// `f(x ORDER BY ...)`.
    pub order_by: Vec<SortKey>,
    pub within_group: Vec<SortKey>,
    pub filter: Option<Expr>,
    pub ignore_nulls: bool,
    pub over: Option<Window>,
}

impl Call {
    pub fn new(name: ObjectName, args: Vec<Expr>) -> Self {
        let (order_by, within_group) = (Vec::new(), Vec::new());
        Self { name, args, distinct: false, order_by, within_group, filter: None, ignore_nulls: false, over: None }
    }

    /// Whether the call has nothing but arguments.
    pub fn is_plain(&self) -> bool {
        let ordered = !self.order_by.is_empty() || !self.within_group.is_empty();
        !(self.distinct || ordered || self.ignore_nulls) && self.filter.is_none() && self.over.is_none()
    }
}

#[derive(Clone, Debug)]
pub struct Cast {
    pub value: Expr,
    pub target: HiveType,
    pub format: Option<String>,
    /// `::` is PostgreSQL's in either dialect.
    pub dialect: Dialect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntervalUnit {
    YearToMonth,
    DayToSecond,
    Year,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    /// The text names its own units, as in `INTERVAL '5 seconds'`.
    InText,
}

#[derive(Clone, Debug)]
pub struct Subquery {
    pub usage: SubqueryUsage,
    pub query: Query,
}

#[derive(Clone, Debug)]
pub enum SubqueryUsage {
    Scalar,
    Exists,
    /// `ARRAY(SELECT ...)`.
    Array,
    /// `IN` is `= ANY`.
    Quantified(Expr, Operator, Quantifier),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantifier {
    Any,
    All,
}

#[derive(Clone, Debug)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

#[derive(Clone, Debug, Default)]
pub struct Window {
    /// A window of the WINDOW clause, which supplies the parts that are missing here.
    pub base: Option<Ident>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub unit: FrameUnit,
    pub start: FrameBound,
    pub end: FrameBound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
    Groups,
}

/// No distance means UNBOUNDED.
#[derive(Clone, Debug)]
pub enum FrameBound {
    Preceding(Option<Box<Expr>>),
    CurrentRow,
    Following(Option<Box<Expr>>),
}

impl Expr {
    /// The text of a literal, with its sign. NULL and anything computed have none.
    pub fn literal_text(&self) -> Option<String> {
        match &self.kind {
            ExprKind::Literal(Literal::Boolean(value)) => Some(value.to_string()),
            ExprKind::Literal(Literal::Number(text, _) | Literal::String(text, _) | Literal::Typed(text, _)) => {
                Some(text.clone())
            }
            ExprKind::Operator(Operator::Negative, operands) => match &operands[0].kind {
                ExprKind::Literal(Literal::Number(digits, _)) => Some(format!("-{digits}")),
                _ => None,
            },
            _ => None,
        }
    }

    /// The name, if the expression is nothing but one.
    pub fn as_name(&self) -> Option<&Ident> {
        match &self.kind {
            ExprKind::Column(path) if path.len() == 1 => path.first(),
            _ => None,
        }
    }

    /// The expressions directly inside this one. A subquery's own are not among them.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Literal(_) | ExprKind::Parameter(_) | ExprKind::Column(_) | ExprKind::Star(_) => Vec::new(),
            ExprKind::Field(inner, _) | ExprKind::Fields(inner) | ExprKind::Interval(inner, _) => vec![inner],
            ExprKind::Operator(_, operands) => operands.iter().collect(),
            ExprKind::QuantifiedArray(_, _, operands) => operands.iter().collect(),
            ExprKind::Cast(cast) => vec![&cast.value],
            ExprKind::Subquery(subquery) => match &subquery.usage {
                SubqueryUsage::Quantified(left, ..) => vec![left],
                _ => Vec::new(),
            },
            ExprKind::Call(call) => {
                let window_order = call.over.iter().flat_map(|window| &window.order_by);
                let sort_keys = call.order_by.iter().chain(&call.within_group).chain(window_order);
                let partition_keys = call.over.iter().flat_map(|window| &window.partition_by);
                call.args
                    .iter()
                    .chain(&call.filter)
                    .chain(partition_keys)
                    .chain(sort_keys.map(|key| &key.expr))
                    .collect()
            }
        }
    }

    pub fn has_subquery(&self) -> bool {
        self.contains(&|inner| matches!(inner.kind, ExprKind::Subquery(_)))
    }

    /// Whether this expression, or one inside it, passes the test.
    pub fn contains(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.contains(test))
    }
}
