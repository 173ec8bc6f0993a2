#!/usr/bin/env python3
"""Time psql's COPY of TPC-H's lineitem beside PostgreSQL's, and weigh the server while a client reads rows slowly."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from typing import IO

from latency import postgresql
from server import Connection, find_binary, serve
from workloads import WORKLOADS

COPY = "COPY lineitem TO STDOUT"
STALL_SECONDS = 3


def psql(connection: Connection, sql: str) -> list[str]:
    info = connection.info
    address = f"postgresql://{info.user}@{info.host}:{info.port}/{info.dbname}"
    return ["psql", "--no-psqlrc", "--quiet", "-v", "ON_ERROR_STOP=1", "-d", address, "-c", sql]


def seconds_of_copy(connection: Connection, output: IO[bytes] | int = subprocess.DEVNULL) -> float:
    start = time.perf_counter()
    subprocess.run(psql(connection, COPY), stdout=output, check=True)
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    [table] = [table for table in WORKLOADS["tpch"](1)[0] if table.name == "lineitem"]
    flags = ["--allow-path", table.path.parent.parent]
    with serve(find_binary(args.binary), flags) as server, server.connect() as skep, postgresql() as other:
        skep.execute(table.hive_ddl())
        with subprocess.Popen(psql(skep, COPY), stdout=subprocess.PIPE) as stalled:
            time.sleep(STALL_SECONDS)
            assert stalled.stdout
            rows = sum(1 for _ in stalled.stdout)
        print(f"{rows} rows to a reader that stalls: the server's peak is {server.megabytes('VmHWM')} MB")

        columns = (f"{name} {kind}" for name, kind, *_ in skep.execute("DESCRIBE lineitem").fetchall())
        other.execute(f"CREATE UNLOGGED TABLE lineitem ({', '.join(columns).replace(' string', ' text')})")
        with tempfile.TemporaryFile() as text:
            seconds_of_copy(skep, text)
            text.seek(0)
            subprocess.run(psql(other, "COPY lineitem FROM STDIN"), stdin=text, check=True)
        runs = [(seconds_of_copy(skep), seconds_of_copy(other)) for _ in range(args.runs)]
    own, theirs = map(statistics.median, zip(*runs))
    print(f"{COPY}: {own:.2f} s, which is {own / theirs:.2f} of PostgreSQL's time")
    return 0


if __name__ == "__main__":
    sys.exit(main())
