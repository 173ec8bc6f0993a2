//! How a function is declared, and how a call to it becomes an expression.

mod call;
mod kernel;
mod output;
mod parameter;

pub use call::{Call, Modifiers};
pub use kernel::{Identity, Kernel, Operand, Outline};
pub use output::{Budget, DayCount, ReturnType};
pub use parameter::{
    BigInt, Bytes, Compiled, Date, Days, Double, Int, Nanos, Needle, Nullable, Parameter, Sought, Span, Text, Texts,
    Timestamp, Unscaled,
};
