//! `sys.queries`, progress, and Ctrl-C in `skep sql`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use itertools::Itertools;
use skep_cli::client::Event;

use super::advice::{COMMON_JOINS, JOIN, skewed_tables};
use crate::server::{ENDLESS, NUMBERS, Server, send_signal, skep};

fn the_history_has_a_querys_figures() {
    let server = Server::start();
    let mut session = server.connect();
    session.run(&format!("{}; {COMMON_JOINS}; SET skep.query.memory.limit=64KB; {JOIN}", skewed_tables()));
    let columns = "state, progress, rows, seconds > 0, bytes_read > 1000, bytes_spilled > 0, peak_memory > 0, strategies LIKE '%Common Join%', sort_array(split(advice, ', '))";
    assert_eq!(
        session.run(&format!("SELECT {columns} FROM sys.queries WHERE text = '{JOIN}'")),
        ["finished | 1.0 | 1 | true | true | true | true | true | [\"hot key\",\"spill\"]"]
    );
}

fn the_history_is_bounded_and_quick_statements_do_not_push_out_slow_ones() {
    let server = Server::start_with(&["--hiveconf", "skep.history.size=10"]);
    let mut session = server.connect();
    session.run(NUMBERS);
    session.error(&format!("SET statement_timeout = 300; {ENDLESS}"));
    session.run(&format!("RESET ALL; {}", "USE default;".repeat(50)));
    let kept = session.run("SELECT text FROM sys.queries WHERE state <> 'running'");
    assert!(kept.len() == 10 && kept.contains(&ENDLESS.to_owned()), "{kept:?}");
}

fn progress_comes_as_notices_to_those_who_ask() {
    let server = Server::start();
    let (mut session, mut observer) = (server.connect(), server.connect());
    session.run(&format!("{NUMBERS}; SET skep.progress.interval.ms=10"));
    let query = "SELECT count(*) FROM numbers a, numbers b WHERE (a.n + b.n) % 7 < 7";
    let percentages = session
        .ask(query, b"")
        .notices
        .iter()
        .map(|notice| {
            notice.message.strip_prefix("progress: ").unwrap().split('%').next().unwrap().parse::<u32>().unwrap()
        })
        .collect_vec();
    assert!(percentages.is_sorted() && percentages.iter().any(|percent| (1..100).contains(percent)), "{percentages:?}");

    session.0.send_query(&format!("INSERT INTO numbers {ENDLESS}")).unwrap();
    let Some(Event::Notice(notice)) = session.0.next_event().unwrap() else { panic!("no notice") };
    observer.run(&format!("KILL QUERY {}", notice.message.split(' ').nth(4).unwrap()));
    observer.wait_for("SELECT id FROM sys.queries WHERE state = 'canceled'");
    assert_eq!(observer.run("SELECT count(*) FROM numbers"), ["3000"]);
}

fn ctrl_c_cancels_the_statement_and_ends_the_script() {
    let (server, home) = (Server::start(), tempfile::tempdir().unwrap());
    let script = format!("{NUMBERS}; SET skep.progress.interval.ms=10; {ENDLESS}; SELECT 'too far'");
    for place in [["--connect", &format!("127.0.0.1:{}", server.port)], ["--warehouse", home.path().to_str().unwrap()]]
    {
        let mut client = skep()
            .args(["sql", "-e", &script])
            .args(place)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut messages, mut text) = (BufReader::new(client.stderr.take().unwrap()), String::new());
        while !text.contains("progress: ") {
            assert!(messages.read_line(&mut text).unwrap() > 0, "{text}");
        }
        send_signal("INT", client.id());
        messages.read_to_string(&mut text).unwrap();
        let output = client.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(130) && output.stdout.is_empty() && text.contains("57014"),
            "{output:?} {text}"
        );
    }
}

/// util-linux's `script` gives the command a terminal.
fn a_terminal_gets_a_progress_bar() {
    let home = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(std::env::current_exe().unwrap(), home.path().join("skep")).unwrap();
    std::fs::write(home.path().join("s.hql"), format!("{NUMBERS}; {ENDLESS}")).unwrap();
    let mut terminal = Command::new("script");
    terminal
        .args(["-qec", "PATH=. exec skep sql -f s.hql", "/dev/null"])
        .envs([("SHELL", "/bin/sh"), ("TERM", "xterm")]);
    let mut terminal = terminal.current_dir(&home).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut screen, mut shown) = (BufReader::new(terminal.stdout.take().unwrap()), Vec::new());
    while !String::from_utf8_lossy(&shown).contains("──") {
        assert!(screen.read_until(b'%', &mut shown).unwrap() > 0, "{}", String::from_utf8_lossy(&shown));
    }
    terminal.stdin.as_ref().unwrap().write_all(b"\x03").unwrap();
    screen.read_to_end(&mut shown).unwrap();
    let shown = String::from_utf8_lossy(&shown);
    assert!(
        terminal.wait().unwrap().code() == Some(130) && shown.contains("57014") && !shown.contains("NOTICE"),
        "{shown}"
    );
}

scenarios![
    the_history_has_a_querys_figures,
    the_history_is_bounded_and_quick_statements_do_not_push_out_slow_ones,
    progress_comes_as_notices_to_those_who_ask,
    ctrl_c_cancels_the_statement_and_ends_the_script,
    a_terminal_gets_a_progress_bar,
];
