#!/usr/bin/env python3
"""Run queries that are far larger than the server's memory, while another session asks small ones.

Each must give the answer that it gives with room, within the peak, and no small query may fail.
"""

import argparse
import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psycopg

from server import Connection, Server, find_binary, serve

STALLED_CLIENTS = 30


def made(table: str, rows: int, text_bytes: int) -> str:
    """Each text is different, and does not compress."""
    numbers = "(SELECT posexplode(split(space({}), ' ')) AS (n, blank))"
    source = f"SELECT a.n * 1000 + b.n AS n FROM {numbers.format(rows // 1000 - 1)} a, {numbers.format(999)} b"
    text = "concat(" + ", ".join(f"sha2(string(n + {part} * {rows}), 512)" for part in range(text_bytes // 128)) + ")"
    return (
        f"CREATE TABLE {table} STORED AS PARQUET AS SELECT n AS id, n % 1000 AS k, {text} AS s FROM ({source}) numbers"
    )


def windowed(table: str, call: str) -> str:
    return f"SELECT count(*), sum(hash(id, w)), sum(length(s)) FROM (SELECT id, s, {call} AS w FROM {table}) windowed"


def queries(table: str) -> dict[str, str]:
    calls = {
        "row_number": "row_number() OVER (ORDER BY s)",
        "whole_sum": "sum(id) OVER ()",
        "first_value": "first_value(s) OVER (ORDER BY id)",
        "last_value": "last_value(s) OVER (ORDER BY id)",
        "before": "sum(id) OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)",
        "after": "max(s) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)",
        "many_peers": "sum(id) OVER (ORDER BY k % 2)",
        "distance": "sum(k) OVER (ORDER BY id RANGE BETWEEN 1000000 PRECEDING AND 5 FOLLOWING)",
        "distinct_window": "count(DISTINCT s) OVER ()",
        "far_lag": "lag(s, 70000) OVER (ORDER BY id)",
        "ntile": "ntile(7) OVER (ORDER BY s)",
    }
    groups = f"SELECT sort_array(collect_list(s)) AS texts FROM {table} GROUP BY k"
    return {name: windowed(table, call) for name, call in calls.items()} | {
        "collect_list": f"SELECT count(*), sum(size(texts)), sum(hash(texts)) FROM ({groups}) groups",
        "collect_set": f"SELECT sum(hash(texts)) FROM ({groups.replace('list', 'set')}) groups",
        "percentile": f"SELECT percentile(crc32(s) + n, array(0.1, 0.5)) FROM {table} LATERAL VIEW explode(array(0, 1, 2, 3, 4, 5)) e AS n",
        "distinct": f"SELECT count(*), sum(hash(s)) FROM (SELECT DISTINCT s FROM {table}) texts",
        "sort": f"SELECT id, md5(s) FROM (SELECT id, s FROM {table} ORDER BY s LIMIT 50000, 3) sorted",
        "orc_ctas": f"CREATE TABLE copy STORED AS ORC AS SELECT * FROM {table}; SELECT sum(hash(id, s)) FROM copy",
    }


def answer(connection: Connection, statements: str) -> object:
    connection.execute("DROP TABLE IF EXISTS copy PURGE")
    return [connection.execute(statement.encode()) for statement in statements.split("; ")][-1].fetchall()


@contextlib.contextmanager
def bystander(server: Server) -> Iterator[list[str]]:
    """Gives the errors of its small queries."""
    errors: list[str] = []
    is_done = threading.Event()

    def ask() -> None:
        with server.connect() as connection:
            while not is_done.wait(0.02):
                try:
                    connection.execute("SELECT k % 7, count(*), max(s) FROM small GROUP BY k % 7").fetchall()
                except psycopg.Error as error:
                    errors.append(str(error))

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield errors
    finally:
        is_done.set()
        thread.join()


def with_stalled_clients(server: Server, connection: Connection, table: str) -> object:
    with contextlib.ExitStack() as stack:
        for _ in range(STALLED_CLIENTS):
            stalled = stack.enter_context(contextlib.closing(server.connect()))
            stalled.pgconn.send_query(f"SELECT * FROM {table}".encode())
        return answer(connection, queries(table)["distinct"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="such as narrow.sort, or wide; default: all")
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--memory", default="512MB")
    parser.add_argument("--peak-at-most", type=int, default=600, metavar="MB")
    args = parser.parse_args()
    binary, failures = find_binary(args.binary), 0
    with serve(binary) as roomy, roomy.connect() as oracle:
        for statement in (made("narrow", 5_000_000, 130), made("wide", 60_000, 10_240), made("small", 20_000, 128)):
            oracle.execute(statement.encode())
        flags = ["--memory-limit", args.memory, "--allow-path", roomy.warehouse]
        with serve(binary, flags) as server, server.connect() as connection:
            for table in ("narrow", "wide", "small"):
                definition = f"{table} (id INT, k INT, s STRING) STORED AS PARQUET LOCATION '{roomy.warehouse / table}'"
                connection.execute(f"CREATE EXTERNAL TABLE {definition}".encode())
            for table in ("narrow", "wide"):
                for name, statements in (queries(table) | {"stalled_clients": queries(table)["distinct"]}).items():
                    if args.cases and not {table, name, f"{table}.{name}"} & set(args.cases):
                        continue
                    wanted = answer(oracle, statements)
                    # This resets the kernel's record of the peak.
                    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
                    begun = time.perf_counter()
                    with bystander(server) as errors:
                        try:
                            is_stalled = name == "stalled_clients"
                            given = (
                                with_stalled_clients(server, connection, table)
                                if is_stalled
                                else answer(connection, statements)
                            )
                            verdict = "right" if given == wanted else "WRONG"
                        except psycopg.Error as error:
                            verdict = f"FAILED: {error}"
                    seconds, peak = time.perf_counter() - begun, server.megabytes("VmHWM")
                    print(
                        f"{table + '.' + name:24} {seconds:5.1f} s {peak:4} MB  {len(errors)} small queries failed  {verdict}",
                        flush=True,
                    )
                    failures += verdict != "right" or peak > args.peak_at_most or bool(errors)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
