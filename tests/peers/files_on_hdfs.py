"""Reads and writes tables on Hadoop's own HDFS: plain, through a nameservice, and with Kerberos and encryption."""

import contextlib
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import hdfs_native
import table_life
from counterparts import SKEP, Hdfs, expect, free_ports, hdfs, kdc, skep

TICKET_SECONDS = 8


def folder(home: Path, name: str) -> Path:
    (home / name).mkdir()
    return home / name


def put(client: hdfs_native.Client, path: str, contents: bytes) -> None:
    with client.create(path, hdfs_native.WriteOptions(overwrite=True)) as file:
        file.write(contents)


def plain(home: Path, cluster: Hdfs) -> None:
    other = hdfs_native.Client(cluster.url)
    with skep(home, "--allow-path", "hdfs:///lake", "--allow-path", home, variables=cluster.variables) as server:
        table_life.check_all(server, f"{cluster.url}/lake", home)
        expect("another client reads skep's file", other.read("/lake/loaded/lines").read(), b"1\n2\n")
        kept = [file for file in other.list_status("/lake/.skep/kept", True) if not file.isdir]
        expect("kept files are private", {file.permission for file in kept}, {0o600})

        server.run("CREATE EXTERNAL TABLE theirs (n INT) LOCATION 'hdfs:///lake/theirs'")
        put(other, "/lake/theirs/_hidden/file", b"100\n")
        for number in (1, 2):
            put(other, "/lake/theirs/inner/file", b"%d\n" % number)
            server.expect("SELECT sum(n) FROM theirs", (number,))
        for number in range(1100):
            other.mkdirs(f"/lake/many/p={number}", create_parent=True)
        server.run("CREATE EXTERNAL TABLE many (n INT) PARTITIONED BY (p INT) LOCATION 'hdfs:///lake/many'")
        expect("a listing has several pages", len(server.run("MSCK REPAIR TABLE many", "SHOW PARTITIONS many")), 1100)
        subprocess.run([SKEP, "backup", home / "backup", "--warehouse", home / "warehouse"], check=True)
        expect("a backup has the files that tables own", len(list(home.glob("backup/**/outside.*/**/lines"))), 1)
        server.expect_error("CREATE TABLE under (n INT) LOCATION 'hdfs:///lake/loaded/lines/t'", "42809", "is a file")


def as_the_default_file_system(home: Path, cluster: Hdfs) -> None:
    (home / "rows").write_text("1\n2\n")
    flags = ["--allow-path", f"{cluster.url}/shell", "--allow-path", home, "--hiveconf", f"fs.defaultFS={cluster.url}"]
    with skep(home, *flags) as server:
        server.run("dfs -mkdir -p /shell/in", f"dfs -put {home}/rows /shell/in", "dfs -mv /shell/in /shell/t")
        expect("another client reads it", hdfs_native.Client(cluster.url).read("/shell/t/rows").read(), b"1\n2\n")
        [(listed,)] = server.run("dfs -ls /shell/t/*")
        expect("a listing has the size and the path", listed.split()[4::3], ["4", "/shell/t/rows"])
        server.run("dfs -rm -r /shell/t")
        expect("the folders have gone", server.run("dfs -ls /shell"), [])
        server.run("dfs -undelete /shell/t", "CREATE EXTERNAL TABLE t (n INT) LOCATION '/shell/t'")
        server.expect("SELECT sum(n) FROM t", (3,))


def beside_a_stream(home: Path, cluster: Hdfs) -> None:
    """The side file of a bucket that is open shows no length, which must not pass for having no rows."""
    other = hdfs_native.Client(cluster.url)
    put(other, "/stream/delta_0000001_0000002/bucket_00000", b"ORC")
    put(other, "/stream/delta_0000001_0000002/bucket_00000_flush_length", bytes(8))
    with skep(home, "--allow-path", cluster.url) as server:
        properties = "'transactional'='true', 'hive.txn.valid.writeids'='all'"
        server.run(
            f"CREATE EXTERNAL TABLE t (n INT) STORED AS ORC LOCATION '{cluster.url}/stream' TBLPROPERTIES ({properties})"
        )
        server.expect_error("SELECT * FROM t", "0A000", "while a stream has it open")


def on_workers(home: Path, cluster: Hdfs) -> None:
    flags = ["--allow-path", "hdfs:///lake", "--local-workers", 2, "--hiveconf", "skep.cluster.min.bytes=0"]
    with skep(home, *flags, variables=cluster.variables) as server:
        server.run("CREATE EXTERNAL TABLE t (n INT, s STRING) LOCATION 'hdfs:///lake/textfile'")
        server.run(
            "CREATE TABLE sums LOCATION 'hdfs:///lake/sums' AS SELECT n % 2 AS k, count(*) AS c FROM t GROUP BY 1"
        )
        server.expect("SELECT * FROM sums ORDER BY k", (0, 30000), (1, 30000))
        plan = str(server.run("EXPLAIN ANALYZE SELECT n % 2, count(*) FROM t GROUP BY 1"))
        expect("workers read it", "2 workers" in plan, True)


def written_by_workers(home: Path, cluster: Hdfs) -> None:
    """The workers may use no folder of the server's."""
    other, allowed = hdfs_native.Client(cluster.url), ["--allow-path", f"{cluster.url}/lake"]

    def under(path: str) -> list[str]:
        return sorted(entry.path.removeprefix(f"{path}/") for entry in other.list_status(path, True))

    with contextlib.ExitStack() as stack:
        flags = [*allowed, "--hiveconf", "skep.cluster.min.bytes=0"]
        for _ in range(2):
            command = [str(SKEP), "worker", "--port", "0", "--threads", "1", *allowed]
            worker = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            stack.callback(worker.kill)
            assert worker.stderr
            flags += ["--worker", worker.stderr.readline().split()[-1]]
        server = stack.enter_context(skep(home, *flags))
        server.run(f"CREATE EXTERNAL TABLE t (n INT, s STRING) LOCATION '{cluster.url}/lake/textfile'")
        server.run(f"CREATE DATABASE far LOCATION '{cluster.url}/lake/far'")
        create = "CREATE TABLE far.a CLUSTERED BY (n) INTO 2 BUCKETS STORED AS PARQUET AS SELECT n FROM t"
        server.expect_error(create.replace("SELECT n", "SELECT n, string(assert_true(n < 50000)) AS s"), "P0001")
        expect("a write that fails leaves nothing", under("/lake/far"), [])
        with server.connect() as session:
            session.execute("BEGIN")
            session.execute(create)
            hidden = [".skep-staging-" in path for path in under("/lake/far/a")]
            expect("two files wait in a hidden folder", hidden, [True] * 3)
            session.execute("ALTER TABLE far.a RENAME TO far.b")
            session.execute("INSERT INTO far.b SELECT n FROM t")
            expect("the transaction reads them", session.execute("SELECT count(*) FROM far.b").fetchall(), [(120000,)])
            session.execute("COMMIT")
        names = ["000000_0", "000000_0_copy_1", "000001_0", "000001_0_copy_1"]
        expect("only the table's files are left", under("/lake/far"), ["b", *(f"b/{name}" for name in names)])
        expect("they have the usual mode", {file.permission for file in other.list_status("/lake/far/b")}, {0o644})
        server.run("CREATE TABLE far.ice STORED BY ICEBERG AS SELECT n FROM far.b", "DELETE FROM far.ice WHERE n > 0")
        server.expect("SELECT count(*) FROM far.ice", (2,))
        expect("Iceberg's folder has no litter", [path for path in under("/lake/far/ice") if "skep-" in path], [])
        server.run("CREATE TABLE far.empty AS SELECT n FROM t WHERE s = 'none'")
        expect("an empty table has its folder", other.get_file_info("/lake/far/empty").isdir, True)


def as_another_user(home: Path, cluster: Hdfs) -> None:
    with skep(home, "--allow-path", cluster.url, variables={"HADOOP_USER_NAME": "guest"}) as server:
        server.run(f"CREATE EXTERNAL TABLE t (n INT) LOCATION '{cluster.url}/lake/loaded'")
        server.expect_error("INSERT OVERWRITE TABLE t VALUES (7)", "42501", "user=guest")
        server.expect("SELECT sum(n) FROM t", (3,))
    flags = ["--allow-path", cluster.url, "--local-workers", 2, "--hiveconf", "skep.cluster.min.bytes=0"]
    with skep(home, *flags, variables={"HADOOP_USER_NAME": "guest"}) as server:
        server.expect_error("INSERT INTO t SELECT n FROM t", "42501", "user=guest")


def through_a_nameservice(home: Path, cluster: Hdfs) -> None:
    """Its first name node is down."""
    settings = {
        "fs.defaultFS": "hdfs://pair",
        "dfs.ha.namenodes.pair": "down,up",
        "dfs.namenode.rpc-address.pair.down": f"localhost:{free_ports()}",
        "dfs.namenode.rpc-address.pair.up": cluster.url.removeprefix("hdfs://"),
    }
    lines = (f"<property><name>{name}</name><value>{value}</value></property>" for name, value in settings.items())
    (home / "hdfs-site.xml").write_text(f"<configuration>{''.join(lines)}</configuration>")
    with skep(home, "--allow-path", "hdfs://pair/lake", variables={"HADOOP_CONF_DIR": str(home)}) as server:
        server.run("CREATE EXTERNAL TABLE t (n INT) LOCATION 'hdfs:///lake/loaded'", "INSERT INTO t VALUES (4)")
        server.expect("SELECT sum(n) FROM t", (7,))


def while_it_stalls(home: Path, cluster: Hdfs) -> None:
    with skep(home, "--allow-path", cluster.url, "--hiveconf", "skep.hdfs.timeout=5") as server:
        server.run(f"CREATE TABLE t LOCATION '{cluster.url}/stalls' AS SELECT 1 AS n")
        cluster.process.send_signal(signal.SIGSTOP)
        server.expect_error("INSERT INTO t VALUES (2)", "58030", cluster.url, "no answer in 5 s")
        expect("other tables work", server.run("CREATE TABLE near AS SELECT 5 AS n", "SELECT * FROM near"), [(5,)])
        cluster.process.send_signal(signal.SIGCONT)
        server.expect("SELECT * FROM t", (1,))


def with_kerberos(home: Path) -> None:
    port = free_ports(3)
    url = f"hdfs://localhost:{port}"
    with kdc(home) as realm, contextlib.ExitStack() as stack:
        cluster = stack.enter_context(hdfs(home, realm, port))
        variables = {**cluster.variables, **realm.variables}
        brief = f"[libdefaults]\nclockskew = 1\nticket_lifetime = {TICKET_SECONDS}s\n"
        (home / "brief.conf").write_text(brief + (realm.folder / "krb5.conf").read_text())

        def tickets_issued() -> int:
            return (realm.folder / "kdc.log").read_text().count("alice@SKEP.TEST for krbtgt")

        flags = ["--allow-path", url, *realm.flags]
        with skep(home, *flags, variables={**variables, "KRB5_CONFIG": f"{home}/brief.conf"}) as server:
            server.run("CREATE TABLE t (n INT) STORED AS PARQUET LOCATION 'hdfs:///t'", "INSERT INTO t VALUES (1)")
            earlier = tickets_issued()
            time.sleep(TICKET_SECONDS + 2)
            server.expect("SELECT * FROM t", (1,))
            # Only a new connection needs a ticket.
            stack.close()
            stack.enter_context(hdfs(home, realm, port))
            server.run("INSERT INTO t VALUES (2)")
            server.expect("SELECT sum(n) FROM t", (3,))
            expect("an expired ticket is replaced", tickets_issued() > earlier, True)
        with skep(home, "--allow-path", url, variables=variables) as server:
            server.expect_error("SELECT * FROM t", "42501", url, "Kerberos", "--keytab")
            realm.kinit()
            server.expect("SELECT sum(n) FROM t", (3,))
        with skep(home, "--allow-path", url) as server:
            server.expect_error("SELECT * FROM t", "42501", url, "HADOOP_CONF_DIR")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        with hdfs(home) as cluster:
            as_the_default_file_system(folder(home, "default"), cluster)
            checks = [plain, beside_a_stream, on_workers, written_by_workers, as_another_user, through_a_nameservice]
            for check in (*checks, while_it_stalls):
                check(folder(home, check.__name__), cluster)
        with_kerberos(folder(home, "kerberos"))


if __name__ == "__main__":
    main()
