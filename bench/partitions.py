#!/usr/bin/env python3
"""Time statements on one partition of a table that has 50,000, beside the same on a table that has 50.

The result cache and answers from statistics are off. It fails if a query takes more than twice as long.
"""

import argparse
import statistics
import sys
import time

from server import Connection, find_binary, serve

FEW = 50
HOURS = 25
MOST_RATIO = 2
QUERY = "SELECT sum(n) FROM {table} WHERE "
# Each with its answer. `{run}` makes every ADD PARTITION name a new one.
STATEMENTS: dict[str, tuple[str, int | None]] = {
    "equality": (QUERY + "day = '1' AND hour = 7", 3),
    "IN": (QUERY + "day IN ('1', 'a', 'b', 'c') AND hour IN (7, 100)", 3),
    "range": (QUERY + "day = '1' AND hour > 6 AND hour <= 7", 3),
    "text as number": (QUERY + "day = 1 AND hour = 7", 3),
    "INSERT": ("INSERT INTO {table} PARTITION (day='0', hour=0) VALUES (1)", None),
    "INSERT OVERWRITE": ("INSERT OVERWRITE TABLE {table} PARTITION (day='0', hour=0) VALUES (1)", None),
    "ADD PARTITION": ("ALTER TABLE {table} ADD PARTITION (day='new', hour={run})", None),
}


def create(connection: Connection, table: str, partitions: int) -> None:
    connection.execute(f"CREATE TABLE {table} (n INT) PARTITIONED BY (day STRING, hour INT) STORED AS PARQUET")
    for start in range(0, partitions, 1000):
        numbers = range(start, min(start + 1000, partitions))
        clauses = " ".join(f"PARTITION (day='{number // HOURS}', hour={number % HOURS})" for number in numbers)
        connection.execute(f"ALTER TABLE {table} ADD {clauses}")
    connection.execute(f"INSERT INTO {table} VALUES (1, '1', 7), (2, '1', 7), (4, '1', 8)")


def milliseconds(connection: Connection, sql: str, answer: int | None) -> float:
    start = time.perf_counter()
    cursor = connection.execute(sql)
    if answer is not None and cursor.fetchall() != [(answer,)]:
        raise SystemExit(f"wrong answer to {sql}")
    return (time.perf_counter() - start) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--partitions", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=41)
    args = parser.parse_args()
    tables = {"few": FEW, "many": args.partitions}
    samples: dict[tuple[str, str], list[float]] = {}
    with serve(find_binary(args.binary)) as server, server.connect() as connection:
        connection.execute("SET hive.query.results.cache.enabled=false; SET hive.compute.query.using.stats=false")
        for table, partitions in tables.items():
            create(connection, table, partitions)
        # Writes come between the queries, so nothing can be gained by caching a table that never changes.
        for run in range(args.runs):
            for label, (sql, answer) in STATEMENTS.items():
                for table in sorted(tables, reverse=run % 2 == 1):
                    taken = milliseconds(connection, sql.format(table=table, run=run), answer)
                    samples.setdefault((label, table), []).append(taken)
    print(f"{'median ms, one of':20}{FEW:>10,}{args.partitions:>10,}{'ratio':>8}")
    worst = 0.0
    for label, (_, answer) in STATEMENTS.items():
        few, many = (statistics.median(samples[label, table]) for table in tables)
        print(f"{label:20}{few:10.2f}{many:10.2f}{many / few:8.2f}")
        worst = max(worst, many / few if answer else 0)
    print(f"the first query of {args.partitions:,} partitions took {samples['equality', 'many'][0]:.0f} ms")
    return 1 if worst > MOST_RATIO else 0


if __name__ == "__main__":
    sys.exit(main())
