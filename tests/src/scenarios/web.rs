//! The web page, `/metrics` and `/health`.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

use pgwire::tokio::tokio_rustls::rustls::{ClientConnection, StreamOwned};

use super::advice::{COMMON_JOINS, JOIN, skewed_tables};
use crate::driver::{tls_config, tls_file};
use crate::http::{self, exchange, get};
use crate::server::{ENDLESS, NUMBERS, Server};

const QUIET_BROWSER: [&str; 7] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

pub fn chromium() -> Option<&'static str> {
    let is_on_path = |name: &&str| {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(name).exists())
    };
    ["chromium", "chromium-browser"].into_iter().find(is_on_path)
}

/// The document as the browser has it after loading, and after running any script.
fn open(server: &Server, path: &str) -> String {
    let profile = tempfile::tempdir().unwrap();
    let mut browser = Command::new(chromium().unwrap());
    browser.args(QUIET_BROWSER).arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium will not start as root with its sandbox.
    browser.args((profile.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let output = browser
        .args(["--dump-dom", &format!("http://127.0.0.1:{}{path}", server.http_port.unwrap())])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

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
    let list = open(&server, "/");
    let page = open(&server, link_to(&list, JOIN));
    for wanted in ["The key 7 has about", "SET hive.optimize.skewjoin=true;", "Common Join", "<rect class=\"hot\""] {
        assert!(page.contains(wanted), "no {wanted} in {page}");
    }
    for document in [list, page] {
        assert!(
            document.contains("&lt;script&gt;document.title = 1 + 1&lt;/script&gt;") && !document.contains("<script"),
            "{document}"
        );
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
        list.contains("PARTITIONED BY (p) CLUSTERED BY (n) INTO 2 BUCKETS") && list.contains("Bucket 1: 6 B"),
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
        [405, 405, 404, 400]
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
    tables_show_their_layout_and_balance,
    a_running_query_shows_with_its_plan_and_in_the_metrics,
    it_is_read_only_and_answers_only_to_its_own_name,
    it_has_the_users_privileges_and_tls_of_sql,
];
