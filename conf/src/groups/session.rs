//! Settings for the session and for functions.

use crate::Bytes;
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
        /// Answer a query from memory if nothing that it depends on has changed since it last ran.
        "hive.query.results.cache.enabled" => result_cache: bool = true;
        /// A larger result is not cached.
        "hive.query.results.cache.max.entry.size" => cached_result_bytes: Bytes = Bytes(10 << 20);
        /// Log the plan and advice of a statement that takes at least this many milliseconds. Empty means never.
        "skep.log.slow.query.ms" => slow_query_ms: Option<u64> = None;
        /// Send a notice of a statement's progress at this interval, in milliseconds. Zero means never.
        "skep.progress.interval.ms" => progress_interval_ms: u64 = 0, within 0..=86400000;
    }
}
