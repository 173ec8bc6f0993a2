//! The limits of `docs/limits.md`: past each, a statement gets an error that names it, and the server goes on.

mod files;
mod statements;
mod values;
mod workers;

use std::ops::Deref;

use files::*;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use statements::*;
use values::*;
use workers::*;

use crate::server::{Server, Session};

/// Of the processor, so that a busy machine does not matter. An unoptimised build needs a fraction of it.
const MOST_SECONDS: u64 = 120;

/// A server that is killed if it works for too long, and fails the test if it has passed its memory by much.
struct Capped(Server, u64);

impl Capped {
    fn start() -> Self {
        Self::with(&[], 1024)
    }

    fn with(flags: &[&str], megabytes: u64) -> Self {
        let server = Server::start_with(&[flags, &["--memory-limit", &format!("{megabytes}MiB")]].concat());
        let seconds = Rlimit { current: Some(MOST_SECONDS), maximum: Some(MOST_SECONDS) };
        prlimit(Pid::from_raw(server.process_id() as i32), Resource::Cpu, seconds).unwrap();
        Self(server, megabytes)
    }
}

impl Deref for Capped {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.0
    }
}

impl Drop for Capped {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let peak = self.0.peak_megabytes();
            assert!(peak <= self.1 + self.1 / 4, "the server held {peak} MB");
        }
    }
}

#[track_caller]
fn assert_refused(session: &mut Session, statement: &str, limit: &str) {
    let error = session.ask(statement, b"").error.unwrap_or_else(|| panic!("no error from {statement:.80}"));
    assert!(error.state.starts_with("54") && error.message.contains(limit), "{statement:.80}: {error}");
    assert_eq!(session.run("SELECT 1"), ["1"]);
}

scenarios![
    deep_statements_are_refused,
    views_and_macros_count_as_if_written_out,
    large_statements_are_refused,
    variables_cannot_grow_without_end,
    the_deepest_type_survives_a_restart_and_a_deeper_one_is_refused,
    a_write_has_limits_on_its_partitions_and_headers,
    large_values_are_refused,
    long_lines_from_programs_and_clients_are_refused,
    one_groups_array_must_fit_in_memory,
    a_decompression_bomb_is_refused,
    deeply_nested_files_are_refused,
    every_codec_stops_at_a_quarter_of_the_memory,
    a_columnar_file_that_claims_too_much_is_refused,
    a_huge_manifest_or_export_is_refused_unread,
    large_constants_stay_on_the_server_or_are_refused,
];
