#!/usr/bin/env python3
"""Keep 200 connections busy with dashboard queries and writes for ten minutes, under a memory limit of 1 GB.

It fails on any error or wrong answer, if memory, files or threads grow, or if `SELECT 1` takes 50 ms at the median.
Growth is the last quarter of the run against the second, since the first fills the caches.
"""

import argparse
import functools
import os
import random
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import duckdb

from server import Connection, Server, find_binary, serve

Rows = list[tuple[object, ...]]
Action = Callable[[Connection, random.Random], None]
LIMIT_MEGABYTES = 1024
MOST_PING_MILLISECONDS = 50
WRITERS_IN_TEN = 1
DAYS = 30
SOURCES = {
    "sales": f"""SELECT i AS id, (hash(i) % 500)::INT AS store, (hash(i, 1) % 50000)::INT AS customer,
        (hash(i, 2) % 10000)::INT AS cents, (i % {DAYS})::INT AS day FROM range(1500000) t(i)""",
    "stores": "SELECT i::INT AS store, 'region ' || i % 7 AS region FROM range(500) t(i)",
}
DASHBOARD = [
    "SELECT count(*), max(cents) FROM sales WHERE day <= {day}",
    "SELECT region, sum(cents) FROM sales s JOIN stores t ON s.store = t.store WHERE day = {day} GROUP BY 1 ORDER BY 1",
    "SELECT customer, sum(cents) AS spent FROM sales WHERE day = {day} GROUP BY 1 ORDER BY spent DESC, 1 LIMIT 10",
    "SELECT day, count(DISTINCT customer) FROM sales WHERE day BETWEEN {day} AND {day} + 2 GROUP BY 1 ORDER BY 1",
    "SELECT store, cents FROM sales WHERE id = {day} * 49999",
    """SELECT store, rank() OVER (ORDER BY sum(cents) DESC) AS place FROM sales WHERE day = {day} GROUP BY store
        ORDER BY place, store LIMIT 5""",
]
# Every write keeps each writer's entries at a sum of zero.
BALANCED = "SELECT coalesce(sum(amount), 0), count(*) % 2 FROM ledger"


def check(connection: Connection, sql: str, expected: Rows) -> None:
    if (found := connection.execute(sql).fetchall()) != expected:
        raise ValueError(f"{sql} gave {found}, not {expected}")


def prepare(connection: Connection, folder: str) -> dict[str, Rows]:
    """Create the tables, and give DuckDB's answer to each query."""
    oracle = duckdb.connect()
    for name, select in SOURCES.items():
        oracle.execute(f"CREATE TABLE {name} AS {select}; COPY {name} TO '{folder}/{name}' (FORMAT parquet)")
    connection.execute(f"""
        CREATE EXTERNAL TABLE stores (store INT, region STRING) STORED AS PARQUET LOCATION '{folder}/stores';
        CREATE EXTERNAL TABLE source (id BIGINT, store INT, customer INT, cents INT, day INT)
            STORED AS PARQUET LOCATION '{folder}/sales';
        CREATE TABLE sales PARTITIONED BY (day) STORED AS PARQUET AS SELECT * FROM source;
        CREATE TABLE ledger (amount INT) PARTITIONED BY (writer INT) STORED AS PARQUET;
        CREATE TABLE counter STORED AS ORC AS SELECT 0 AS n""")
    queries = [sql.format(day=day) for sql in DASHBOARD for day in range(DAYS)]
    return {sql: oracle.execute(sql).fetchall() for sql in queries} | {BALANCED: [(0, 0)]}


def read(answers: dict[str, Rows], connection: Connection, chance: random.Random) -> None:
    sql = BALANCED if chance.random() < 0.1 else chance.choice(list(answers))
    check(connection, sql, answers[sql])


class Writer:
    """Owns one partition of the ledger, and knows what it must hold."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.amounts: list[int] = []
        self.increments = 0

    def __call__(self, connection: Connection, chance: random.Random) -> None:
        amount, mine = chance.randrange(1, 1000), f"writer = {self.number}"
        pair = f"ledger PARTITION ({mine}) VALUES ({amount}), ({-amount})"
        match "overwrite" if len(self.amounts) > 8 else chance.choice(["insert"] * 3 + ["delete", "count", "copy"]):
            case "overwrite":
                connection.execute(f"INSERT OVERWRITE TABLE {pair}")
                self.amounts = [amount, -amount]
            case "insert":
                connection.execute(f"INSERT INTO {pair}")
                self.amounts += [amount, -amount]
            case "delete":
                connection.execute(f"DELETE FROM ledger WHERE {mine} AND abs(amount) > {amount}")
                self.amounts = [kept for kept in self.amounts if abs(kept) <= amount]
            case "count":
                connection.execute("UPDATE counter SET n = n + 1")
                self.increments += 1
            case "copy":
                connection.execute(f"CREATE TABLE copy_{self.number} AS SELECT * FROM ledger WHERE {mine}")
                check(connection, f"SELECT count(*) FROM copy_{self.number}", [(len(self.amounts),)])
                connection.execute(f"DROP TABLE copy_{self.number}")
        check(connection, f"SELECT amount FROM ledger WHERE {mine} ORDER BY 1", [(n,) for n in sorted(self.amounts)])


def visit(server: Server, act: Action, seed: int, pause: float, over: threading.Event) -> int:
    """Act and pause until the run is over, and give the number of actions. Half go without the result cache."""
    chance, actions = random.Random(seed), 0
    try:
        while not over.is_set():
            with server.connect() as connection:
                connection.execute(f"SET hive.query.results.cache.enabled={chance.random() < 0.5}")
                while not over.wait(chance.expovariate(1 / pause)) and chance.random() > 0.02:
                    act(connection, chance)
                    actions += 1
    finally:
        over.set()
    return actions


def measure(server: Server, connection: Connection) -> dict[str, float]:
    start = time.perf_counter()
    check(connection, "SELECT 1", [(1,)])
    return {
        "SELECT 1, ms": (time.perf_counter() - start) * 1000,
        "memory, MB": server.megabytes("VmRSS"),
        "threads": len(os.listdir(f"/proc/{server.process.pid}/task")),
        "open files": len(os.listdir(f"/proc/{server.process.pid}/fd")),
        "files on disk": sum(len(names) for _, _, names in os.walk(server.warehouse)),
    }


def report(samples: Sequence[dict[str, float]]) -> bool:
    """Print each figure's median in each quarter of the run, and say whether all held."""
    size, held = len(samples) // 4, True
    for name in samples[0]:
        quarters = [statistics.median(s[name] for s in samples[n * size : (n + 1) * size]) for n in range(4)]
        # The slack is for what the statements in progress happen to hold.
        most = MOST_PING_MILLISECONDS if name.startswith("SELECT") else quarters[1] * 1.05 + 20
        is_fine = max(quarters[2:]) < most
        print(f"{name:16}" + "".join(f"{value:9.1f}" for value in quarters) + ("" if is_fine else "  too high"))
        held &= is_fine
    return held


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--connections", type=int, default=200)
    parser.add_argument("--pause", type=float, default=3, help="a connection's mean seconds between actions")
    args = parser.parse_args()
    # Replaced files are otherwise kept for a day, which would hide a leak of files.
    flags = ["--memory-limit", f"{LIMIT_MEGABYTES}MB", "--hiveconf", "fs.trash.interval=0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(find_binary(args.binary), [*flags, "--allow-path", folder]) as server,
        server.connect() as connection,
        ThreadPoolExecutor(args.connections) as pool,
    ):
        reader = functools.partial(read, prepare(connection, folder))
        writers = [Writer(number) for number in range(args.connections * WRITERS_IN_TEN // 10)]
        users: list[Action] = [*writers, *[reader] * (args.connections - len(writers))]
        over, end, samples = threading.Event(), time.monotonic() + args.seconds, []
        visits = [pool.submit(visit, server, act, seed, args.pause, over) for seed, act in enumerate(users)]
        try:
            while time.monotonic() < end and not over.wait(0.25):
                samples.append(measure(server, connection))
        finally:
            over.set()
        actions = sum(done.result() for done in visits)
        check(connection, "SELECT n FROM counter", [(sum(writer.increments for writer in writers),)])
        peak = server.megabytes("VmHWM")
    print(f"{actions} actions on {args.connections} connections, every answer right; peak memory {peak} MB")
    return 0 if report(samples) and peak <= LIMIT_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())
