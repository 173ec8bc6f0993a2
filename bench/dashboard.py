#!/usr/bin/env python3
"""Time twenty dashboard queries on TPC-H, create the materialized views that sys.advice proposes, and time them again.

Then 1% more orders and their line items are appended. The answers are checked against the tables at each point, and the
REBUILD is timed against a full one. It fails unless the queries are 20 times as fast, and the REBUILD takes a tenth.
The result cache is off.
"""

import argparse
import os
import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

from run import Rows, agree
from server import Connection, find_binary, serve
from workloads import Table, parquet_tables, tpch_folder

LEAST_GAIN = 20
MOST_REBUILD_SHARE = 0.1

REVENUE = "l_extendedprice * (1 - l_discount)"
ORDERS = "lineitem JOIN orders ON l_orderkey = o_orderkey"
CUSTOMERS = "JOIN customer ON o_custkey = c_custkey JOIN nation ON c_nationkey = n_nationkey"
REGIONS = "JOIN region ON n_regionkey = r_regionkey"
PARTS = "lineitem JOIN part ON l_partkey = p_partkey"
SUPPLIERS = "lineitem JOIN supplier ON l_suppkey = s_suppkey JOIN nation ON s_nationkey = n_nationkey"

QUERIES = {
    "headline figures": f"""SELECT count(*), sum({REVENUE}), avg(l_discount) FROM lineitem
        WHERE l_shipdate >= '1998-01-01'""",
    "pricing summary": f"""SELECT l_returnflag, l_linestatus, sum(l_quantity), sum({REVENUE}), avg(l_quantity),
        avg(l_extendedprice), count(*) FROM lineitem WHERE l_shipdate <= '1998-09-02'
        GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus""",
    "revenue by month": f"""SELECT date_format(l_shipdate, 'yyyy-MM') AS month, sum({REVENUE}) FROM lineitem
        GROUP BY date_format(l_shipdate, 'yyyy-MM') ORDER BY month""",
    "daily running total": f"""SELECT l_shipdate, sum(sum({REVENUE})) OVER (ORDER BY l_shipdate) FROM lineitem
        WHERE l_shipdate BETWEEN '1998-04-01' AND '1998-06-30' GROUP BY l_shipdate""",
    "growth by year": f"""WITH years AS (SELECT year(l_shipdate) AS year, sum({REVENUE}) AS revenue FROM lineitem
        GROUP BY year(l_shipdate)) SELECT year, revenue - lag(revenue) OVER (ORDER BY year) FROM years""",
    "returns by ship mode": """SELECT l_shipmode, sum(CASE WHEN l_returnflag = 'R' THEN 1 ELSE 0 END) / count(*)
        FROM lineitem WHERE year(l_shipdate) = 1994 GROUP BY l_shipmode""",
    "delivery times": """SELECT l_shipmode, l_shipinstruct, avg(datediff(l_receiptdate, l_shipdate)),
        max(datediff(l_receiptdate, l_shipdate)) FROM lineitem WHERE l_shipmode IN ('AIR', 'MAIL', 'SHIP')
        GROUP BY l_shipmode, l_shipinstruct""",
    "discount bands": """SELECT CASE WHEN l_discount < 0.03 THEN 'low' WHEN l_discount < 0.07 THEN 'middle' ELSE 'high' END,
        sum(l_extendedprice * l_discount) FROM lineitem WHERE l_quantity < 24 GROUP BY 1""",
    "open orders": """SELECT o_orderpriority, count(*), sum(o_totalprice) FROM orders WHERE o_orderstatus = 'O'
        GROUP BY o_orderpriority ORDER BY o_orderpriority""",
    "order size by quarter": """SELECT year(o_orderdate), quarter(o_orderdate), avg(o_totalprice), min(o_totalprice),
        max(o_totalprice) FROM orders GROUP BY year(o_orderdate), quarter(o_orderdate)""",
    "late items by priority": f"""SELECT o_orderpriority, l_shipmode, sum(if(l_receiptdate > l_commitdate, 1, 0)), count(*)
        FROM {ORDERS} WHERE o_orderdate >= '1997-01-01' GROUP BY o_orderpriority, l_shipmode""",
    "revenue by region": f"""SELECT r_name, year(o_orderdate), sum({REVENUE}) FROM {ORDERS} {CUSTOMERS} {REGIONS}
        GROUP BY r_name, year(o_orderdate)""",
    "nations of Asia": f"""SELECT n_name, sum({REVENUE}) AS revenue FROM {ORDERS} {CUSTOMERS} {REGIONS}
        WHERE r_name = 'ASIA' AND year(o_orderdate) = 1997 GROUP BY n_name ORDER BY revenue DESC""",
    "segments": """SELECT c.c_mktsegment, count(*), avg(o.o_totalprice) FROM orders o, customer c
        WHERE o.o_custkey = c.c_custkey AND o.o_orderdate BETWEEN '1997-01-01' AND '1997-12-31' GROUP BY c.c_mktsegment""",
    "best markets": f"""SELECT n_name, c_mktsegment, sum(o_totalprice) AS total FROM orders {CUSTOMERS}
        GROUP BY n_name, c_mktsegment ORDER BY total DESC LIMIT 10""",
    "top brands": f"""SELECT p_brand, sum({REVENUE}) AS revenue, sum(l_quantity) FROM {PARTS}
        WHERE year(l_shipdate) = 1997 GROUP BY p_brand ORDER BY revenue DESC LIMIT 5""",
    "share of promotions": f"""SELECT year(l_shipdate), month(l_shipdate),
        100 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN {REVENUE} ELSE 0 END) / sum({REVENUE}) FROM {PARTS}
        GROUP BY year(l_shipdate), month(l_shipdate)""",
    "popular containers": f"""SELECT p_mfgr, p_container, count(*) FROM {PARTS} WHERE p_size <= 10
        GROUP BY p_mfgr, p_container HAVING avg(l_quantity) > 25.5""",
    "supply by nation": f"""SELECT n_name, sum({REVENUE}), rank() OVER (ORDER BY sum({REVENUE}) DESC) FROM {SUPPLIERS}
        WHERE l_returnflag <> 'R' GROUP BY n_name""",
    "air freight": f"""SELECT n_name, year(l_shipdate), sum(l_quantity), count(DISTINCT l_shipinstruct) FROM {SUPPLIERS}
        WHERE l_shipmode IN ('AIR', 'REG AIR') GROUP BY n_name, year(l_shipdate)""",
}


def linked(table: Table, warehouse: Path) -> Table:
    """The table in a folder of the warehouse, so that rows can be appended without touching the generated files."""
    folder = warehouse / "tpch" / table.name
    try:
        shutil.copytree(table.path, folder, copy_function=os.link)
    except OSError:
        shutil.rmtree(folder)
        shutil.copytree(table.path, folder)
    return replace(table, path=folder)


def timed(connection: Connection, sql: str) -> tuple[Rows, float]:
    start = time.perf_counter()
    cursor = connection.execute(sql)
    return cursor.fetchall() if cursor.description else [], time.perf_counter() - start


def refresh(connection: Connection, times: int = 1) -> tuple[dict[str, Rows], dict[str, float]]:
    """Each query's answer, and its best time."""
    rounds = [{label: timed(connection, sql) for label, sql in QUERIES.items()} for _ in range(times)]
    answers = {label: rows for label, (rows, _) in rounds[-1].items()}
    return answers, {label: min(runs[label][1] for runs in rounds) for label in QUERIES}


def is_right(moment: str, got: dict[str, Rows], want: dict[str, Rows]) -> bool:
    wrong = [label for label in QUERIES if not agree(got[label], want[label])]
    print(f"Answers {moment}: {'WRONG for ' + ', '.join(wrong) if wrong else 'right'}", flush=True)
    return not wrong


def append_orders(connection: Connection, tables: list[Table]) -> None:
    """Copies of every hundredth order and of its line items, under new keys."""
    ((last,),) = connection.execute("SELECT max(o_orderkey) FROM orders").fetchall()
    for name, key in [("orders", "o_orderkey"), ("lineitem", "l_orderkey")]:
        (columns,) = (table.columns for table in tables if table.name == name)
        items = ", ".join(f"{key} + {last}" if column == key else column for column in columns)
        connection.execute(f"INSERT INTO {name} SELECT {items} FROM {name} WHERE {key} % 101 = 0")


def views_of(connection: Connection) -> list[str]:
    return [str(row[0]) for row in connection.execute("SHOW MATERIALIZED VIEWS").fetchall()]


def rebuild(connection: Connection) -> dict[str, float]:
    return {view: timed(connection, f"ALTER MATERIALIZED VIEW {view} REBUILD")[1] for view in views_of(connection)}


def measure(connection: Connection, tables: list[Table], verbose: bool) -> bool:
    # Only a query that is repeated gets a proposal.
    answers, before = refresh(connection, times=2)
    proposals, asking = timed(connection, "SELECT reason, sql FROM sys.advice WHERE kind = 'materialized view'")
    if verbose:
        print(*(f"-- {reason}\n{sql};\n" for reason, sql in proposals), sep="\n")
    creating = sum(timed(connection, str(sql))[1] for _, sql in proposals)
    print(f"sys.advice took {asking:.2f} s to propose {len(proposals)} views, and creating them took {creating:.2f} s")

    from_views, after = refresh(connection, times=3)
    print(f"{'seconds':28}{'before':>9}{'after':>9}")
    before["all"], after["all"] = sum(before.values()), sum(after.values())
    for label, seconds in before.items():
        print(f"{label:28}{seconds:9.3f}{after[label]:9.3f}{seconds / after[label]:8.1f}x")
    checks = [is_right("from the views", from_views, answers)]

    append_orders(connection, tables)
    connection.execute("SET hive.materializedview.rewriting=false")
    answers, _ = refresh(connection)
    connection.execute("RESET hive.materializedview.rewriting")
    checks.append(is_right("before the REBUILD", refresh(connection)[0], answers))
    incremental = rebuild(connection)
    from_views, rebuilt = refresh(connection)
    checks.append(is_right("after the REBUILD", from_views, answers))
    print(f"The queries then took {sum(rebuilt.values()):.3f} s")

    connection.execute("SET hive.materializedview.rebuild.incremental=false")
    full = rebuild(connection)
    print(f"{'REBUILD':64}{'full':>9}{'after 1%':>9}")
    full["all"], incremental["all"] = sum(full.values()), sum(incremental.values())
    for view, seconds in full.items():
        print(f"{view:64}{seconds:9.3f}{incremental[view]:9.3f}{incremental[view] / max(seconds, 1e-9):8.1%}")
    is_fast = before["all"] >= LEAST_GAIN * after["all"] and incremental["all"] <= MOST_REBUILD_SHARE * full["all"]
    return all(checks) and is_fast


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--scale", type=float, default=10, help="TPC-H scale factor")
    parser.add_argument("--verbose", action="store_true", help="print the proposed views")
    args = parser.parse_args()
    generated = parquet_tables(tpch_folder(args.scale))
    with serve(find_binary(args.binary)) as server, server.connect() as connection:
        tables = [linked(table, server.warehouse) for table in generated if table.name != "partsupp"]
        for table in tables:
            connection.execute(table.hive_ddl())
            connection.execute(f"ANALYZE TABLE {table.name} COMPUTE STATISTICS FOR COLUMNS")
        return 0 if measure(connection, tables, args.verbose) else 1


if __name__ == "__main__":
    sys.exit(main())
