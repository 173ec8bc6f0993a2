#!/usr/bin/env python3
"""Time a workload on one worker and on several, each with one thread, and check its answers against DuckDB's.

Beside them it times a server with no workers, on all cores. They take turns on each query, and the median counts.
The bytes sent give the manual's estimates for larger clusters.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from run import NO_CACHES, agree, open_duckdb
from server import Connection, find_binary, serve
from workloads import WORKLOADS, Table

LEAST_SPEED_UP = 1.5


@contextlib.contextmanager
def worker(binary: Path, data: Path) -> Iterator[str]:
    """Run `skep worker` until the block ends, and give its address."""
    command = [str(binary), "worker", "--port", "0", "--threads", "1", "--allow-path", str(data)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            yield process.stderr.readline().split()[-1]
        finally:
            process.kill()


def open_cluster(binary: Path, tables: list[Table], workers: int, stack: contextlib.ExitStack) -> Connection:
    data = tables[0].path.parent.parent
    addresses = [stack.enter_context(worker(binary, data)) for _ in range(workers)]
    server = stack.enter_context(serve(binary, ["--allow-path", data, *(f"--worker={it}" for it in addresses)]))
    connection = stack.enter_context(server.connect())
    for setting in ["skep.cluster.min.bytes=0", *(f"{name}=false" for name in NO_CACHES)]:
        connection.execute(f"SET {setting}")
    for table in tables:
        connection.execute(table.hive_ddl())
    return connection


def steps(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node["children"]:
        yield from steps(child)


def sent_megabytes(connection: Connection, sql: str) -> list[float]:
    """What the query's shuffles, broadcasts and gathers sent."""
    [(plan,)] = connection.execute(f"EXPLAIN ANALYZE FORMATTED {sql}").fetchall()
    nodes = list(steps(json.loads(str(plan))))
    return [
        sum(stage.get("sent_bytes", 0) for node in nodes if node["operator"] == kind for stage in node["children"])
        / 1e6
        for kind in ("Shuffle", "Broadcast", "Gather")
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("queries", nargs="*", help="only these queries")
    parser.add_argument("--scale", type=float, default=10, help="TPC scale factor")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--at-least", type=float, default=LEAST_SPEED_UP, metavar="RATIO", help="or it fails")
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    args = parser.parse_args()

    binary, (tables, queries) = find_binary(args.binary), WORKLOADS[args.workload](args.scale)
    rows, wrong = [], 0
    with contextlib.ExitStack() as stack:
        oracle = open_duckdb(tables, argparse.Namespace(memory=None), stack)
        clusters = [open_cluster(binary, tables, workers, stack) for workers in (0, 1, args.workers)]
        headings = ["no worker", "1 worker", f"{args.workers} workers", "shuffled", "broadcast", "gathered"]
        print(f"{'seconds, then MB':20}" + "".join(f"{heading:>11}" for heading in headings))
        for label in args.queries or queries:
            want, sql = oracle(queries[label]), queries[label].replace('"', "`")
            sent, is_right = sent_megabytes(clusters[-1], sql), True
            times: list[list[float]] = [[] for _ in clusters]
            for _ in range(args.runs):
                for cluster, samples in zip(clusters, times):
                    start = time.perf_counter()
                    got = cluster.execute(sql).fetchall()
                    samples.append(time.perf_counter() - start)
                    is_right &= agree(got, want)
            rows.append([*map(statistics.median, times), *sent])
            wrong += not is_right
            print(f"{label:20}" + "".join(f"{it:11.2f}" for it in rows[-1]) + "  wrong" * (not is_right), flush=True)
    totals = [sum(column) for column in zip(*rows)]
    print(f"{'all':20}" + "".join(f"{it:11.2f}" for it in totals))
    in_all, in_mean = totals[1] / totals[2], statistics.geometric_mean(row[1] / row[2] for row in rows)
    print(
        f"{args.workers} workers are {in_all:.2f} times as fast as one in all, {in_mean:.2f} in the mean; {wrong} wrong"
    )
    return 1 if wrong or min(in_all, in_mean) < args.at_least else 0


if __name__ == "__main__":
    sys.exit(main())
