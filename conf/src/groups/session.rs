//! Settings for the session and for functions.

use crate::Bytes;
use crate::declare::settings;
use crate::value::choice;

choice! {
    pub enum MaskingDigest { Sha256 = "sha256", Sha512 = "sha512" }
}

choice! {
    /// The Java class whose date patterns are followed.
    pub enum DateFormatter { DateTime = "DATETIME", Simple = "SIMPLE" }
}

choice! {
    pub enum ResolverStyle { Smart = "SMART" }
}

settings! {
    pub struct SessionSettings in session {
        /// Expand `${...}` in statements.
        "hive.variable.substitute" => substitute_variables: bool = true;
        /// How many times variables may expand into other variables.
        "hive.variable.substitute.depth" => substitution_depth: usize = 40, within 0..=1000;
        /// The session's time zone, which `SET TIME ZONE` also sets. `LOCAL` is the server's own.
        "hive.local.time.zone" => time_zone: String = "LOCAL".into();
        /// Refuse casts between numbers and dates or timestamps. Hive 2 never does.
        "hive.strict.timestamp.conversion" => strict_timestamp_conversion: bool = true;
        /// An integer cast to a timestamp counts seconds, not milliseconds.
        "hive.int.timestamp.conversion.in.seconds" => integer_timestamps_in_seconds: bool = false;
        /// Whether `date_format`, `from_unixtime` and `unix_timestamp` follow Java's `DateTimeFormatter` or its `SimpleDateFormat`. Empty takes what is common in scripts for either, and under Hive 2 is `SIMPLE`.
        "hive.datetime.formatter" => date_formatter: Option<DateFormatter> = None, hive "DATETIME";
        /// How `DATETIME` reads a day that its month lacks. Only Hive's default is built: it is the month's last day.
        "hive.datetime.formatter.resolver.style" => resolver_style: ResolverStyle = ResolverStyle::Smart;
        /// Refuse to compare a bigint with a double or text, and a decimal with text.
        "hive.strict.checks.type.safety" => strict_type_safety: bool = false, hive "true";
        /// The digest that `mask_hash` takes.
        "hive.masking.algo" => masking_digest: MaskingDigest = MaskingDigest::Sha256;
        /// Answer a query from memory if nothing that it depends on has changed since it last ran.
        "hive.query.results.cache.enabled" => result_cache: bool = true;
        /// A larger result is not cached.
        "hive.query.results.cache.max.entry.size" => cached_result_bytes: Bytes = Bytes(10 << 20);
        /// On HiveServer2's protocol, the columns of `*` and of `t.c` are named with their table, as `t.c`.
        "hive.resultset.use.unique.column.names" => qualify_column_names: bool = true;
        /// In [the `hive` command](command-line.md#skep-hive) and `skep sql`, print the column names before the rows.
        "hive.cli.print.header" => print_header: bool = false;
        /// In those, go on with a script after an error.
        "hive.cli.errors.ignore" => ignore_errors: bool = false;
        /// In those, show the current database in the prompt.
        "hive.cli.print.current.db" => prompt_shows_database: bool = false;
        /// Log the plan and advice of a statement that takes at least this many milliseconds. Empty means never.
        "skep.log.slow.query.ms" => slow_query_ms: Option<u64> = None;
        /// [Advice](advice.md) is given only if it could save this many milliseconds.
        "skep.advice.min.ms" => advice_least_ms: u64 = 20;
        /// And only if that is this share of the query's time.
        "skep.advice.min.share" => advice_least_share: f64 = 0.1, within 0.0..=1.0;
        /// Send a notice of a statement's progress at this interval, in milliseconds. Zero means never.
        "skep.progress.interval.ms" => progress_interval_ms: u64 = 0, within 0..=86400000;
    }
}
