//! What the system catalog holds: its relations and its functions. Nothing here knows how a query is run.

mod access;
mod attribute;
mod class;
mod definitions;
mod functions;
mod key;
mod names;
mod oids;
mod relations;
mod settings;
mod text;
mod ty;
mod world;

pub use functions::{Function, is_system_function, system_function};
pub use names::Found;
pub use world::World;

use relations::system_relation;
use skep_functions::SYSTEM_SCHEMAS;
