//! Tables in a real S3 server on loopback. These run only where SeaweedFS's `weed` is on the PATH.

mod uploads;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use uploads::*;

use crate::server::{ON_WORKERS, Server, skep};

const KEY: &str = "tester";
const SECRET: &str = "tester-secret";

pub fn is_available() -> bool {
    Command::new("weed").arg("version").output().is_ok()
}

struct Seaweed {
    process: Child,
    endpoint: String,
    filer_port: u16,
}

impl Seaweed {
    fn start(home: &Path) -> Self {
        let identity = format!(
            r#"{{"name": "{KEY}", "credentials": [{{"accessKey": "{KEY}", "secretKey": "{SECRET}"}}], "actions": ["Admin"]}}"#
        );
        std::fs::write(home.join("s3.json"), format!(r#"{{"identities": [{identity}]}}"#)).unwrap();
        let services = ["s3", "master", "volume", "filer"];
        let listeners = services.map(|_| [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
        let ports = listeners.map(|pair| pair.map(|listener| listener.local_addr().unwrap().port()));
        let mut command = Command::new("weed");
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args([
            "-master.volumeSizeLimitMB=64",
            "-volume.max=32",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
        ]);
        command.args(["-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]);
        for (service, [http, grpc]) in services.iter().zip(ports) {
            command.args([format!("-{service}.port={http}"), format!("-{service}.port.grpc={grpc}")]);
        }
        let process = command.current_dir(home).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let server = Self { process, endpoint: format!("http://127.0.0.1:{}", ports[0][0]), filer_port: ports[3][0] };
        // It takes some seconds to start.
        let started = Instant::now();
        while let Err(error) = server
            .create_bucket()
            .map_err(|error| error.to_string())
            .and_then(|()| server.run(home, SECRET, "INSERT OVERWRITE DIRECTORY 's3://lake/allowed/first' SELECT 7"))
        {
            assert!(started.elapsed() < Duration::from_secs(120), "{error}");
            std::thread::sleep(Duration::from_millis(500));
        }
        server
    }

    /// A bucket is a folder of SeaweedFS's file service.
    fn create_bucket(&self) -> io::Result<()> {
        self.ask_filer("POST /buckets/lake/").map(drop)
    }

    /// Gives the JSON of a listing. The service is slow to close a connection, so that is not waited for.
    fn ask_filer(&self, request: &str) -> io::Result<Value> {
        let mut filer = BufReader::new(TcpStream::connect(("127.0.0.1", self.filer_port))?);
        let request = format!("{request} HTTP/1.0\r\nAccept: application/json\r\nContent-Length: 0\r\n\r\n");
        filer.get_mut().write_all(request.as_bytes())?;
        let headers: Vec<_> =
            filer.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        if !headers.first().is_some_and(|status| status.contains(" 200 ")) {
            return Ok(Value::Null);
        }
        Ok(serde_json::Deserializer::from_reader(filer).into_iter().next().transpose()?.unwrap_or_default())
    }

    fn variables(&self, secret: &str) -> Vec<(&'static str, String)> {
        let variables =
            [("AWS_ACCESS_KEY_ID", KEY), ("AWS_SECRET_ACCESS_KEY", secret), ("AWS_ENDPOINT_URL", &self.endpoint)];
        variables.map(|(name, value)| (name, value.to_owned())).into()
    }

    /// The rows of a script, or its error.
    fn run(&self, home: &Path, secret: &str, script: &str) -> Result<String, String> {
        let mut command = skep();
        command.env_clear().envs(self.variables(secret));
        let output = command
            .args(["sql", "--allow-path", "s3://lake/allowed", "-e", script])
            .current_dir(home)
            .output()
            .unwrap();
        if output.status.success() {
            Ok(String::from_utf8(output.stdout).unwrap())
        } else {
            Err(String::from_utf8(output.stderr).unwrap())
        }
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn tables_are_written_listed_read_and_dropped() {
    let home = tempfile::tempdir().unwrap();
    let server = Seaweed::start(home.path());
    let run = |script: &str| server.run(home.path(), SECRET, script);

    let many = "CREATE TABLE many (n INT) CLUSTERED BY (n) INTO 1100 BUCKETS LOCATION 's3a://lake/allowed/many' TBLPROPERTIES ('bucketing_version'='1');
                INSERT INTO many SELECT pos FROM (SELECT posexplode(split(space(1099), ' '))) numbers;
                SELECT count(DISTINCT input__file__name), sum(n) FROM many";
    assert_eq!(run(many).unwrap(), "1100\t604450\n");

    let flags = [&ON_WORKERS[..], &["--allow-path", "s3://lake/allowed"]].concat();
    let cluster = Server::start_with_variables(tempfile::tempdir().unwrap(), &flags, server.variables(SECRET));
    let on_workers = "CREATE EXTERNAL TABLE first (n INT) LOCATION 's3://lake/allowed/first';
        CREATE TABLE doubled LOCATION 's3://lake/allowed/doubled' AS SELECT 2 * n AS n FROM first;
        SELECT sum(n) FROM doubled";
    assert_eq!(cluster.connect().run(on_workers), ["14"]);

    let columns = "(n INT) PARTITIONED BY (p STRING) STORED AS PARQUET LOCATION 's3://lake/allowed/t'";
    let writes = "INSERT INTO t VALUES (1, 'a b/é'), (2, 'c'), (3, 'c'); INSERT OVERWRITE TABLE t PARTITION (p='c') VALUES (4), (5);
                  DELETE FROM t WHERE n = 4; ALTER TABLE t PARTITION (p='c') RENAME TO PARTITION (p='d')";
    run(&format!("CREATE TABLE t {columns}; {writes}; CREATE EXTERNAL TABLE twin {columns}; MSCK REPAIR TABLE twin"))
        .unwrap();
    assert_eq!(run("SELECT * FROM twin ORDER BY n").unwrap(), "1\ta b/é\n5\td\n");
    assert!(server.run(home.path(), "wrong", "SELECT * FROM t").unwrap_err().contains("could not list"));
    assert_eq!(run("DROP TABLE twin; DROP TABLE t; CREATE TABLE t (n INT) LOCATION 's3://lake/allowed/t'; SELECT count(*) FROM t").unwrap(), "0\n");

    let undone = "ALTER TABLE t RENAME TO later; UNDROP TABLE twin; DROP TABLE twin; DROP TABLE later PURGE; UNDROP TABLE t;
        SELECT n FROM t ORDER BY n; SELECT sum(n) FROM t FOR SYSTEM_VERSION AS OF 2; RESTORE TABLE t TO VERSION 3;
        BEGIN; INSERT INTO t VALUES (9, 'c'); DELETE FROM t WHERE n = 4; ALTER TABLE t PARTITION (p='c') RENAME TO PARTITION (p='e');
        INSERT INTO t VALUES (20, 'c'); COMMIT; SELECT p, sum(n) FROM t GROUP BY p ORDER BY p";
    assert_eq!(run(undone).unwrap(), "1\n5\n6\na b/é\t1\nc\t20\ne\t14\n");

    assert_eq!(run("CREATE TABLE near (n INT); LOAD DATA INPATH 's3://lake/allowed/first/0*' INTO TABLE near; SELECT * FROM near").unwrap(), "7\n");
    // The cache sees that an object has changed behind the table's back.
    let (read, folder) = ("SELECT max(n) FROM watched", "'s3://lake/allowed/watched'");
    let script = format!(
        "INSERT OVERWRITE DIRECTORY {folder} SELECT 1; CREATE EXTERNAL TABLE watched (n INT) LOCATION {folder}; {read}; {read};
         INSERT OVERWRITE DIRECTORY {folder} SELECT 2; {read}; SELECT count(*) FROM sys.queries WHERE cached"
    );
    assert_eq!(run(&script).unwrap(), "1\n1\n2\n1\n");
    assert!(run("CREATE TABLE far (n INT) LOCATION 's3://lake/allowed-not'").unwrap_err().contains("42501"));
}

scenarios![
    tables_are_written_listed_read_and_dropped,
    uploads_stay_hidden_until_the_commit,
    uploads_of_writes_that_never_commit_are_removed,
    a_frozen_worker_that_wakes_after_the_commit_adds_nothing,
    a_query_whose_files_are_replaced_under_its_workers_keeps_its_rows,
];
