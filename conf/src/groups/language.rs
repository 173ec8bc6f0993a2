//! Settings that change what a statement means.

use crate::declare::settings;

settings! {
    pub struct LanguageSettings in language {
        /// `GROUP BY 1` means the first output column.
        "hive.groupby.position.alias" => group_by_position: bool = true, hive "false";
    }
}
