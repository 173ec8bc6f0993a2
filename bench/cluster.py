#!/usr/bin/env python3
"""Time a workload on workers that have one thread each, and check its answers against DuckDB's.

It compares two workers with one, and with a server that has no workers and uses all cores. With --slow it compares
three even workers with three of which one has a quarter of its speed. They take turns on each query, and the median counts.
"""

import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from run import NO_CACHES, agree, open_duckdb
from server import Connection, find_binary, serve
from workloads import WORKLOADS, Table

LEAST_SPEED_UP = 1.7
MOST_OVER_ONE_SERVER = 1.4
MOST_WITH_A_SLOW_WORKER = 1.5

# Three workers share two cores. Each is stopped for a third of the time, so none gains from what a slow one leaves.
PERIOD_SECONDS = 0.012
EVEN = [(0, 2 / 3), (1 / 3, 1), (2 / 3, 1 / 3)]
ONE_SLOW = [*EVEN[:2], (2 / 3, 5 / 6)]


@dataclass
class Cluster:
    name: str
    connection: Connection
    workers: list[subprocess.Popen[str]]
    # For each worker, the points in the period at which it is continued and stopped.
    turns: list[tuple[float, float]]
    seconds: float = 0

    def time(self, sql: str) -> tuple[float, list[tuple[object, ...]]]:
        with throttled(self.workers, self.turns):
            start = time.perf_counter()
            rows = self.connection.execute(sql).fetchall()
            seconds = time.perf_counter() - start
        self.seconds += seconds
        return seconds, rows

    def cores_used(self) -> str:
        """By each worker, on average, while its queries ran."""
        fields = [Path(f"/proc/{worker.pid}/stat").read_text().rsplit(") ")[-1].split() for worker in self.workers]
        ticks = [int(own[11]) + int(own[12]) for own in fields]
        return ", ".join(f"{own / os.sysconf('SC_CLK_TCK') / self.seconds:.2f}" for own in ticks)


@contextlib.contextmanager
def throttled(workers: list[subprocess.Popen[str]], turns: list[tuple[float, float]]) -> Iterator[None]:
    """Let each worker run only in its turn of every period, until the block ends."""
    signals = sorted(
        (point, worker.pid, sent)
        for worker, turn in zip(workers, turns)
        for point, sent in zip(turn, (signal.SIGCONT, signal.SIGSTOP))
    )
    done = threading.Event()

    def take_turns() -> None:
        start = time.perf_counter()
        while signals and not done.is_set():
            for point, process, sent in signals:
                time.sleep(max(0, start + point * PERIOD_SECONDS - time.perf_counter()))
                os.kill(process, sent)
            start += PERIOD_SECONDS

    thread = threading.Thread(target=take_turns)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        for worker in workers:
            worker.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def worker(binary: Path, data: Path) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Run `skep worker` until the block ends, and give it and its address."""
    command = [str(binary), "worker", "--port", "0", "--threads", "1", "--allow-path", str(data)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            yield process, process.stderr.readline().split()[-1]
        finally:
            process.kill()


def open_cluster(
    binary: Path, tables: list[Table], count: int, stack: contextlib.ExitStack
) -> tuple[Connection, list[subprocess.Popen[str]]]:
    data = tables[0].path.parent.parent
    workers = [stack.enter_context(worker(binary, data)) for _ in range(count)]
    flags = ["--allow-path", data, *(f"--worker={address}" for _, address in workers)]
    connection = stack.enter_context(stack.enter_context(serve(binary, flags)).connect())
    for setting in ["skep.cluster.min.bytes=0", *(f"{name}=false" for name in NO_CACHES)]:
        connection.execute(f"SET {setting}")
    for table in tables:
        connection.execute(table.hive_ddl())
    return connection, [process for process, _ in workers]


def judge_scaling(rows: dict[str, list[float]]) -> bool:
    _, one, two = map(sum, zip(*rows.values()))
    worst, query = max((times[2] / times[0], query) for query, times in rows.items())
    print(f"Two workers are {one / two:.2f} times as fast as one.")
    print(f"Query {query} loses most against one server: it takes {worst:.2f} times as long.")
    return one / two >= LEAST_SPEED_UP and worst <= MOST_OVER_ONE_SERVER


def judge_slow_worker(rows: dict[str, list[float]]) -> bool:
    even, uneven = map(sum, zip(*rows.values()))
    print(f"With a slow worker it takes {uneven / even:.2f} times as long. Perfect sharing would give 1.33.")
    return uneven / even <= MOST_WITH_A_SLOW_WORKER


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("queries", nargs="*", help="only these queries")
    parser.add_argument("--scale", type=float, default=10, help="TPC scale factor")
    parser.add_argument("--slow", action="store_true", help="measure what a slow worker costs")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    args = parser.parse_args()

    binary, (tables, queries) = find_binary(args.binary), WORKLOADS[args.workload](args.scale)
    shapes: list[tuple[str, int, list[tuple[float, float]]]]
    if args.slow:
        shapes = [("3 even", 3, EVEN), ("1 slow", 3, ONE_SLOW)]
    else:
        shapes = [("no worker", 0, []), ("1 worker", 1, []), ("2 workers", 2, [])]
    rows, wrong = {}, 0
    with contextlib.ExitStack() as stack:
        oracle = open_duckdb(tables, argparse.Namespace(memory=None), stack)
        clusters = [Cluster(name, *open_cluster(binary, tables, count, stack), turns) for name, count, turns in shapes]
        print(f"{'seconds':20}" + "".join(f"{cluster.name:>11}" for cluster in clusters))
        for label in args.queries or queries:
            want, sql = oracle(queries[label]), queries[label].replace('"', "`")
            runs = [[cluster.time(sql) for cluster in clusters] for _ in range(args.runs)]
            rows[label] = [statistics.median(seconds for seconds, _ in own) for own in zip(*runs)]
            is_right = all(agree(got, want) for run in runs for _, got in run)
            wrong += not is_right
            print(f"{label:20}" + "".join(f"{it:11.2f}" for it in rows[label]) + "  wrong" * (not is_right), flush=True)
        for cluster in filter(lambda it: it.workers, clusters):
            print(f"Cores used by the workers of '{cluster.name}': {cluster.cores_used()}")
    print(f"{'all':20}" + "".join(f"{sum(column):11.2f}" for column in zip(*rows.values())))
    is_fast = judge_slow_worker(rows) if args.slow else judge_scaling(rows)
    return 0 if is_fast and not wrong else 1


if __name__ == "__main__":
    sys.exit(main())
