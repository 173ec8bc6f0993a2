//! A server with workers, each a process of its own on loopback.

mod access;
mod failures;
mod membership;
mod plans;
mod reach;
mod shares;
pub mod workers;

use access::*;
use failures::*;
use membership::*;
use plans::*;
use reach::*;
use shares::*;

scenarios![
    each_worker_scans_and_aggregates_its_share,
    a_bucket_join_sends_only_its_results,
    a_map_join_broadcasts_only_the_small_side,
    a_common_join_spills_within_each_workers_limit,
    declared_and_sampled_hot_keys_are_spread_over_workers,
    workers_write_one_file_for_each_bucket,
    a_stalled_worker_gets_few_files_and_then_a_smaller_share,
    workers_of_different_sizes_get_different_shares,
    a_small_worker_works_through_the_partitions_of_a_large_one,
    a_worker_is_sent_only_the_files_that_it_reads,
    a_cte_and_the_source_of_a_multi_insert_are_computed_once,
    a_side_that_two_workers_copy_is_shuffled_among_many,
    a_query_is_retried_when_a_worker_is_killed,
    an_insert_is_whole_and_single_when_a_worker_is_killed,
    a_worker_that_is_lost_after_rows_went_out_fails_the_query,
    a_worker_that_returns_is_used_again,
    a_cancel_and_a_killed_server_stop_the_workers,
    what_cannot_spill_fails_alone_on_a_worker,
    local_workers_are_restarted_and_end_with_their_server,
    beyond_loopback_both_ends_need_tls,
    a_worker_with_tls_serves_only_its_authoritys_certificates,
    a_worker_refuses_another_version,
    a_worker_keeps_to_its_own_paths,
    the_server_reads_and_writes_what_a_worker_cannot_reach,
    a_transaction_uses_workers_until_it_reads_its_own_files,
    workers_find_and_write_changed_rows_and_the_server_removes_the_old,
    sql_functions_and_macros_run_on_workers,
    local_workers_serve_no_other_server,
    a_server_takes_its_first_worker_later_and_forgets_it_at_a_restart,
    a_dropped_worker_finishes_its_statements_and_gets_no_more,
    a_statement_starts_again_if_a_dropped_worker_is_stopped_too_soon,
    a_worker_with_two_names_is_used_once,
    only_an_administrator_changes_or_sees_the_workers,
    changes_of_workers_that_make_no_sense_are_refused,
];
