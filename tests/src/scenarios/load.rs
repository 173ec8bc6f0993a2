//! A server under load: the queue, stalled clients, its limits, its memory and its log.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use itertools::Itertools;
use pgwire::messages::Message;
use pgwire::messages::startup::Startup;
use serde_json::Value;

use crate::server::{ENDLESS, NUMBERS, Server, Session};

/// Nine million rows are expected, so it is heavy. Only the first few are made.
const HEAVY: &str = "SELECT a.n FROM numbers a, numbers b WHERE a.n + b.n >= 0 LIMIT 1";

fn with_one_slot() -> (Server, Session) {
    let server = Server::start_with(&[
        "--hiveconf",
        "skep.queue.slots=1",
        "--hiveconf",
        "skep.queue.heavy.rows=50000",
        "--hiveconf",
        "hive.query.results.cache.enabled=false",
    ]);
    let mut session = server.connect();
    session.run(NUMBERS);
    (server, session)
}

fn id_of(observer: &mut Session, state: &str, text: &str) -> String {
    observer.wait_for(&format!("SELECT id FROM sys.queries WHERE state = '{state}' AND text = '{text}'"))
}

fn heavy_queries_queue_and_light_ones_pass_them() {
    let (server, mut observer) = with_one_slot();
    let first = server.connect().start(ENDLESS);
    let running = observer.wait_for(&format!("SELECT id FROM sys.queries WHERE text = '{ENDLESS}' AND strategies IS NOT NULL AND bytes_read > 0 AND peak_memory > 0"));
    let second = server.connect().start(HEAVY);
    let queued = id_of(&mut observer, "queued", HEAVY);

    assert_eq!(observer.run("INSERT INTO numbers VALUES (-1); SELECT min(n) FROM numbers WHERE n % 2 <> 0"), ["-1"]);
    assert_eq!(observer.run("SELECT relname FROM pg_class WHERE relname = 'numbers'"), ["numbers"]);
    assert_eq!(server.connect().error(&format!("SET statement_timeout = 100; {HEAVY}")).state, "57014");
    observer.run(&format!("KILL QUERY '{queued}'"));
    assert_eq!(second.join().unwrap().error.unwrap().state, "57014");

    let third = server.connect().start(HEAVY);
    let waiting = id_of(&mut observer, "queued", HEAVY);
    observer.run(&format!("KILL QUERY {running}"));
    assert_eq!(first.join().unwrap().error.unwrap().message, "canceling statement due to KILL QUERY");
    assert_eq!(third.join().unwrap().rows.len(), 1);
    assert_eq!(
        observer.run(&format!("SELECT state, queued_seconds > 0 FROM sys.queries WHERE id = {waiting}")),
        ["finished | true"]
    );
}

fn a_stalled_client_or_an_idle_cursor_holds_up_no_query_and_no_writer() {
    let (server, mut other) = with_one_slot();
    let flood = "SELECT a.n, repeat(string(b.n), 50) FROM numbers a, numbers b";
    let (mut stalled, mut idle) = (server.connect(), server.connect());
    stalled.0.send_query(flood).unwrap();
    id_of(&mut other, "paused", flood);
    idle.run(&format!("BEGIN; DECLARE c CURSOR FOR {flood}; FETCH 1 FROM c"));

    assert_eq!(other.run(HEAVY).len(), 1);
    other.run("INSERT OVERWRITE TABLE numbers VALUES (1); DROP TABLE numbers");
    assert_eq!(idle.run("FETCH 20000 FROM c").len(), 20_000);

    let cursor = other.wait_for("SELECT id FROM sys.queries WHERE text LIKE 'DECLARE%' AND state = 'paused'");
    other.run(&format!("KILL QUERY {cursor}"));
    assert_eq!(idle.error("FETCH ALL FROM c").state, "57014");
}

fn a_connection_past_the_limit_is_refused_until_another_closes() {
    let server = Server::start_with(&["--max-connections", "2"]);
    let (mut kept, closed) = (server.connect(), server.connect());
    let refusal = server.connect_as("tester").err().unwrap();
    assert_eq!(refusal.message(), "too many connections: the server already has its 2 sessions");
    assert!(refusal.hint().unwrap().contains("--max-connections"));
    drop(closed);
    kept.wait_for("SELECT count(*) FROM pg_stat_activity HAVING count(*) = 1");
    assert!((0..1000).any(|_| server.connect_as("tester").is_ok()));
}

/// What the server says to a client that logs in and announces a query of this length.
fn answer_to_announced_length(server: &Server, length: u32) -> String {
    let (mut startup, mut bytes) = (Startup::new(), Default::default());
    startup.parameters.insert("user".into(), "tester".into());
    startup.encode(&mut bytes).unwrap();
    let (mut socket, mut answer) = (TcpStream::connect(("127.0.0.1", server.port)).unwrap(), Vec::new());
    socket.write_all(&[&bytes[..], b"Q", &length.to_be_bytes()].concat()).unwrap();
    socket.read_to_end(&mut answer).unwrap();
    String::from_utf8_lossy(&answer).into_owned()
}

fn a_message_too_long_for_the_limit_or_the_memory_is_refused_unread() {
    let server = Server::start_with(&["--memory-limit", "128MB"]);
    assert!(answer_to_announced_length(&server, 100 << 20).contains("longer than the limit of 67108864"));
    assert!(answer_to_announced_length(&server, 60 << 20).contains("53200"));
    assert_eq!(server.connect().run(&format!("SELECT 1 -- {}", "x".repeat(2 << 20))), ["1"]);
}

/// Each holds a few batches of wide rows, and together they hold twice the limit.
fn stalled_clients_are_stopped_and_the_queries_of_others_are_not() {
    let server =
        Server::start_with(&["--memory-limit", "128MB", "--hiveconf", "hive.query.results.cache.enabled=false"]);
    let (mut session, mut bystander) = (server.connect(), server.connect());
    session.run(NUMBERS);
    bystander.run("DECLARE small CURSOR WITH HOLD FOR SELECT n FROM numbers ORDER BY n; FETCH 1 FROM small");
    for cursor in 0..12 {
        let sql = format!(
            "DECLARE c{cursor} CURSOR WITH HOLD FOR SELECT repeat(string(n + 1000), 20000) FROM numbers; FETCH 1 FROM c{cursor}"
        );
        assert!(session.ask(&sql, b"").error.is_none_or(|error| error.state == "53200"));
        assert_eq!(bystander.run("SELECT sum(n) FROM numbers WHERE n % 2 = 0"), ["2248500"]);
    }
    let stopped =
        bystander.wait_for("SELECT text FROM sys.queries WHERE sqlstate = '53200' AND text LIKE 'DECLARE c%'");
    let has_shrunk = |_| {
        std::thread::sleep(Duration::from_millis(50));
        server.megabytes("RssAnon") < 150
    };
    assert!((0..1000).any(has_shrunk));
    let fetch = format!("FETCH ALL FROM {}", stopped.split(' ').nth(1).unwrap());
    assert!(["53200", "55000"].contains(&session.error(&fetch).state.as_str()));
    assert_eq!(bystander.run("FETCH ALL FROM small").len(), 2999);
}

fn huge_values_are_made_a_few_at_a_time() {
    let server = Server::start_with(&["--memory-limit", "128MB"]);
    let mut session = server.connect();
    session.run(NUMBERS);
    assert_eq!(session.run("SELECT length(max(repeat(string(n + 1000), 50000))) FROM numbers"), ["200000"]);
    assert_eq!(session.error("SELECT repeat(string(n + 1000), 10000000) FROM numbers").state, "53200");
    assert!(server.peak_megabytes() < 160, "{} MB", server.peak_megabytes());
}

fn a_query_that_turns_out_heavy_waits_for_a_slot() {
    let (server, mut observer) = with_one_slot();
    let first = server.connect().start(ENDLESS);
    let running = id_of(&mut observer, "running", ENDLESS);
    // Nothing shows the planner that each row makes hundreds.
    let hundreds = "LATERAL VIEW explode(split(space(199), ' '))";
    let surprise = format!("SELECT count(*) FROM (SELECT 1) one {hundreds} a {hundreds} b {hundreds} c");
    observer.wait_for(&format!("SELECT id FROM sys.queries WHERE id = {running} AND bytes_read > 0"));
    let second = server.connect().start(&surprise);
    observer.wait_for("SELECT id FROM sys.queries WHERE state = 'queued' AND text LIKE 'SELECT count(*)%'");
    observer.run(&format!("KILL QUERY {running}"));
    assert_eq!(first.join().unwrap().error.unwrap().state, "57014");
    assert_eq!(second.join().unwrap().rows, [["8000000"]]);
}

fn two_hundred_connections_fit_in_a_gigabyte() {
    let server = Server::start_with(&["--memory-limit", "1GB"]);
    server.connect().run(NUMBERS);
    let mut sessions = (0..200).map(|_| server.connect()).collect_vec();
    for (n, session) in sessions.iter_mut().enumerate() {
        assert_eq!(session.run(&format!("SELECT n FROM numbers WHERE n = {n}")), [n.to_string()]);
    }
    let used = server.megabytes("RssAnon");
    assert!(used < 512, "{used} MB");
}

fn a_panic_fails_its_statement_alone() {
    let server = Server::start();
    let (mut session, mut other) = (server.connect(), server.connect());
    other.run(NUMBERS);
    other.run("BEGIN; DECLARE c CURSOR FOR SELECT n FROM numbers; FETCH 1 FROM c");
    std::fs::write(server.warehouse().join(".skep/fault"), "0 panic").unwrap();
    assert_eq!(session.error("INSERT INTO numbers VALUES (7)").state, "XX000");
    assert_eq!(other.run("FETCH ALL FROM c").len(), 2999);
    assert_eq!(session.run("INSERT INTO numbers VALUES (7); SELECT count(*) FROM numbers"), ["3001"]);
    assert_eq!(
        session.run("SELECT text FROM sys.queries WHERE sqlstate = 'XX000'"),
        ["INSERT INTO numbers VALUES (7)"]
    );
}

fn each_statement_is_one_line_of_the_log_and_a_slow_one_has_its_plan() {
    let mut server = Server::start_with(&["--log-format", "json"]);
    let mut session = server.connect();
    session.run("SELECT 1\n+ 1; SET skep.log.slow.query.ms=0; SELECT explode(array(1, 2))");
    session.run("RESET");
    session.error("SELEC 3");
    let (_, log) = server.stop("TERM");
    let lines = log
        .lines()
        .filter(|line| line.starts_with('{'))
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .collect_vec();
    let statements = lines.iter().filter(|line| line["message"] == "statement");
    let shown = statements.map(|line| {
        format!("{} {} {} {} {}", line["user"], line["text"], line["state"], line["rows"], line["sqlstate"])
    });
    assert_eq!(
        shown.collect_vec(),
        [
            r#""tester" "SELECT 1\n+ 1" "finished" 1 null"#,
            r#""tester" "SET skep.log.slow.query.ms ..." "finished" 0 null"#,
            r#""tester" "SELECT explode(array(1, 2))" "finished" 2 null"#,
            r#""tester" "RESET" "finished" 0 null"#,
            r#""tester" "SELEC 3" "failed" 0 "42601""#,
        ]
    );
    let plans = lines.iter().filter_map(|line| line["plan"].as_str()).collect_vec();
    assert!(plans.len() == 1 && plans[0].contains("Lateral View") && plans[0].contains("[rows=2 "), "{plans:?}");
}

scenarios![
    heavy_queries_queue_and_light_ones_pass_them,
    a_stalled_client_or_an_idle_cursor_holds_up_no_query_and_no_writer,
    a_connection_past_the_limit_is_refused_until_another_closes,
    a_message_too_long_for_the_limit_or_the_memory_is_refused_unread,
    stalled_clients_are_stopped_and_the_queries_of_others_are_not,
    huge_values_are_made_a_few_at_a_time,
    a_query_that_turns_out_heavy_waits_for_a_slot,
    two_hundred_connections_fit_in_a_gigabyte,
    a_panic_fails_its_statement_alone,
    each_statement_is_one_line_of_the_log_and_a_slow_one_has_its_plan,
];
