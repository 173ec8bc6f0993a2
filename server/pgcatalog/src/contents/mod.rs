//! What the system catalog holds: its relations and its functions. Nothing here knows how a query is run.

mod access;
mod attribute;
mod class;
mod definitions;
mod functions;
mod key;
mod names;
pub mod oids;
mod relations;
mod settings;
pub mod text;
pub mod ty;
mod world;

pub(crate) use functions::{Argument, Function, Functions, functions, is_system_function, system_function};
pub use names::Found;
pub use relations::{Cells, SystemRelation, system_relation};
pub use world::{SYSTEM_SCHEMAS, World};
