//! A real server process on a warehouse of its own, and sessions on it.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use skep_cli::client::{Client, Column, Event, Report};
use tempfile::TempDir;

/// A table of the numbers from 0 to 2,999.
pub const NUMBERS: &str = "CREATE TABLE numbers AS SELECT pos AS n FROM (SELECT posexplode(split(space(2999), ' '))) t";
/// 27 billion rows: it ends only by being stopped.
pub const ENDLESS: &str = "SELECT sum((a.n + b.n + c.n) % 7) FROM numbers a, numbers b, numbers c";

/// The options with which every statement that reads a table goes to two workers.
pub const ON_WORKERS: [&str; 4] = ["--local-workers", "2", "--hiveconf", "skep.cluster.min.bytes=0"];

/// The `skep` command.
pub fn skep() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg0("skep").env("TZ", "UTC").env_remove("PGPASSWORD").env_remove("PGUSER").stdin(Stdio::null());
    command
}

/// With the shell's own `kill`, since a small system has no program of that name.
pub fn send_signal(name: &str, process_id: u32) {
    assert!(Command::new("sh").args(["-c", &format!("kill -s {name} {process_id}")]).status().unwrap().success());
}

type Variables = Vec<(&'static str, String)>;

pub struct Server {
    pub port: u16,
    /// With `--http-port 0`, the port of the web page.
    pub http_port: Option<u16>,
    /// With `--hive-port 0`.
    pub hive_port: Option<u16>,
    process: Child,
    /// Gives all that the server logged after it had started, once it has ended.
    log: Option<JoinHandle<String>>,
    flags: Vec<String>,
    variables: Variables,
    home: TempDir,
}

impl Server {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    pub fn start_with(flags: &[&str]) -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), flags)
    }

    /// Serves `warehouse` in `home`, which is also the working folder, and so a path that SQL may use.
    pub fn start_in(home: TempDir, flags: &[&str]) -> Self {
        Self::start_with_variables(home, flags, Vec::new())
    }

    /// With more variables in its environment.
    pub fn start_with_variables(home: TempDir, flags: &[&str], variables: Variables) -> Self {
        let flags: Vec<_> = flags.iter().map(|flag| flag.to_string()).collect();
        let (process, Ports { port, http_port, hive_port }, log) = launch(home.path(), &flags, &variables);
        Self { port, http_port, hive_port, process, log: Some(log), flags, variables, home }
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn warehouse(&self) -> PathBuf {
        self.home().join("warehouse")
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    /// A size from the kernel's status of the process, such as `RssAnon`.
    pub fn megabytes(&self, field: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process_id())).unwrap();
        let (_, rest) = status.split_once(&format!("{field}:")).unwrap();
        rest.split_whitespace().next().unwrap().parse::<u64>().unwrap() >> 10
    }

    /// The most that it has held, without its own code.
    pub fn peak_megabytes(&self) -> u64 {
        self.megabytes("VmHWM") - self.megabytes("RssFile")
    }

    /// A session with Hive's quoting.
    pub fn connect(&self) -> Session {
        self.connect_as("tester").unwrap()
    }

    /// `login` is `user` or `user:password`.
    pub fn connect_as(&self, login: &str) -> skep_common::Result<Session> {
        let parameters = vec![("application_name".to_owned(), "psql".to_owned())];
        Ok(Session(Client::connect(&format!("{login}@127.0.0.1:{}/default", self.port), parameters)?))
    }

    /// Sends a signal such as `TERM` or `KILL`, and gives the exit status and the log.
    pub fn stop(&mut self, signal: &str) -> (ExitStatus, String) {
        send_signal(signal, self.process_id());
        (self.process.wait().unwrap(), self.log.take().unwrap().join().unwrap())
    }

    /// Starts again on the same warehouse, after a SIGKILL if the server is still running.
    pub fn restart(&mut self) {
        self.kill();
        let (process, ports, log) = launch(self.home.path(), &self.flags, &self.variables);
        (self.process, self.log) = (process, Some(log));
        Ports { port: self.port, http_port: self.http_port, hive_port: self.hive_port } = ports;
    }

    fn kill(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

struct Ports {
    port: u16,
    http_port: Option<u16>,
    hive_port: Option<u16>,
}

fn launch(home: &Path, flags: &[String], variables: &Variables) -> (Child, Ports, JoinHandle<String>) {
    let mut process = skep()
        .args(["serve", "--port", "0"])
        .args(flags)
        .envs(variables.clone())
        .current_dir(home)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut output = BufReader::new(process.stderr.take().unwrap());
    let mut log = String::new();
    while !log.contains("Connect with") {
        assert!(output.read_line(&mut log).unwrap() > 0, "the server did not start: {log}");
    }
    let port = log.split_whitespace().skip_while(|word| *word != "-p").nth(1).unwrap().parse().unwrap();
    let port_in_url = |start| {
        let url = log.split_whitespace().find(|word| word.starts_with(start))?;
        url.rsplit(':').next()?.split('/').next()?.parse().ok()
    };
    let ports = Ports { port, http_port: port_in_url("http"), hive_port: port_in_url("'jdbc:hive2") };
    (process, ports, std::thread::spawn(move || output.read_to_string(&mut log).map(|_| log).unwrap()))
}

pub struct Session(pub Client);

/// What the statements of one message gave. Of several results it has the last.
#[derive(Default)]
pub struct Answer {
    pub columns: Vec<Column>,
    /// As Hive prints them.
    pub rows: Vec<Vec<String>>,
    /// The output of COPY TO.
    pub data: Vec<u8>,
    pub tag: String,
    pub notices: Vec<Report>,
    pub error: Option<Report>,
}

impl Session {
    /// `input` is for a COPY FROM.
    pub fn ask(&mut self, sql: &str, input: &[u8]) -> Answer {
        let mut answer = Answer::default();
        let mut converse = || {
            self.0.send_query(sql)?;
            while let Some(event) = self.0.next_event()? {
                match event {
                    Event::Columns(columns) => (answer.columns, answer.rows) = (columns, Vec::new()),
                    Event::Row(cells) => answer.rows.push(Column::as_hive_prints(&answer.columns, cells)),
                    Event::Data(bytes) => answer.data.extend_from_slice(&bytes),
                    Event::WantsData => self.0.send_data(input)?,
                    Event::Complete(tag) => answer.tag = tag,
                    Event::Notice(notice) => answer.notices.push(notice),
                    Event::Error(error) => answer.error = Some(error),
                }
            }
            Ok(())
        };
        let lost: Option<skep_common::Error> = converse().err();
        answer.error = answer.error.or(lost.map(Report::from));
        answer
    }

    /// Runs statements that must succeed, and gives each row of the last with ` | ` between its values.
    #[track_caller]
    pub fn run(&mut self, sql: &str) -> Vec<String> {
        let answer = self.ask(sql, b"");
        if let Some(error) = answer.error {
            panic!("{sql}\n{error}");
        }
        answer.rows.iter().map(|row| row.join(" | ")).collect()
    }

    /// Repeats a query until it gives rows, and gives the first.
    #[track_caller]
    pub fn wait_for(&mut self, sql: &str) -> String {
        let started = Instant::now();
        loop {
            if let Some(row) = self.run(sql).into_iter().next() {
                return row;
            }
            assert!(started.elapsed() < Duration::from_secs(120), "no rows ever came from {sql}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Sends a statement, and leaves it running. The thread gives its answer.
    pub fn start(mut self, sql: &str) -> JoinHandle<Answer> {
        let sql = sql.to_owned();
        std::thread::spawn(move || self.ask(&sql, b""))
    }

    /// Runs a statement that must fail.
    #[track_caller]
    pub fn error(&mut self, sql: &str) -> Report {
        self.ask(sql, b"").error.unwrap_or_else(|| panic!("no error from {sql}"))
    }
}
