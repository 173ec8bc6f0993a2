#!/usr/bin/env python3
"""Time the two smallest queries through the wire: a lookup by key beside DuckDB, and SELECT 1 beside PostgreSQL.

The lookup reads `orders`, bucketed and sorted on its key, with a new key each time and no result cache. DuckDB runs
in this process, on the same files. PostgreSQL is started on loopback, from the PATH or from Debian's folder for it.
"""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import psycopg

from run import Engine, agree, open_duckdb
from server import Connection, find_binary, free_port, serve
from workloads import layout

MOST_OF_DUCKDB = 0.5
MOST_OF_POSTGRESQL = 3
TURN = 50  # Engines take turns after this many queries.


@contextlib.contextmanager
def postgresql() -> Iterator[Connection]:
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if initdb is None:
        raise SystemExit("PostgreSQL's initdb was not found")
    programs, port = Path(initdb).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # It will not run as root.
    with tempfile.TemporaryDirectory() as data:
        if user:
            shutil.chown(data, user)

        def call(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", data, *arguments]
            subprocess.run(command, check=True, user=user, cwd=data, stdout=subprocess.DEVNULL)

        call("initdb", "--auth=trust", "--username=bench", "--no-sync")
        call("pg_ctl", "start", "--wait", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {data}")
        try:
            address = f"postgresql://bench@127.0.0.1:{port}/postgres"
            with psycopg.connect(address, autocommit=True, prepare_threshold=None) as connection:
                yield connection
        finally:
            call("pg_ctl", "stop", "--mode=immediate")


def engine_of(connection: Connection) -> Engine:
    return lambda sql: connection.execute(sql).fetchall()


def compare(label: str, skep: Engine, name: str, other: Engine, queries: Sequence[str], most: float) -> bool:
    """Print the median times, and say whether skep's is within `most` times the other's."""
    if not all(agree(skep(sql), other(sql)) for sql in queries[:TURN]):
        raise SystemExit(f"{label}: the answers differ")
    times: dict[Callable[[str], object], list[float]] = {skep: [], other: []}
    for start in range(TURN, len(queries), TURN):
        for engine, samples in times.items():
            for sql in queries[start : start + TURN]:
                begun = time.perf_counter()
                engine(sql)
                samples.append(time.perf_counter() - begun)
    own, others = (statistics.median(samples) * 1000 for samples in times.values())
    print(f"{label}: skep {own:.3f} ms, {name} {others:.3f} ms, ratio {own / others:.2f} (at most {most})")
    return own <= most * others


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--scale", type=float, default=10, help="TPC-H scale factor")
    parser.add_argument("--lookups", type=int, default=400)
    args = parser.parse_args(namespace=argparse.Namespace(memory=None))
    orders = next(table for table in layout(args.scale)[0] if table.name == "orders")
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(serve(find_binary(args.binary), ["--allow-path", orders.path]))
        connection = stack.enter_context(server.connect())
        connection.execute(orders.hive_ddl())
        connection.execute("ANALYZE TABLE orders COMPUTE STATISTICS FOR COLUMNS")
        skep, duckdb = engine_of(connection), open_duckdb([orders], args, stack)
        keys = [
            key for (key,) in duckdb(f"SELECT o_orderkey FROM orders ORDER BY hash(o_orderkey) LIMIT {args.lookups}")
        ]
        held = []
        for label, columns in [("lookup of two columns", "o_custkey, o_totalprice"), ("lookup of a whole row", "*")]:
            lookups = [f"SELECT {columns} FROM orders WHERE o_orderkey = {key}" for key in keys]
            held.append(compare(label, skep, "DuckDB", duckdb, lookups, MOST_OF_DUCKDB))
        other = engine_of(stack.enter_context(postgresql()))
        held.append(compare("SELECT 1", skep, "PostgreSQL", other, ["SELECT 1"] * 5000, MOST_OF_POSTGRESQL))
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
