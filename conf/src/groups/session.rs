//! Settings for the session and for functions.

use crate::declare::settings;
use crate::value::choice;

choice! {
    pub enum MaskingDigest { Sha256 = "sha256", Sha512 = "sha512" }
}

settings! {
    pub struct SessionSettings in session {
        /// Expand `${...}` in statements.
        "hive.variable.substitute" => substitute_variables: bool = true;
        /// How many times variables may expand into other variables.
        "hive.variable.substitute.depth" => substitution_depth: usize = 40, within 0..=1000;
        /// The session's time zone, which `SET TIME ZONE` also sets. `LOCAL` is the server's own.
        "hive.local.time.zone" => time_zone: String = "LOCAL".into();
        /// Refuse casts between numbers and dates or timestamps.
        "hive.strict.timestamp.conversion" => strict_timestamp_conversion: bool = true;
        /// An integer cast to a timestamp counts seconds, not milliseconds.
        "hive.int.timestamp.conversion.in.seconds" => integer_timestamps_in_seconds: bool = false;
        /// Refuse a comparison that can lose digits, such as of a bigint with a string, instead of warning.
        "hive.strict.checks.type.safety" => strict_type_safety: bool = false, hive "true";
        /// The digest that `mask_hash` takes.
        "hive.masking.algo" => masking_digest: MaskingDigest = MaskingDigest::Sha256;
    }
}
