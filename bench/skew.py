#!/usr/bin/env python3
"""Time joins and a GROUP BY whose key turns hot late, windows over one hot partition, and the write of their table.

For each it prints the seconds and how many cores were busy. Run it with two values of $SKEP to compare two binaries:
the digests of the answers must be the same.
"""

import argparse
import json
import os
import statistics
import sys
import time
import zlib
from pathlib import Path

from server import Connection, Server, find_binary, serve

BLOCK_ROWS = 10_000
WORK = "count(*), max(md5(concat(e.id, d.k)))"  # A hot key costs most where the steps above its join are slow.


def setup(rows: int) -> list[str]:
    def numbers(count: int) -> str:
        return f"(SELECT pos FROM (SELECT posexplode(split(space({count - 1}), ' '))) exploded)"

    return [
        f"""CREATE TABLE numbers STORED AS PARQUET AS SELECT a.pos * {BLOCK_ROWS} + b.pos AS n
            FROM {numbers(rows // BLOCK_ROWS)} a CROSS JOIN {numbers(BLOCK_ROWS)} b ORDER BY n""",
        f"CREATE TABLE dims STORED AS PARQUET AS SELECT n AS k FROM numbers WHERE n < {rows // 4}",
        f"""CREATE TABLE events STORED AS PARQUET AS
            SELECT n AS id, if(n < {rows // 4}, n, 7) AS late, n % {rows // 4} AS even,
                if(n % 20 = 0, n % 1000, 7) AS hot, n % 1000 AS few,
                int(bigint(n) * 48271 % 2147483647) AS moment, n % 997 AS amount
            FROM numbers ORDER BY id""",
    ]


def cases() -> dict[str, str]:
    def join(streamed: str, key: str, kind: str = "") -> str:
        return f"SELECT /*+ STREAMTABLE({streamed}) */ {WORK} FROM events e {kind} JOIN dims d ON e.{key} = d.k"

    def window(*calls: str, over: str) -> str:
        total = " + ".join(f"nvl({call} OVER ({over}), 0)" for call in calls)
        return f"SELECT sum(total) FROM (SELECT {total} AS total FROM events) windowed"

    hot = "PARTITION BY hot ORDER BY moment"
    return {
        "join, no hot key": join("e", "even"),
        "join, late in the streamed side": join("e", "late"),
        "join, late in the held side": join("d", "late"),
        "full join, late": join("e", "late", "FULL"),
        "GROUP BY, late": "SELECT max(n) FROM (SELECT sum(amount) AS n FROM events GROUP BY late) totals",
        "window, no hot partition": window("rank()", over="PARTITION BY few ORDER BY moment"),
        "window, ranks": window("rank()", "dense_rank()", "ntile(7)", over=hot),
        "window, running sum": window("sum(amount)", "max(amount)", over=hot),
        "window, moving sum": window("sum(amount)", over=f"{hot} ROWS 100 PRECEDING"),
        "window, offsets": window("lag(amount)", "lead(amount, 9)", over=hot),
        "window, whole partition": window("sum(amount)", over="PARTITION BY hot"),
        "window, no PARTITION BY": window("rank()", "sum(amount)", over="ORDER BY moment"),
        "write": "INSERT OVERWRITE TABLE copy SELECT * FROM events",
    }


def processor_seconds(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def answer(connection: Connection, sql: str) -> list[tuple[object, ...]]:
    cursor = connection.execute(sql)
    return cursor.fetchall() if cursor.description else []


def measure(server: Server, connection: Connection, sql: str, runs: int) -> str:
    digest = zlib.crc32(json.dumps(answer(connection, sql), default=str).encode())
    times, busy_before = [], processor_seconds(server)
    for _ in range(runs):
        start = time.perf_counter()
        answer(connection, sql)
        times.append(time.perf_counter() - start)
    cores = (processor_seconds(server) - busy_before) / sum(times)
    return f"{statistics.median(times):9.3f}{cores:7.1f}  {digest:08x}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", help="only the cases whose names have one of these")
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--rows", type=int, default=8_000_000)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with serve(find_binary(args.binary)) as server, server.connect() as connection:
        for statement in setup(args.rows):
            connection.execute(statement)
        connection.execute("CREATE TABLE copy LIKE events; SET hive.auto.convert.join=false")
        print(f"{'':34}{'seconds':>9}{'cores':>7}  answer")
        for name, sql in cases().items():
            if any(word in name for word in args.words or [name]):
                print(f"{name:34}{measure(server, connection, sql, args.runs)}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
