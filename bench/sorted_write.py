#!/usr/bin/env python3
"""Time writing TPC-H's lineitem as a bucketed, sorted Parquet table, beside DuckDB's sorted COPY. Both use Snappy.

skep's time includes syncing the files and committing. Its table is then checked against the source.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

import duckdb

from server import find_binary, serve
from workloads import BUCKETS, parquet_tables, tpch_folder

DIGEST = "SELECT count(*), sum(l_orderkey), sum(l_extendedprice), max(l_shipdate), sum(length(l_comment)) FROM {}"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--scale", type=float, default=10, help="TPC scale factor")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    source = next(table for table in parquet_tables(tpch_folder(args.scale)) if table.name == "lineitem")
    files = f"read_parquet('{source.path}/*')"
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(find_binary(args.binary), ["--allow-path", source.path]) as server,
        server.connect() as skep,
    ):
        skep.execute("SET hive.compute.query.using.stats=false")
        skep.execute(source.hive_ddl())
        skep.execute("CREATE TABLE copy STORED AS PARQUET AS SELECT * FROM lineitem LIMIT 0")
        skep.execute(f"ALTER TABLE copy CLUSTERED BY (l_orderkey) SORTED BY (l_orderkey) INTO {BUCKETS} BUCKETS")
        copy = f"COPY (FROM {files} ORDER BY l_orderkey) TO '{folder}/copy' (FORMAT parquet, COMPRESSION snappy)"
        runs = [
            (
                seconds(lambda: skep.execute("INSERT OVERWRITE TABLE copy SELECT * FROM lineitem")),
                seconds(lambda: duckdb.connect().execute(f"SET temp_directory='{folder}/spill'; {copy}")),
            )
            for _ in range(args.runs)
        ]
        written = duckdb.execute(DIGEST.format(files)).fetchall() == skep.execute(DIGEST.format("copy")).fetchall()
        peak = server.megabytes("VmHWM")
    if not written:
        raise SystemExit("skep's table differs from its source")
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    print(
        f"lineitem at scale {args.scale:g}, median: skep {ours:.2f} s, DuckDB {theirs:.2f} s, ratio {ours / theirs:.2f}"
    )
    print(f"skep's peak memory {peak} MB")
    return 1 if ours > theirs else 0


if __name__ == "__main__":
    sys.exit(main())
