#!/usr/bin/env python3
"""Time TPC-H on a server that keeps its history and logs each statement, and on one that does neither.

The two take turns on each query, and the fastest run of each counts. Noise between runs can be larger than the cost,
so the cost for one statement is also timed, on the same queries over empty tables.
"""

import argparse
import contextlib
import statistics
import sys
import time
from collections.abc import Sequence

from server import Connection, find_binary, serve
from workloads import tpch

MOST_COST = 0.02
NO_HISTORY = ["--hiveconf", "skep.history.size=0", "--hiveconf", "skep.log.statements=false"]


def fastest(connections: Sequence[Connection], sql: str, runs: int) -> list[float]:
    times = [float("inf")] * len(connections)
    for run in range(runs):
        for index in (0, 1) if run % 2 else (1, 0):
            start = time.perf_counter()
            connections[index].execute(sql).fetchall()
            times[index] = min(times[index], time.perf_counter() - start)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale factor")
    parser.add_argument("--runs", type=int, default=10)
    args = parser.parse_args()
    tables, queries = tpch(args.scale)
    with contextlib.ExitStack() as stack:
        connections = []
        for flags in ([], NO_HISTORY):
            server = stack.enter_context(
                serve(find_binary(args.binary), ["--allow-path", tables[0].path.parent, *flags])
            )
            connection = stack.enter_context(server.connect())
            connection.execute("CREATE DATABASE empty")
            for table in tables:
                connection.execute(table.hive_ddl())
                connection.execute(f"ANALYZE TABLE {table.name} COMPUTE STATISTICS FOR COLUMNS")
                connection.execute(f"CREATE TABLE empty.{table.name} LIKE {table.name}")
            connections.append(connection)
        whole = [fastest(connections, sql, args.runs) for sql in queries.values()]
        for connection in connections:
            connection.execute("USE empty")
        bare = [fastest(connections, sql, 10 * args.runs) for sql in queries.values()]
    cost = statistics.geometric_mean(kept / unkept for kept, unkept in whole) - 1
    each = statistics.mean(kept - unkept for kept, unkept in bare)
    share = each / statistics.geometric_mean(unkept for _, unkept in whole)
    print(f"TPC-H at scale {args.scale:g}: history changes the geometric mean by {cost:+.1%} (at most {MOST_COST:.0%})")
    print(f"over empty tables it costs {each * 1e6:.0f} microseconds a query, which is {share:.2%} of that mean")
    return 1 if cost > MOST_COST else 0


if __name__ == "__main__":
    sys.exit(main())
