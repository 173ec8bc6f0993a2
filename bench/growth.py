#!/usr/bin/env python3
"""Run statements at one size and at four times that, and compare the server's processor time."""

import argparse
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from server import Server, find_binary, serve

# Four times is linear, and sixteen quadratic.
MOST_GROWTH = 7
# The statements that set a case up, and then the one that is timed.
Statements = list[str]


def numbers(rows: int) -> str:
    return f"(SELECT pos AS n FROM (SELECT posexplode(split(space({rows - 1}), ' '))) exploded) numbers"


def table(rows: int, columns: str = "n AS k, n AS v") -> str:
    return f"CREATE TABLE t STORED AS PARQUET AS SELECT {columns} FROM {numbers(rows)}"


def wide_table(columns: int) -> str:
    return table(10, ", ".join(f"n + {column} AS c{column}" for column in range(columns)))


def joins(count: int, kind: str, partner: Callable[[int], int]) -> Statements:
    chain = " ".join(f"{kind} t t{n} ON t{n}.k = t{partner(n)}.k" for n in range(1, count))
    return [table(100), f"SELECT count(*) FROM t t0 {chain}"]


def ctes(count: int, step: str) -> Statements:
    chain = ", ".join(f"c{n} AS ({step.format(f'c{n - 1}')})" for n in range(1, count))
    return [table(100), f"WITH c0 AS (SELECT * FROM t), {chain} SELECT sum(v) FROM c{count - 1}"]


def distinct_calls(count: int, grouping: str) -> Statements:
    calls = ", ".join(f"count(DISTINCT v + {n})" for n in range(count))
    return [table(10_000), f"SELECT {calls} FROM t {grouping}"]


# Each case's first size, and its statements at a size.
CASES: dict[str, tuple[int, Callable[[int], Statements]]] = {
    "full_join_on_false": (10_000, lambda n: [table(n), "SELECT count(*) FROM t a FULL JOIN t b ON 1 = 0"]),
    "join_chain": (60, lambda n: joins(n, "JOIN", lambda later: later - 1)),
    "join_star": (60, lambda n: joins(n, "JOIN", lambda _: 0)),
    "left_join_chain": (60, lambda n: joins(n, "LEFT JOIN", lambda later: later - 1)),
    "cte_chain": (100, lambda n: ctes(n, "SELECT k, v + 1 AS v FROM {} WHERE v >= 0")),
    "cte_joins": (60, lambda n: ctes(n, "SELECT c.k, c.v + t.v AS v FROM {} c JOIN t ON c.k = t.k")),
    "cte_groups": (100, lambda n: ctes(n, "SELECT k, sum(v) AS v FROM {} GROUP BY k")),
    "update_columns": (2500, lambda n: [wide_table(n), "UPDATE t SET c1 = c1 + 1 WHERE c0 = 3"]),
    "ctas_columns": (2500, lambda n: [wide_table(n), "CREATE TABLE copy STORED AS PARQUET AS SELECT * FROM t"]),
    "top_columns": (2500, lambda n: [wide_table(n), "SELECT * FROM t ORDER BY c0 LIMIT 1"]),
    "distinct_columns": (2500, lambda n: [wide_table(n), "SELECT DISTINCT * FROM t"]),
    "distinct_calls": (50, lambda n: distinct_calls(n, "")),
    "distinct_calls_by_key": (50, lambda n: distinct_calls(n, "GROUP BY k % 10")),
}


def processor_seconds(server: Server) -> float:
    threads = Path(f"/proc/{server.process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def measure(binary: Path, statements: Statements, runs: int) -> float:
    times = []
    with serve(binary) as server, server.connect() as connection:
        for statement in statements[:-1]:
            connection.execute(statement.encode())
        for _ in range(runs):
            connection.execute("DROP TABLE IF EXISTS copy")
            before = processor_seconds(server)
            connection.execute(statements[-1].encode())
            times.append(processor_seconds(server) - before)
    return statistics.median(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    worst = 0.0
    for name in args.cases:
        size, statements = CASES[name]
        small, large = (measure(find_binary(args.binary), statements(n), args.runs) for n in (size, 4 * size))
        print(f"{name:24} from {size:6}: {small * 1000:7.1f} ms, {large * 1000:7.1f} ms, {large / small:4.1f} times")
        worst = max(worst, large / small)
    return 0 if worst <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
