//! Settings that choose between plans. None of them changes an answer.

use crate::Bytes;
use crate::declare::settings;
use crate::value::choice;

choice! {
    /// How an unhinted sort-merge bucket join picks the table that it streams.
    pub enum BigTablePolicy {
        AveragePartitionSize = "org.apache.hadoop.hive.ql.optimizer.AvgPartitionSizeBasedBigTableSelectorForAutoSMJ",
        TableSize = "org.apache.hadoop.hive.ql.optimizer.TableSizeBasedBigTableSelectorForAutoSMJ",
        Leftmost = "org.apache.hadoop.hive.ql.optimizer.LeftmostBigTableSelectorForAutoSMJ",
    }
}

settings! {
    pub struct PlannerSettings in planner {
        /// The number of shuffle partitions. Zero or less means one per core, and more than 4,096 means 4,096. Workers share them, with at least one each.
        "mapreduce.job.reduces" | "mapred.reduce.tasks" => shuffle_partitions: i64 = -1;
        /// The most memory that one query may use, within the server's limit. Empty means no limit of its own.
        "skep.query.memory.limit" => query_memory_limit: Option<Bytes> = None;
        /// Order joins by cost. Off, they run in the order written.
        "hive.cbo.enable" => order_joins_by_cost: bool = true;
        /// Answer queries from [materialized views](materialized-views.md) that are up to date.
        "hive.materializedview.rewriting" => use_materialized_views: bool = true;
        /// Let REBUILD read only the rows that were appended, and do nothing if there are none. Off, it runs the whole query.
        "hive.materializedview.rebuild.incremental" => incremental_rebuild: bool = true;
        /// Plan the rest of a query again when a step gives far more or fewer rows than expected, and remember the count
        /// for its next run.
        "hive.query.reexecution.enabled" => replanning: bool = true;
        /// A query is planned again only if a step gives this many rows, or its files have 20 bytes for each.
        "skep.query.reexecution.min.rows" => least_replanned_rows: u64 = 250_000;
        /// To try how plans bear wrong estimates: multiply the rows that each table is expected to have by this.
        "skep.debug.estimate.factor" => estimate_factor: f64 = 1.0, within 1e-9..=1e9;
        /// If set, it picks half of the tables, whose rows are divided by that factor instead.
        "skep.debug.estimate.seed" => estimate_seed: Option<u64> = None;
        /// Ignore MAPJOIN hints.
        "hive.ignore.mapjoin.hint" => ignore_map_join_hint: bool = false, hive "true";
        /// Join a small table by holding it in memory instead of shuffling both sides.
        "hive.auto.convert.join" => auto_map_join: bool = true;
        /// Choose a map join while planning when a side is known to be small. Off, the choice is made while running.
        "hive.auto.convert.join.noconditionaltask" => planned_map_join: bool = true;
        /// The most that the small sides of consecutive planned map joins may hold together. Empty means an eighth of
        /// the query's memory.
        "hive.auto.convert.join.noconditionaltask.size" => planned_map_join_bytes: Option<Bytes> = None, hive "10000000";
        /// A conditional join becomes a map join if a side ends under this size. Empty means a quarter of the query's
        /// memory.
        "hive.mapjoin.smalltable.filesize" => conditional_map_join_bytes: Option<Bytes> = None, hive "25000000";
        /// Join tables that are bucketed on the keys one bucket at a time.
        "hive.optimize.bucketmapjoin" => bucket_map_join: bool = true, hive "false";
        /// Turn a hinted map join of sorted buckets into a sort-merge bucket join.
        "hive.optimize.bucketmapjoin.sortedmerge" => hinted_merge_join: bool = true, hive "false";
        /// Use a sort-merge bucket join without a hint.
        "hive.auto.convert.sortmerge.join" => auto_merge_join: bool = true;
        /// Which table an unhinted sort-merge bucket join streams.
        "hive.auto.convert.sortmerge.join.bigtable.selection.policy"
            => big_table_policy: BigTablePolicy = BigTablePolicy::AveragePartitionSize;
        /// Fail with error 10136 when a hinted join cannot be a bucket map join.
        "hive.enforce.bucketmapjoin" => enforce_bucket_map_join: bool = false;
        /// Fail with error 10135 when a hinted join cannot be a sort-merge bucket join.
        "hive.enforce.sortmergebucketmapjoin" => enforce_merge_join: bool = false;
        /// Spread the keys that SKEWED BY declares over all partitions of a join that shuffles.
        "hive.optimize.skewjoin.compiletime" => declared_skew_join: bool = true, hive "false";
        /// Find hot keys while a join shuffles, and spread them over all partitions.
        "hive.optimize.skewjoin" => detected_skew_join: bool = true, hive "false";
        /// A join key with more rows than this is hot.
        "hive.skewjoin.key" => hot_key_rows: u64 = 100_000;
        /// Filter a scan by the keys that the other side of its join turns out to have.
        "hive.tez.dynamic.semijoin.reduction" => run_time_filters: bool = true;
        /// Skip the partitions whose values the other side of a join turns out not to have.
        "hive.tez.dynamic.partition.pruning" => run_time_partition_pruning: bool = true;
        /// Under ORDER BY with LIMIT, read the most promising parts of a table first, and skip the rows that can no
        /// longer be among the first.
        "skep.optimize.limit.bound" => bound_top_rows: bool = true;
        /// In a join with no key, search the held side by a range or by each branch of an OR. Off, every pair is compared.
        "skep.optimize.join.search" => search_joins: bool = true;
        /// Read only the buckets that can hold the keys that a filter names.
        "hive.tez.bucket.pruning" => bucket_pruning: bool = true;
        /// Sort the buckets of a table without SORTED BY on the bucket columns anyway.
        "hive.optimize.clustered.sort" => sort_unsorted_buckets: bool = true;
        /// Aggregate in a hash table before the shuffle.
        "hive.map.aggr" => map_side_aggregation: bool = true;
        /// Map-side aggregation gives up when it keeps more than this share of its rows, unless keys recur so often that
        /// the share will fall below it. 1 means never.
        "hive.map.aggr.hash.min.reduction" => map_side_min_reduction: f64 = 0.5, within 0.0..=1.0, hive "0.99";
        /// The rows that map-side aggregation reads before it checks that it reduces them.
        "hive.groupby.mapaggr.checkinterval" => map_side_check_rows: usize = 100_000, within 1..;
        /// Start a GROUP BY before the joins that only look up its keys' names, and before grouping sets repeat its rows.
        "hive.transpose.aggr.join" => group_early: bool = true, hive "false";
        /// Once a GROUP BY is expected to meet this many distinct values in its groups, and they are a quarter of its
        /// rows, DISTINCT aggregates mark the first row of each instead of grouping twice. 0 means always.
        "skep.groupby.distinct.mark.values" => marked_values: u64 = 500_000;
        /// Shuffle twice for a GROUP BY, first at random, so that no partition gets all the rows of a hot key.
        "hive.groupby.skewindata" => spread_group_by: bool = false;
        /// Aggregate sorted buckets as they stream, with no shuffle and no hash table.
        "hive.map.groupby.sorted" => sorted_group_by: bool = true;
    }
}
