//! The web page, `/metrics` and `/health`.

mod browser;

use itertools::Itertools;
use pgwire::tokio::tokio_rustls::rustls::{ClientConnection, StreamOwned};
use serde_json::json;

pub use browser::chromium;

use super::advice::{COMMON_JOINS, JOIN, skewed_tables};
use crate::driver::{tls_config, tls_file};
use crate::http::{self, exchange, get};
use crate::server::{ENDLESS, NUMBERS, Server};

use browser::Browser;

const DESKTOP: u32 = 1280;
const PHONE: u32 = 360;

/// The text of what sticks out sideways, has no size, or can be scrolled sideways.
const OUT_OF_VIEW: &str = "(() => {
    const isOut = (box) => box.left < 0 || box.right > document.documentElement.clientWidth || box.width == 0;
    const out = [...document.querySelectorAll('.step, .step .number, .time, .name, h1, dd')]
        .filter((it) => isOut(it.getBoundingClientRect()));
    const scrolling = [document.documentElement, ...document.querySelectorAll('.plan, .sheet, .step')]
        .filter((it) => it.scrollWidth > it.clientWidth);
    return [...out, ...scrolling].map((it) => it.innerText.slice(0, 80));
})()";

/// The address of the last link before some text.
fn link_to<'a>(page: &'a str, text: &str) -> &'a str {
    let before = &page[..page.find(text).unwrap_or_else(|| panic!("no {text} in {page}"))];
    before.rsplit("href=\"").next().unwrap().split('"').next().unwrap()
}

fn chromium_shows_the_hot_key_and_the_advice_and_scripts_as_text() {
    let server = Server::start_with(&["--http-port", "0"]);
    let script = "<script>document.title = 1 + 1</script>";
    let query = format!("{JOIN} WHERE string(f.v) <> '{script}'");
    server.connect().run(&format!("{}; {COMMON_JOINS}; {query}", skewed_tables()));
    let mut browser = Browser::start(&server);
    let list = browser.open("/");
    let page = browser.open(link_to(&list, JOIN));
    for wanted in ["The key 7 has about", "SET hive.optimize.skewjoin=true;", "Common Join", "<rect class=\"hot\""] {
        assert!(page.contains(wanted), "no {wanted} in {page}");
    }
    for document in [list, page] {
        assert!(
            document.contains("&lt;script&gt;document.title = 1 + 1&lt;/script&gt;")
                && document.matches("<script").count() == 1,
            "{document}"
        );
    }
}

/// On which side of each join the joins before it are.
#[derive(Clone, Copy)]
enum Shape {
    Streamed,
    Held,
}

/// Runs them on tables with long names, and gives the address of their page.
fn twelve_joins(server: &Server, shape: Shape) -> String {
    let table = |number| format!("a_table_whose_name_is_far_too_long_for_one_line_of_a_phone_{number}");
    let mut session = server.connect();
    for number in 0..=12 {
        session.run(&format!("CREATE TABLE IF NOT EXISTS {} AS VALUES (1 k), (2), (3)", table(number)));
    }
    let join = |sql, number| match shape {
        Shape::Held => {
            format!("SELECT /*+ MAPJOIN(a) */ b.k FROM {} b LEFT JOIN ({sql}) a ON a.k = b.k", table(number))
        }
        Shape::Streamed => format!("{sql} JOIN {} t{number} ON t{number}.k = t{}.k + 0", table(number), number - 1),
    };
    session.run(&(1..=12).fold(format!("SELECT t0.k FROM {} t0", table(0)), join));
    format!("/queries/{}", session.run("SELECT max(id) FROM sys.queries WHERE state = 'finished'")[0])
}

fn chromium_finds_every_step_of_twelve_joins_on_screen_at_any_width() {
    let server = Server::start_with(&["--http-port", "0"]);
    let plans = [Shape::Streamed, Shape::Held].map(|shape| twelve_joins(&server, shape));
    server.connect().run(&format!("{}; {COMMON_JOINS}; {JOIN}", skewed_tables()));
    let small_plan = link_to(&get(&server, "/", None).1, JOIN).to_owned();
    let long_name = link_to(&get(&server, "/tables", None).1, "a_table_whose").to_owned();
    let mut browser = Browser::start(&server);
    for width in [DESKTOP, PHONE] {
        browser.set_width(width);
        for path in &plans {
            browser.open(path);
            let titles =
                browser.evaluate("[...document.querySelectorAll('.step h3')].map((it) => it.innerText)").to_string();
            assert_eq!([titles.matches("Join").count(), titles.matches("Table Scan").count()], [12, 13]);
            assert_eq!(browser.evaluate(OUT_OF_VIEW), json!([]), "{path} at {width}");
            let tops = "[...document.querySelectorAll('.step')].map((it) => it.getBoundingClientRect())";
            let gaps = browser
                .evaluate(&format!("{tops}.map((box, n, all) => box.top - (all[n - 1] ?? box).bottom).slice(1)"));
            assert!(gaps.as_array().unwrap().iter().all(|gap| (0.0..30.0).contains(&gap.as_f64().unwrap())), "{gaps}");
        }
        for path in ["/", "/tables", &small_plan, &long_name] {
            browser.open(path);
            assert_eq!(browser.evaluate(OUT_OF_VIEW), json!([]), "{path} at {width}");
        }
    }
}

fn chromium_keeps_the_scroll_and_what_is_open_across_a_reload() {
    const PLACE: &str = "[scrollY, [...document.querySelectorAll('details[open]')].map((it) => it.id)]";
    let server = Server::start_with(&["--http-port", "0"]);
    let finished = twelve_joins(&server, Shape::Streamed);
    let mut observer = server.connect();
    observer.run(NUMBERS);
    let endless = server.connect().start(ENDLESS);
    let id = observer.wait_for(&format!("SELECT id FROM sys.queries WHERE text = '{ENDLESS}' AND peak_memory > 0"));
    let mut browser = Browser::start(&server);
    browser.set_width(PHONE);
    // A running query's page reloads by itself.
    for (path, reload) in [(finished, "location.reload()"), (format!("/queries/{id}"), "")] {
        browser.open(&path);
        let opened = browser.evaluate(
            "(fold => (fold.open = true, scrollTo(0, 321), fold.id))(document.querySelector('.step details'))",
        );
        browser.leave_by(reload);
        assert_eq!(browser.evaluate(PLACE), json!([321, [opened]]), "{path}");
    }
    observer.run(&format!("KILL QUERY {id}"));
    endless.join().unwrap();
}

fn has_all(page: &str, wanted: &[&str]) {
    for wanted in wanted {
        assert!(page.contains(wanted), "no {wanted} in {page}");
    }
}

fn tables_are_filtered_and_paged_and_each_has_its_sizes() {
    let server = Server::start_with(&["--http-port", "0"]);
    let create = |number| format!("CREATE TABLE t{number:03} (n INT) CLUSTERED BY (n) INTO 2 BUCKETS");
    server.connect().run(&format!(
        "{}; INSERT INTO t099 VALUES (1); INSERT INTO t119 VALUES (1), (2), (3); CREATE TABLE u (n INT) STORED AS ORC",
        (0..120).map(create).join(";")
    ));
    let page = |query: &str| get(&server, &format!("/tables?{query}"), None).1;
    has_all(&page(""), &["1 to 100 of 121", ">t099<", "2.0×", "LazySimpleSerDe", "no files"]);
    has_all(&page("page=99"), &["101 to 121 of 121", ">t119<", ">6 B<", "Bucket 1: ", "OrcSerde"]);
    let names = |query: &str| page(query).matches("href=\"/tables/").count();
    assert_eq!(["filter=T11+clustered", "filter=orc&page=x", "filter=%22%3E%3Cb%3E"].map(names), [10, 1, 0]);
    has_all(&page("filter=%22%3E%3Cb%3E"), &["value=\"&quot;&gt;&lt;b&gt;\""]);
}

fn a_tables_page_shows_as_much_as_sql_would() {
    let server = Server::start_with(&["--http-port", "0"]);
    server.connect().run(
        "CREATE USER queen PASSWORD 'jelly'; CREATE USER drone PASSWORD 'nectar'; CREATE USER wasp PASSWORD 'sting';
         CREATE TABLE stores (s STRING);
         CREATE VIEW sweet AS SELECT s FROM stores WHERE s <> '<sour>';
         GRANT SELECT ON TABLE stores TO drone; GRANT INSERT ON TABLE stores TO wasp",
    );
    server.connect_as("queen:jelly").unwrap().run("INSERT INTO stores VALUES ('royal')");
    let [queen, drone, wasp] = ["queen:jelly", "drone:nectar", "wasp:sting"].map(Some);
    let list = get(&server, "/tables", queen).1;
    let (table, view) = (link_to(&list, ">stores<"), link_to(&list, ">sweet<"));
    has_all(&get(&server, table, queen).1, &["/stores</code>", "History", "CREATE TABLE", "royal", "6 B"]);
    has_all(&get(&server, view, queen).1, &["&lt;sour&gt;"]);
    let (readers, writers) = (get(&server, table, drone).1, get(&server, table, wasp).1);
    assert!(readers.contains(">INSERT<") && !readers.contains("royal"), "{readers}");
    for page in [writers, get(&server, "/tables", wasp).1] {
        assert!(page.contains("stores") && !page.contains("History") && !page.contains("6 B"), "{page}");
    }
    assert_eq!(get(&server, view, drone).0, 404);
    assert!(!get(&server, "/tables?filter=view", drone).1.contains("sweet"));
    assert_eq!(get(&server, "/nowhere", None).0, 401);
}

fn errors_cut_text_and_wrong_addresses_are_shown_for_what_they_are() {
    let server = Server::start_with(&["--http-port", "0"]);
    let mut session = server.connect();
    session.error("SELECT nmae FROM (SELECT 1 AS name) t");
    session.run(&format!("SELECT length('{}')", "é".repeat(9000)));
    let list = get(&server, "/", None).1;
    has_all(&list, &["é…</code>"]);
    has_all(&get(&server, link_to(&list, "SELECT nmae"), None).1, &["Error 42703", "</div><dl><dt>Hint</dt><dd>"]);
    has_all(&get(&server, link_to(&list, "SELECT length"), None).1, &["é… </span>", "Only the first 16.0 KiB"]);
    for path in ["/nowhere", "/queries/x", "/queries/%ff", "/tables/99999999999999999999", "/tables/1/2"] {
        let (status, page) = get(&server, path, None);
        assert!(status == 404 && page.contains("<h1>Not found</h1>") && page.contains("<nav>"), "{page}");
    }
}

fn a_querys_page_names_the_views_that_it_used_and_declined() {
    let server = Server::start_with(&["--http-port", "0"]);
    let mut session = server.connect();
    session.run("CREATE TABLE t AS VALUES (1 k, 2 v), (1, 3), (2, 4)");
    session.run("CREATE MATERIALIZED VIEW sums AS SELECT k, sum(v) AS total FROM t GROUP BY k");
    for (query, note) in [
        ("SELECT sum(v) FROM t", ">uses materialized view</a>: sums"),
        ("SELECT max(v) FROM t", ">not materialized view sums</a>: "),
    ] {
        session.run(query);
        has_all(&get(&server, link_to(&get(&server, "/", None).1, query), None).1, &["How it was planned", note]);
    }
}

fn tables_show_their_layout_and_balance() {
    let server = Server::start_with(&["--http-port", "0"]);
    server.connect().run(
        "CREATE TABLE t (n INT COMMENT '<b>') PARTITIONED BY (p STRING) CLUSTERED BY (n) INTO 2 BUCKETS TBLPROPERTIES ('bucketing_version'='1');
         INSERT INTO t PARTITION (p='a') VALUES (1), (3), (5), (2)",
    );
    let (_, list) = get(&server, "/tables", None);
    assert!(
        list.contains("PARTITIONED BY (p)</code> <code>CLUSTERED BY (n)</code> <code>INTO 2 BUCKETS")
            && list.contains("Bucket 1: 6 B"),
        "{list}"
    );
    let (_, page) = get(&server, link_to(&list, ">t</a>"), None);
    assert!(["<b>1.5</b> times the mean", "p=a", "&lt;b&gt;"].iter().all(|wanted| page.contains(wanted)), "{page}");
}

fn a_running_query_shows_with_its_plan_and_in_the_metrics() {
    let server = Server::start_with(&["--http-port", "0"]);
    let mut observer = server.connect();
    observer.run(NUMBERS);
    let endless = server.connect().start(ENDLESS);
    let id = observer.wait_for(&format!("SELECT id FROM sys.queries WHERE text = '{ENDLESS}' AND peak_memory > 0"));
    let (_, page) = get(&server, &format!("/queries/{id}"), None);
    assert!(["running", "Map Join", "http-equiv=\"refresh\""].iter().all(|wanted| page.contains(wanted)), "{page}");
    assert!(get(&server, "/metrics", None).1.contains("\nskep_statements_running 1\n"));
    observer.run(&format!("KILL QUERY {id}"));
    endless.join().unwrap();
    assert!(get(&server, "/metrics", None).1.contains("\nskep_statements_total{state=\"canceled\"} 1\n"));
}

fn it_is_read_only_and_answers_only_to_its_own_name() {
    let server = Server::start_with(&["--http-port", "0", "--http-name", "skep.test"]);
    let status = |request, host| exchange(http::connect(&server), request, host, None).0;
    assert_eq!(["localhost:80", "127.0.0.1", "[::1]:80", "SKEP.test"].map(|host| status("GET /", host)), [200; 4]);
    assert_eq!(["other.test", "localhost.other.test", ""].map(|host| status("GET /", host)), [403; 3]);
    assert_eq!(
        ["POST /", "DELETE /queries/1", "GET /queries/1", "GET /queries/x"].map(|request| status(request, "localhost")),
        [405, 405, 404, 404]
    );
    assert!(get(&server, "/", None).1.contains("content-security-policy: default-src 'none'"));
}

fn it_has_the_users_privileges_and_tls_of_sql() {
    let server =
        Server::start_with(&["--http-port", "0", "--tls-cert", &tls_file("crt"), "--tls-key", &tls_file("key")]);
    server
        .connect()
        .run("CREATE TABLE stores (n INT); CREATE USER queen PASSWORD 'jelly'; CREATE USER drone PASSWORD 'nec:tar'");
    server.connect_as("drone:nec%3Atar").unwrap().run("SELECT 'buzz'");
    let get = |path: &str, login| {
        let tls = ClientConnection::new(tls_config(), "localhost".try_into().unwrap()).unwrap();
        exchange(StreamOwned::new(tls, http::connect(&server)), &format!("GET {path}"), "localhost", login)
    };
    assert_eq!(["/", "/tables", "/metrics", "/health"].map(|path| get(path, None).0), [401, 401, 401, 200]);
    assert_eq!(["queen:nectar", "wasp:jelly"].map(|login| get("/", Some(login)).0), [401; 2]);
    let (queen, drone) = (Some("queen:jelly"), Some("drone:nec:tar"));
    let (all, own, tables) = (get("/", queen).1, get("/", drone).1, get("/tables", queen).1);
    assert!(all.contains("buzz") && all.contains("stores") && !all.contains("jelly"), "{all}");
    assert!(own.contains("buzz") && !own.contains("stores") && !get("/tables", drone).1.contains("stores"), "{own}");
    assert_eq!([link_to(&all, "CREATE TABLE"), link_to(&tables, "stores")].map(|path| get(path, drone).0), [404; 2]);
}

scenarios![
    chromium_shows_the_hot_key_and_the_advice_and_scripts_as_text,
    chromium_finds_every_step_of_twelve_joins_on_screen_at_any_width,
    chromium_keeps_the_scroll_and_what_is_open_across_a_reload,
    tables_are_filtered_and_paged_and_each_has_its_sizes,
    a_tables_page_shows_as_much_as_sql_would,
    errors_cut_text_and_wrong_addresses_are_shown_for_what_they_are,
    a_querys_page_names_the_views_that_it_used_and_declined,
    tables_show_their_layout_and_balance,
    a_running_query_shows_with_its_plan_and_in_the_metrics,
    it_is_read_only_and_answers_only_to_its_own_name,
    it_has_the_users_privileges_and_tls_of_sql,
];
