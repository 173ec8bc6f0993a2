"""Users' Java functions, on Hive 2.3's jars: their answers beside Hive's, their failures, and who may add them."""

import concurrent.futures
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import hdfs_native
import psycopg
from counterparts import CACHE, ROOT, SKEP, TOOLS, Skep, expect, free_ports, hdfs, listens, running, skep

JARS, JAVA_8 = CACHE / "hive2/jars", CACHE / "hive2/jdk"
JAVA = ["--java-classpath", JARS]
CLASSES = {
    **{
        name.lower(): f"Scalars${name}"
        for name in ("Shout", "Words", "Same", "Setting", "Sequence", "Dice", "Mischief")
    },
    "old_rank": "Scalars$Rank",
    "first_line": "Scalars$FirstLine",
    "letters": "Tables$Letters",
    "tally": "Tables$Tally",
    "mean": "Aggregates$Mean",
    "total": "Aggregates$Total",
}
TABLE = [
    "CREATE TABLE t (n INT, s STRING)",
    "INSERT INTO t VALUES (1, 'ab'), (2, 'ab'), (3, 'c d'), (NULL, ''), (5, NULL)",
]
AS_IN_HIVE = [
    "SELECT n, shout(s), shout(n), shout(s, 2), words(s), shout('x') FROM t",
    "SELECT same(n > 1), same(tinyint(n)), same(smallint(-n)), same(n * 10000000000), same(n / 4), same(float(n)) FROM t",
    "SELECT same(cast(-n * 1.25 AS DECIMAL(9,2))), same(cast(s AS VARCHAR(2))), same(cast(s AS CHAR(3))) FROM t WHERE n < 4",
    "SELECT same(date_add('1969-12-30', n)), same(cast(concat('1969-12-31 23:59:5', n, '.25') AS TIMESTAMP)) FROM t",
    "SELECT hex(same(binary(s))), same(array(n, NULL)), same(map('k', array(s))), same(named_struct('a', n, 'b', s)) FROM t",
    "SELECT same(if(n > 2, NULL, named_struct('a', array(n)))), same(array(1, 2)), same(map('a', 1)) FROM t WHERE n < 4",
    "SELECT n, place, letter FROM t LATERAL VIEW OUTER letters(s) l",
    "SELECT letters(s) AS (a, b) FROM t",
    "SELECT tally(n) FROM t",
    "SELECT s, mean(n), total(n) FROM t GROUP BY s",
    "SELECT mean(n) FROM t WHERE n > 100",
    "SELECT total(DISTINCT length(s)) FROM t WHERE s IS NOT NULL",
    "SELECT n, total(n) OVER (ORDER BY n ROWS 1 PRECEDING) FROM t WHERE n > 0",
    "SELECT n, old_rank(s) FROM (SELECT * FROM t WHERE n < 4 DISTRIBUTE BY s SORT BY s, n) o",
    "SELECT n FROM (SELECT n, old_rank(s) r FROM (SELECT * FROM t WHERE n < 4 DISTRIBUTE BY s SORT BY s, n DESC) o) p WHERE r = 1",
    "SELECT n, sequence() FROM t",
    "SELECT reflect('java.lang.Math', 'max', n, 2), java_method('java.lang.String', 'valueOf', n) FROM t WHERE n > 0",
    "SELECT reflect2(s, 'length') FROM t",
]


def build_jar(jar: Path, change: tuple[str, str] = ("", "")) -> Path:
    """`change` is made in the sources first."""
    with tempfile.TemporaryDirectory() as folder:
        sources = [Path(folder) / source.name for source in (ROOT / "tests/peers/java/bees").iterdir()]
        for source in sources:
            source.write_text((ROOT / "tests/peers/java/bees" / source.name).read_text().replace(*change))
        javac: list[str | Path] = [JAVA_8 / "bin/javac", "-proc:none", "-Xlint:all,-path", "-Werror", "-cp", JARS / "*"]
        subprocess.run([*javac, "-d", folder, *sources], check=True)
        subprocess.run([JAVA_8 / "bin/jar", "cf", f"{jar}.new", "-C", folder, "bees"], check=True)
    return Path(f"{jar}.new").replace(jar)


def create_functions(server: Skep, jar: object) -> None:
    server.run(*(f"CREATE FUNCTION {name} AS 'bees.{it}' USING JAR '{jar}'" for name, it in CLASSES.items()))


def jvms(home: Path) -> list[int]:
    """The processes that serve the servers of this home, whose cache is on their class path."""
    found = subprocess.run(["pgrep", "-f", f"{home}/cache.* skep.Host"], capture_output=True, text=True, check=False)
    return [int(line) for line in found.stdout.split()]


def soon(what: str, is_so: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not is_so() and time.monotonic() < deadline:
        time.sleep(0.1)
    expect(what, is_so(), True)


def answers_are_hives(home: Path, jar: Path) -> None:
    script = [f"ADD JAR {jar}", *(f"CREATE TEMPORARY FUNCTION {name} AS 'bees.{it}'" for name, it in CLASSES.items())]
    text = ";\n".join([*script, *TABLE, *(f"{query}; SELECT '='" for query in AS_IN_HIVE)])

    def results(*command: object) -> list[list[str]]:
        output = subprocess.check_output([*map(str, command), "-e", text], text=True, cwd=home)
        return [sorted(rows.splitlines()) for rows in output.split("=\n")[:-1]]

    wanted = results(TOOLS / "hive2")
    for java, flags in (("the PATH's", []), ("8", [f"--hiveconf=skep.java.home={JAVA_8}"])):
        found = results(SKEP, "sql", "--warehouse", f"on {java}", "--hiveconf=hive.local.time.zone=UTC", *JAVA, *flags)
        for query, ours, theirs in zip(AS_IN_HIVE, found, wanted, strict=True):
            expect(f"on Java {java}: {query}", ours, theirs)
    soon("no JVM outlives its script", lambda: not jvms(home))
    expect("nor does its working folder", list(home.glob("tmp/skep-java-*")), [])


def many_rows(server: Skep, *settings: str) -> None:
    for query, row in [
        ("SELECT count(*) FROM big WHERE shout(s) = upper(s) AND shout(n) = 2 * n", (300000,)),
        ("SELECT count(DISTINCT q), max(q) FROM (SELECT sequence() q FROM big) a", (300000, 300000)),
        ("SELECT count(DISTINCT dice()) > 299000 FROM big", (True,)),
        ("SELECT sum(n) FROM (SELECT tally(s) FROM big) a", (300000,)),
        ("SELECT count(*) FROM big LATERAL VIEW letters(substr(s, 1, 2)) l", (600000,)),
        ("SELECT total(n), mean(n) FROM big", (45000150000, 150000.5)),
        ("SELECT count(*) FROM (SELECT total(n) a, sum(n) b FROM big GROUP BY n % 20000) g WHERE a = b", (20000,)),
        ("SELECT max(old_rank(s)) FROM (SELECT s FROM big DISTRIBUTE BY s SORT BY s) o", (30000,)),
    ]:
        expect(query, server.run(*settings, query), [row])


def what_a_class_sees(server: Skep, home: Path, jar: Path) -> None:
    expect("a setting", server.run("SET bees.queen=Maya", "SELECT setting('bees.queen')"), [("Maya",)])
    (home / "flowers.txt").write_text("clover\n")
    read = "SELECT first_line('flowers.txt')"
    expect("an added file", server.run(f"ADD FILE {home}/flowers.txt", read), [("clover",)])
    server.expect_error(read, "38000", "NoSuchFileException")
    day = "SELECT string(same(DATE '2021-03-14')), reflect('java.lang.System', 'getProperty', 'user.timezone')"
    expect("a time zone", server.run("SET TIME ZONE 'Asia/Tokyo'", day), [("2021-03-14", "Asia/Tokyo")])
    server.expect("SELECT hex(same(array(string(unhex('FF'))))[0]), same('é😀'), same(NULL)", ("EFBFBD", "é😀", None))
    # Hive gives a row of NULLs to the aggregate of no rows.
    server.expect("SELECT total(n) FILTER (WHERE n > 2), total(2) FILTER (WHERE n > 9), total(2) FROM t", (8, 0, 10))
    server.expect(
        "DESCRIBE FUNCTION shout",
        ("default.shout is the Java class bees.Scalars$Shout.",),
        ("default.shout(text) - The text in capitals",),
    )
    own = [f"ADD JAR {jar}", "CREATE TEMPORARY FUNCTION md5 AS 'bees.Scalars$Shout'", "SELECT md5('a')"]
    expect("a temporary function hides a built-in one", server.run(*own), [("A",)])
    server.run("CREATE VIEW loud AS SELECT shout(s) AS s FROM t WHERE n = 1")
    for _ in range(3):
        server.expect("SELECT * FROM loud", ("AB",))
    build_jar(jar, ("toUpperCase(Locale.ROOT)", 'toUpperCase(Locale.ROOT) + "!"'))
    server.expect("SELECT * FROM loud", ("AB!",))
    build_jar(jar)


def refusals(server: Skep, home: Path) -> None:
    server.expect_error("CREATE FUNCTION f AS 'bees.Wasp'", "42883", "bees.Wasp was not found", "ADD JAR")
    server.expect_error("CREATE TEMPORARY FUNCTION f AS 'java.lang.String'", "42809", "is no function")
    server.expect_error(f"CREATE FUNCTION f AS 'a.B' USING JAR '{home}/none.jar'", "58P01", "none.jar")
    server.expect_error(f"CREATE FUNCTION f AS 'a.B' USING JAR '{home.parent}/far.jar'", "42501")
    expect("a missing jar is left out", server.run(f"ADD JAR {home}/none.jar", "LIST JARS"), [])
    server.expect_error("SELECT same(1, 2)", "42804", "one argument, please")
    server.expect_error("SELECT shout(array(1))", "42804", "No matching method")
    server.expect_error("SELECT same(INTERVAL '1' DAY)", "0A000", "interval_day_time")
    server.expect_error("SELECT n, letters(s) FROM t", "42809", "LATERAL VIEW")
    server.expect_error("SELECT 1 FROM t WHERE total(n) > 1", "42803")
    server.expect_error("SELECT shout(s) OVER () FROM t", "42809", "not an aggregate")


def failures(server: Skep) -> None:
    for deed, phrases in [
        ("throw", ["IllegalStateException: no honey in 2", "at bees.Scalars$Mischief.evaluate"]),
        ("exit", ["ended its Java process (exit status: 3)", "bees.Scalars$Mischief.evaluate"]),
        ("halt", ["exit status: 4"]),
        ("hoard", ["OutOfMemoryError", "skep.java.heap"]),
    ]:
        server.expect_error(f"SELECT mischief('{deed}', n) FROM t WHERE n = 2", "38000", *phrases)
        server.expect("SELECT sum(mischief('print', int(n))) FROM big WHERE n <= 1000", (500500,))
    server.expect("SELECT if(n > 0, n, mischief('exit', 1)) FROM t WHERE n = 1", (1,))


def hanging(server: Skep, home: Path) -> None:
    hang = "SELECT max(mischief('hang', int(n))) FROM big"
    with server.connect() as stuck, concurrent.futures.ThreadPoolExecutor() as threads:
        answer = threads.submit(stuck.execute, hang.encode())
        time.sleep(5)
        server.expect("SELECT count(DISTINCT shout(s)) FROM big", (10,))
        server.expect_error("SELECT mischief('exit', n) FROM t WHERE n = 1", "38000")
        expect("the others' work and failures leave it alone", answer.done(), False)
        before = set(jvms(home))
        stuck.cancel()
        expect("it is cancelled", type(answer.exception(60)), psycopg.errors.QueryCanceled)
        soon("its JVMs end", lambda: set(jvms(home)) < before)
        expect("the session goes on", stuck.execute("SELECT shout('a')").fetchall(), [("A",)])
    cursor = "BEGIN; DECLARE c CURSOR FOR SELECT mischief('hang', n) FROM t WHERE n = 1"
    server.expect_error(f"{cursor}; SET statement_timeout=2000; FETCH c", "57014")
    server.expect_error("SET statement_timeout=2000; SELECT mischief('hang', 1)", "57014")


def only_administrators_add_code(server: Skep, jar: Path) -> None:
    server.run(
        "CREATE FUNCTION larger(a INT, b INT) AS reflect('java.lang.Math', 'max', a, b)",
        "CREATE VIEW peak AS SELECT reflect('java.lang.Math', 'abs', -7) AS n",
        "CREATE USER hive PASSWORD 'jelly'; CREATE USER drone PASSWORD 'pollen';"
        "GRANT SELECT ON peak TO drone; GRANT CREATE ON DATABASE default TO drone",
    )
    drone = Skep(server.port, "drone:pollen")
    drone.expect("SELECT shout('a'), larger(1, 2), n FROM peak", ("A", "2", "7"))
    for statement in [
        f"ADD JAR {jar}",
        "CREATE TEMPORARY FUNCTION f AS 'bees.Scalars$Shout'",
        "CREATE FUNCTION f AS 'bees.Scalars$Shout'",
        "CREATE OR REPLACE FUNCTION shout(s STRING) AS s",
        "DROP FUNCTION shout",
        "SELECT reflect('java.lang.Math', 'abs', 1)",
        "CREATE VIEW mine AS SELECT java_method('java.lang.Math', 'abs', 1)",
        "CREATE FUNCTION mine() AS reflect2('a', 'length')",
    ]:
        drone.expect_error(statement, "42501")


def limits(home: Path) -> None:
    settings = ["--hiveconf=skep.java.processes=1", "--hiveconf=skep.java.timeout=20s"]
    with (
        skep(home, "--allow-path", home, *JAVA, *settings) as server,
        concurrent.futures.ThreadPoolExecutor() as threads,
    ):
        server.expect("SELECT shout('a')", ("A",))
        first = jvms(home)
        with server.connect() as idle:
            idle.execute("SELECT shout(s) FROM t WHERE n = %s", [1], prepare=True)
            server.expect("SELECT shout('an idle session holds none')", ("AN IDLE SESSION HOLDS NONE",))
        answers = threads.map(server.run, ["SELECT count(DISTINCT shout(s)) FROM big"] * 6)
        expect("statements take turns", list(answers), [[(10,)]] * 6)
        expect("one JVM serves them all", (jvms(home), len(first)), (first, 1))
        server.expect_error("SELECT mischief('hang', 1)", "38000", "no answer in 20 s", "Mischief.evaluate")
        threads.submit(server.run, "SELECT mischief('hang', 1)")
        soon("a new JVM takes over", lambda: bool(jvms(home)))
        time.sleep(3)
        subprocess.run(["kill", "-KILL", Path(f"/proc/{jvms(home)[0]}/stat").read_text().split()[3]], check=True)
        soon("a JVM that hangs ends with its server", lambda: not jvms(home))
    with skep(home, "--allow-path", home, "--java-classpath", home / "cache") as server:
        server.expect_error("SELECT shout('a')", "F0000", "lacks some of Hive's")
    with skep(home, "--allow-path", home, *JAVA, f"--hiveconf=skep.java.home={home}") as server:
        server.expect_error("SELECT shout('a')", "F0000", "need a JDK")


def on_workers(home: Path) -> None:
    with skep(home, "--allow-path", home, *JAVA, "--local-workers", 2) as server:
        everywhere = "SET skep.cluster.min.bytes=0"
        plan = server.run(everywhere, "EXPLAIN SELECT max(shout(s)), total(n) FROM big")
        expect("the plan has stages", "Stage" in str(plan) or plan, True)
        many_rows(server, everywhere)
        plan = server.run(everywhere, "EXPLAIN SELECT sequence() FROM big")
        expect("a stateful function is explained", "stays local: a stateful Java function" in str(plan) or plan, True)
        server.expect_error(
            f"{everywhere}; SELECT max(mischief('throw', int(n))) FROM big", "38000", "Mischief.evaluate"
        )


def on_workers_that_cannot_run_it(home: Path) -> None:
    query = "SELECT max(shout(s)) FROM big"
    lacks = {"has no --java-classpath": [home], "cannot read a jar": [home / "warehouse", *JAVA]}
    for reason, flags in lacks.items():
        port = free_ports()
        cluster = ["--worker", f"127.0.0.1:{port}", "--hiveconf=skep.cluster.min.bytes=0"]
        with (
            running([SKEP, "worker", "--port", port, "--allow-path", *flags], home / "log", partial(listens, port)),
            skep(home, "--allow-path", home, *JAVA, *cluster) as server,
        ):
            plan = str(server.run(f"EXPLAIN FORMATTED {query}"))
            expect(f"a worker that {reason} is explained", reason in plan or plan, True)
            expect("the server calls the function", server.run(query), [("FLOWER NUMBER 9",)])


def a_jar_in_hdfs(home: Path, jar: Path) -> None:
    with hdfs(home) as cluster, skep(home, "--allow-path", home, "--allow-path", cluster.url, *JAVA) as server:
        with hdfs_native.Client(cluster.url).create("/bees.jar") as file:
            file.write(jar.read_bytes())
        server.run(f"CREATE FUNCTION far AS 'bees.Scalars$Shout' USING JAR '{cluster.url}/bees.jar'")
        server.expect("SELECT far('a')", ("A",))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "cache").mkdir()
        (home / "cache/skep-peers").symlink_to(CACHE)
        (home / "tmp").mkdir()
        os.environ.update(XDG_CACHE_HOME=str(home / "cache"), TMPDIR=str(home / "tmp"))
        jar = build_jar(home / "bees.jar")
        with skep(home, "--allow-path", home, *JAVA) as server:
            create_functions(server, jar)
            rows = "SELECT n, concat('flower number ', n % 10) AS s FROM generate_series(1L, 300000L) g (n)"
            server.run(*TABLE, f"CREATE TABLE big AS {rows}")
            many_rows(server)
            what_a_class_sees(server, home, jar)
            refusals(server, home)
            failures(server)
            hanging(server, home)
        limits(home)
        on_workers(home)
        on_workers_that_cannot_run_it(home)
        a_jar_in_hdfs(home, jar)
        with skep(home, "--allow-path", home, *JAVA) as server:
            only_administrators_add_code(server, jar)
        answers_are_hives(home, jar)


if __name__ == "__main__":
    main()
