#!/usr/bin/env python3
"""Time a query for each kind of finding, follow the advice that EXPLAIN ANALYZE gives, and time it again.

It also checks that no TPC-H query gets advice under the default settings.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from run import agree
from server import Connection, find_binary, serve
from workloads import skew, tpch

NO_MAP_JOINS = "SET hive.auto.convert.join=false"
CRUMBS = 5000


@dataclass
class Case:
    kind: str
    label: str
    setup: str
    query: str
    rewritten: str = ""  # For advice that changes the query.


def cases(crumbs: Path) -> list[Case]:
    by_order = "SELECT count(*), max(o_totalprice) FROM lineitem{0} JOIN orders{0} ON l_orderkey = o_orderkey"
    one_month = "SELECT sum(l_extendedprice) FROM months WHERE substr(l_shipdate, 1, 7) = '1995-03'"
    recent = """SELECT {} count(*), max(l_comment) FROM lineitem l JOIN supplier s ON l_suppkey = s_suppkey
        WHERE sign(l_partkey) = 1 AND sign(l_orderkey) = 1 AND sign(l_quantity) = 1 AND sign(l_linenumber) = 1"""
    return [
        Case(
            "hot key",
            "in a join",
            f"{NO_MAP_JOINS}; SET hive.optimize.skewjoin=false",
            "SELECT max(md5(concat(o_clerk, visitor))) FROM events JOIN orders ON hot_key = o_orderkey",
        ),
        Case(
            "hot key",
            "in a GROUP BY",
            "SET hive.map.aggr=false",
            "SELECT max(n) FROM (SELECT sum(amount) AS n FROM events GROUP BY hot_key % 1000) t",
        ),
        Case(
            "small side",
            "was shuffled",
            NO_MAP_JOINS,
            "SELECT count(*), sum(l_quantity), max(s_acctbal) FROM lineitem JOIN supplier ON l_suppkey = s_suppkey",
        ),
        Case(
            "spill",
            "of a GROUP BY",
            "SET skep.query.memory.limit=4MB; SET hive.map.aggr=false",
            "SELECT max(n) FROM (SELECT sum(l_quantity) AS n FROM lineitem GROUP BY l_partkey) t",
        ),
        Case(
            "map side",
            "did not reduce",
            "SET hive.map.aggr.hash.min.reduction=1",
            "SELECT max(n) FROM (SELECT sum(l_quantity) AS n FROM lineitem GROUP BY l_orderkey, l_linenumber) t",
        ),
        Case("bad estimate", "held the larger side", "", recent.format(""), recent.format("/*+ MAPJOIN(s) */")),
        Case(
            "no pruning",
            "of partitions",
            """CREATE TABLE months PARTITIONED BY (month) STORED AS PARQUET
                AS SELECT l_shipdate, l_extendedprice, substr(l_shipdate, 1, 7) AS month FROM lineitem""",
            one_month,
            f"{one_month} AND month = '1995-03'",
        ),
        Case(
            "small files",
            "in a table",
            f"CREATE TABLE crumbs (n INT) LOCATION '{crumbs}'",
            "SELECT sum(n) FROM crumbs",
        ),
        Case("buckets", "for a join", "", by_order.format(""), by_order.format("_bucketed")),
    ]


def advice(connection: Connection, sql: str) -> list[dict[str, Any]]:
    ((plan,),) = connection.execute(f"EXPLAIN ANALYZE FORMATTED {sql}").fetchall()
    return list(json.loads(str(plan))["advice"])


def seconds(connection: Connection, sql: str, runs: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        connection.execute(sql).fetchall()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(runs))


def helps(connection: Connection, case: Case, runs: int) -> bool:
    connection.execute(f"RESET; {case.setup}")
    label, then = f"{case.kind} {case.label}", case.rewritten or case.query
    finding = next((found for found in advice(connection, case.query) if found["kind"] == case.kind), None)
    if finding is None:
        print(f"{label:36} was not found")
        return False
    answer, before = connection.execute(case.query).fetchall(), seconds(connection, case.query, runs)
    for statement in finding["sql"]:
        connection.execute(statement)
    is_cured = all(found["kind"] != case.kind for found in advice(connection, then))
    is_right, after = agree(connection.execute(then).fetchall(), answer), seconds(connection, then, runs)
    faults = "  it is still found" * (not is_cured) + "  the answer changed" * (not is_right)
    print(f"{label:36}{before:9.3f}{after:9.3f}{before / after:8.1f}x{faults}", flush=True)
    return after < before and not faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", help="only these kinds of finding, and no TPC-H")
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale factor, at least 1")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    tables, queries = tpch(args.scale)
    queries = {} if args.kinds else queries
    tables += [table for table in skew(args.scale)[0] if table.name == "events"]
    with tempfile.TemporaryDirectory() as crumbs:
        for number in range(CRUMBS):
            Path(crumbs, str(number)).write_text(f"{number}\n" * 100)
        flags = ["--allow-path", tables[0].path.parent.parent, "--allow-path", crumbs]
        with serve(find_binary(args.binary), flags) as server, server.connect() as connection:
            for table in tables:
                connection.execute(table.hive_ddl())
                connection.execute(f"ANALYZE TABLE {table.name} COMPUTE STATISTICS FOR COLUMNS")
            advised = {label: found for label, sql in queries.items() if (found := advice(connection, sql))}
            if queries:
                print(f"TPC-H queries that get advice: {json.dumps(advised, indent=2) if advised else 'none'}")
            print(f"{'seconds':36}{'before':>9}{'after':>9}")
            chosen = [case for case in cases(Path(crumbs)) if case.kind in (args.kinds or [case.kind])]
            helped = [helps(connection, case, args.runs) for case in chosen]
    return 0 if all(helped) and not advised else 1


if __name__ == "__main__":
    sys.exit(main())
