#!/usr/bin/env python3
"""Time skep from its start to its first answer, beside a Python process that asks DuckDB, and weigh it at rest."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

from server import find_binary, serve

MOST_IDLE_MEGABYTES = 60


def first_answer_of_skep(binary: Path) -> tuple[float, int]:
    """The seconds until the answer, on a new warehouse, and the megabytes that the server then rests at."""
    start = time.perf_counter()
    with serve(binary) as server, server.connect() as connection:
        if connection.execute("SELECT 1").fetchall() != [(1,)]:
            raise SystemExit("skep gave a wrong answer")
        seconds = time.perf_counter() - start
        time.sleep(0.2)
        return seconds, server.megabytes("VmRSS")


def first_answer_of_duckdb() -> float:
    program = "import duckdb; print(duckdb.sql('SELECT 1').fetchall(), flush=True)"
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        if process.stdout is None or process.stdout.readline() != b"[(1,)]\n":
            raise SystemExit("DuckDB gave a wrong answer")
        return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--runs", type=int, default=9)
    args = parser.parse_args()
    binary = find_binary(args.binary)
    runs = [(*first_answer_of_skep(binary), first_answer_of_duckdb()) for _ in range(args.runs)]
    skep, idle, duckdb = map(statistics.median, zip(*runs, strict=True))
    print(f"first answer, median: skep {skep * 1000:.0f} ms, DuckDB {duckdb * 1000:.0f} ms; skep idles at {idle} MB")
    return 1 if skep > duckdb or idle >= MOST_IDLE_MEGABYTES else 0


if __name__ == "__main__":
    sys.exit(main())
