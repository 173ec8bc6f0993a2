//! What becomes of a TRANSFORM's processes.

use std::time::Duration;

use crate::server::Server;

fn a_query_that_ends_early_kills_what_its_program_started() {
    let server = Server::start_with(&["--allow-transform"]);
    let sleeper =
        server.connect().run("SELECT TRANSFORM(1) USING 'sh -c \"sleep 600 & yes $!\"' AS id LIMIT 1").remove(0);
    let is_asleep = || std::fs::read_to_string(format!("/proc/{sleeper}/stat")).is_ok_and(|stat| !stat.contains(") Z"));
    let outlives = (0..3_000).all(|_| {
        std::thread::sleep(Duration::from_millis(20));
        is_asleep()
    });
    assert!(sleeper.parse::<u32>().is_ok() && !outlives, "process {sleeper} is still running");
}

scenarios![a_query_that_ends_early_kills_what_its_program_started];
