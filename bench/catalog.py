#!/usr/bin/env python3
"""Time psql's listings in a warehouse of many tables. Each time includes psql's start and its login."""

import argparse
import statistics
import subprocess
import sys
import time

from server import Server, find_binary, serve

COLUMNS = ", ".join(f"column{number} INT" for number in range(10))


def milliseconds(server: Server, command: str, lines: int) -> float:
    psql = ["psql", "-XAt", "-h", "127.0.0.1", "-p", str(server.port), "-d", "default", "-c", command]
    start = time.perf_counter()
    output = subprocess.run(psql, capture_output=True, check=True).stdout
    if output.count(b"\n") != lines:
        raise SystemExit(f"wrong answer to {command}")
    return (time.perf_counter() - start) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--tables", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=21)
    args = parser.parse_args()
    # Each with the lines that it prints.
    commands = {
        "SELECT 1": 1,
        r"\dt": args.tables,
        r"\d table1": 10,
        "SELECT * FROM information_schema.columns WHERE table_name = 'table1'": 10,
    }
    with serve(find_binary(args.binary)) as server, server.connect() as connection:
        for number in range(args.tables):
            connection.execute(f"CREATE TABLE table{number} ({COLUMNS})".encode())
        for command, lines in commands.items():
            median = statistics.median(milliseconds(server, command, lines) for _ in range(args.runs))
            print(f"{median:7.1f} ms  {command}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
