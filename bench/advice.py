#!/usr/bin/env python3
"""Time a query for each kind of advice, follow what skep printed, and time it again.

It fails unless each is 1.3 times as fast, with the same answer. It also checks that no TPC-H query gets a finding
under the default settings.
"""

import argparse
import json
import math
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from run import Rows, agree
from server import Connection, find_binary, serve
from workloads import tpch

LEAST_GAIN = 1.3
CRUMBS = 5000
NO_MAP_JOINS = "SET hive.auto.convert.join=false"

# Nine clicks in ten come from visitors who have not logged in, and so have customer 0.
CLICKS = """CREATE TABLE IF NOT EXISTS clicks STORED AS PARQUET AS SELECT if(l_partkey % 10 = 0, l_orderkey, 0) AS customer,
    concat('https://example.com/', l_partkey, '?q=', l_comment) AS url, l_quantity AS seconds
    FROM lineitem WHERE l_linenumber < 3"""
SALES = "STORED AS PARQUET AS SELECT l_partkey, l_orderkey, l_shipdate, l_quantity, l_extendedprice FROM lineitem"

Edit = Callable[[str, str], str]


def unchanged(query: str, _: str) -> str:
    return query


def quote(pattern: str, advice: str) -> re.Match[str]:
    found = re.search(pattern, advice)
    if found is None:
        raise SystemExit(f"no {pattern} in the advice: {advice}")
    return found


def add_condition(query: str, advice: str) -> str:
    return f"{query} AND {quote(r'(?:add AND|such as) (.*?)(?: to its condition)?[.]$', advice)[1]}"


def swap_calls(query: str, advice: str) -> str:
    for new, old in re.findall(r"(approx_distinct\(\w+\)) for (count\(DISTINCT \w+\))", advice):
        query = query.replace(old, new)
    return query


def read_copies(query: str, advice: str) -> str:
    for copy, table in re.findall(r"CREATE TABLE (\S+) .*? FROM default\.(\w+)", advice):
        query = re.sub(rf"\b{table}\b", copy, query)
    return query


def join_totals(_: str, advice: str) -> str:
    key = quote(r"GROUP BY (\w+), and join it with <=>", advice)[1]
    totals = f"SELECT {key} AS k, avg(l_quantity) AS mean FROM lineitem GROUP BY {key}"
    return f"SELECT count(*) FROM lineitem JOIN ({totals}) t ON {key} <=> k WHERE l_quantity > mean"


@dataclass
class Case:
    kind: str
    label: str
    setup: str
    query: str
    edit: Edit = unchanged  # Makes the change to the query that the advice asks for.
    tolerance: float = 0  # For advice that says how much the answer may change.
    proposed_for: str = ""  # The table whose row in sys.advice is followed, rather than EXPLAIN ANALYZE.


def unordered_keys(facts: str, orders: str) -> str:
    """Two tables whose keys, like most ids, are neither dense nor stored in order."""
    key = "* 2654435761 % 1000000000039"
    return f"""CREATE TABLE {facts} STORED AS PARQUET AS SELECT l_orderkey {key} AS item_order, l_quantity FROM lineitem
            ORDER BY l_partkey;
        CREATE TABLE {orders} STORED AS PARQUET AS SELECT o_orderkey {key} AS id, o_totalprice FROM orders"""


def findings(crumbs: Path) -> list[Case]:
    return [
        Case(
            "hot key",
            "in a join",
            f"{CLICKS}; {NO_MAP_JOINS}; SET hive.optimize.skewjoin=false",
            """SELECT count(*), max(md5(concat(o_clerk, url)))
                FROM clicks LEFT JOIN (SELECT o_orderkey - 1 AS id, o_clerk FROM orders) o ON customer = id""",
        ),
        Case(
            "hot key",
            "in a GROUP BY",
            f"{CLICKS}; SET hive.map.aggr=false",
            "SELECT max(n) FROM (SELECT max(md5(url)) AS n FROM clicks GROUP BY customer % 1000) t",
        ),
        Case(
            "small side",
            "was shuffled",
            f"""{NO_MAP_JOINS}; CREATE TABLE deliveries STORED AS PARQUET AS
                SELECT l_suppkey, l_quantity FROM lineitem LATERAL VIEW explode(array(1, 2, 3, 4)) copies AS copy""",
            "SELECT count(*), sum(l_quantity), max(s_acctbal) FROM deliveries JOIN supplier ON l_suppkey = s_suppkey",
        ),
        Case(
            "no key",
            "by a distance",
            "",
            "SELECT count(*) FROM supplier a JOIN supplier b ON abs(a.s_acctbal - b.s_acctbal) < 1",
            add_condition,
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
        Case(
            "distinct",
            "in few groups",
            "",
            "SELECT count(DISTINCT l_partkey), count(DISTINCT l_orderkey) FROM lineitem GROUP BY l_linestatus",
            swap_calls,
            tolerance=0.04,
        ),
        Case(
            "distinct",
            "in many groups",
            f"CREATE TABLE buyers {SALES}",
            "SELECT max(n) FROM (SELECT count(DISTINCT l_orderkey) AS n FROM buyers GROUP BY l_partkey) t",
            read_copies,
        ),
        Case(
            "window",
            "in order",
            f"CREATE TABLE sales {SALES}",
            "SELECT max(n) FROM (SELECT sum(l_quantity) OVER (PARTITION BY l_partkey ORDER BY l_shipdate) AS n FROM sales) t",
            read_copies,
        ),
        Case(
            "window",
            "of totals",
            "",
            """SELECT count(*) FROM (SELECT l_quantity, avg(l_quantity) OVER (PARTITION BY l_suppkey) AS mean
                FROM lineitem) t WHERE l_quantity > mean""",
            join_totals,
        ),
        Case(
            "bad estimate",
            "held the larger side",
            "SET hive.query.reexecution.enabled=false",
            """SELECT count(*), max(l_comment) FROM lineitem l JOIN supplier s ON l_suppkey = s_suppkey
                WHERE sign(l_partkey) = 1 AND sign(l_orderkey) = 1 AND sign(l_quantity) = 1 AND sign(l_linenumber) = 1""",
        ),
        Case(
            "no pruning",
            "of partitions",
            """CREATE TABLE months PARTITIONED BY (month) STORED AS PARQUET AS SELECT l_shipdate, l_extendedprice,
                substr(l_shipdate, 1, 7) AS month FROM lineitem WHERE l_shipdate < '1998-07-01'""",
            "SELECT sum(l_extendedprice) FROM months WHERE date_format(l_shipdate, 'yyyy-MM') = '1998-06'",
            add_condition,
        ),
        Case(
            "small files",
            "in a table",
            f"CREATE TABLE crumbs (n INT) LOCATION '{crumbs}'",
            "SELECT sum(n) FROM crumbs",
        ),
        Case(
            "buckets",
            "for a join",
            unordered_keys("items", "baskets"),
            "SELECT sum(l_quantity), max(o_totalprice) FROM items JOIN baskets ON item_order = id",
            read_copies,
        ),
    ]


PROPOSALS = [
    Case(
        "buckets",
        "in sys.advice",
        unordered_keys("lines", "invoices"),
        "SELECT count(*) FROM lines JOIN invoices ON item_order = id WHERE l_quantity * 5000 > o_totalprice",
        proposed_for="lines",
    ),
    Case(
        "sort order",
        "in sys.advice",
        "CREATE TABLE shipments STORED AS PARQUET AS SELECT l_shipdate, l_comment, l_extendedprice FROM lineitem",
        "SELECT l_comment, l_extendedprice FROM shipments WHERE l_shipdate = '1995-03-01'",
        proposed_for="shipments",
    ),
    Case(
        "materialized view",
        "in sys.advice",
        f"CREATE TABLE revenue {SALES}",
        "SELECT year(l_shipdate), sum(l_extendedprice), avg(l_quantity) FROM revenue GROUP BY year(l_shipdate)",
        proposed_for="revenue",
    ),
]


def explained(connection: Connection, sql: str) -> list[dict[str, Any]]:
    ((plan,),) = connection.execute(f"EXPLAIN ANALYZE FORMATTED {sql}").fetchall()
    return list(json.loads(str(plan))["advice"])


def advice_for(connection: Connection, case: Case, sql: str) -> tuple[str, str] | None:
    """The remedy and the statements of the case's kind of advice."""
    if not case.proposed_for:
        found = (it for it in explained(connection, sql) if it["kind"] == case.kind)
        return next(((it["remedy"], ";\n".join(it["sql"])) for it in found), None)
    where = f"kind = '{case.kind}' AND tables LIKE '%.{case.proposed_for}%'"
    row = connection.execute(f"SELECT reason, sql FROM sys.advice WHERE {where}").fetchone()
    return (str(row[0]), str(row[1])) if row else None


def timed(connection: Connection, sql: str, runs: int) -> tuple[Rows, float]:
    answer, times = connection.execute(sql).fetchall(), []
    for _ in range(runs):
        start = time.perf_counter()
        connection.execute(sql).fetchall()
        times.append(time.perf_counter() - start)
    return answer, statistics.median(times)


def is_near(got: Rows, want: Rows, tolerance: float) -> bool:
    left, right = (sorted(float(str(cell)) for row in rows for cell in row) for rows in (got, want))
    return len(left) == len(right) and all(math.isclose(a, b, rel_tol=tolerance) for a, b in zip(left, right))


def helps(connection: Connection, case: Case, runs: int) -> bool:
    connection.execute(f"RESET; {case.setup}")
    label = f"{case.kind} {case.label}"
    answer, before = timed(connection, case.query, runs)
    advice = advice_for(connection, case, case.query)
    if advice is None:
        print(f"{label:36}{before:9.3f}  was not given", flush=True)
        return False
    remedy, statements = advice
    if statements:
        connection.execute(statements)
    then = case.edit(case.query, f"{remedy} {statements}".strip())
    new_answer, after = timed(connection, then, runs)
    is_right = is_near(new_answer, answer, case.tolerance) if case.tolerance else agree(new_answer, answer)
    faults = [
        "it gains too little" * (before < LEAST_GAIN * after),
        "it is still given" * (advice_for(connection, case, then) is not None),
        "the answer changed" * (not is_right),
    ]
    print(f"{label:36}{before:9.3f}{after:9.3f}{before / after:8.1f}x", *filter(None, faults), sep="  ", flush=True)
    return not any(faults)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kinds", nargs="*", help="only these kinds of advice, and no TPC-H")
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--scale", type=float, default=1, help="TPC-H scale factor, at least 1")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    tables, queries = tpch(args.scale)
    queries = {} if args.kinds else queries
    with tempfile.TemporaryDirectory() as crumbs:
        for number in range(CRUMBS):
            Path(crumbs, str(number)).write_text(f"{number}\n" * 100)
        flags = ["--allow-path", tables[0].path.parent.parent, "--allow-path", crumbs]
        with serve(find_binary(args.binary), flags) as server, server.connect() as connection:
            for table in tables:
                connection.execute(table.hive_ddl())
                connection.execute(f"ANALYZE TABLE {table.name} COMPUTE STATISTICS FOR COLUMNS")
            advised = {label: found for label, sql in queries.items() if (found := explained(connection, sql))}
            if queries:
                print(f"TPC-H queries that get advice: {json.dumps(advised, indent=2) if advised else 'none'}")
            print(f"{'seconds':36}{'before':>9}{'after':>9}")
            cases = [case for case in findings(Path(crumbs)) + PROPOSALS if case.kind in (args.kinds or [case.kind])]
            helped = [helps(connection, case, args.runs) for case in cases]
    return 0 if all(helped) and not advised else 1


if __name__ == "__main__":
    sys.exit(main())
