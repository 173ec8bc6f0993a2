//! Settings for the session and for functions.

use crate::declare::settings;

settings! {
    pub struct SessionSettings in session {
        /// Expand `${...}` in statements.
        "hive.variable.substitute" => substitute_variables: bool = true;
        /// How many times variables may expand into other variables.
        "hive.variable.substitute.depth" => substitution_depth: usize = 40, within 0..=1000;
    }
}
