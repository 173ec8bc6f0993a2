#!/usr/bin/env python3
"""Time a workload on workers that have one thread each, and check its answers against DuckDB's.

It compares two workers with one, and with a server that has no workers and uses all cores. With --slow it compares
three even workers with three of which one has a quarter of its speed. They take turns on each query, and the median counts.
"""

import argparse
import contextlib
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

# The part of a core that each worker may use. Two cores are never all taken, so none gains from what a slow one leaves.
EVEN = [1 / 2, 1 / 2, 1 / 2]
ONE_SLOW = [1 / 2, 1 / 2, 1 / 8]
# How often a worker's use is checked, and for how long it can save up what it does not use.
CHECK_SECONDS = 0.002
SAVING_SECONDS = 0.01


@dataclass
class Cluster:
    name: str
    connection: Connection
    workers: list[subprocess.Popen[str]]
    # For each worker, the part of a core that it may use. Without any they are not held back.
    allowances: list[float]
    seconds: float = 0

    def time(self, sql: str) -> tuple[float, list[tuple[object, ...]]]:
        with throttled(self.workers, self.allowances):
            start = time.perf_counter()
            rows = self.connection.execute(sql).fetchall()
            seconds = time.perf_counter() - start
        self.seconds += seconds
        return seconds, rows

    def cores_used(self) -> str:
        """By each worker, on average, while its queries ran."""
        return ", ".join(f"{processor_seconds(worker) / self.seconds:.2f}" for worker in self.workers)


def processor_seconds(process: subprocess.Popen[str]) -> float:
    # Linux's id for the clock of another process, as clock_getcpuclockid gives it.
    return time.clock_gettime(~process.pid << 3 | 2)


@contextlib.contextmanager
def throttled(workers: list[subprocess.Popen[str]], allowances: list[float]) -> Iterator[None]:
    """Stop each worker whenever it has used more than its part of a core, until the block ends."""
    done = threading.Event()

    def hold_back() -> None:
        permitted, checked = [processor_seconds(worker) for worker in workers], time.perf_counter()
        while allowances and not done.wait(CHECK_SECONDS):
            now = time.perf_counter()
            for index, (worker, allowance) in enumerate(zip(workers, allowances)):
                used = processor_seconds(worker)
                earned = permitted[index] + allowance * (now - checked)
                permitted[index] = min(earned, used + allowance * SAVING_SECONDS)
                worker.send_signal(signal.SIGSTOP if used > permitted[index] else signal.SIGCONT)
            checked = now

    thread = threading.Thread(target=hold_back)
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
    shapes: list[tuple[str, int, list[float]]]
    if args.slow:
        shapes = [("3 even", 3, EVEN), ("1 slow", 3, ONE_SLOW)]
    else:
        shapes = [("no worker", 0, []), ("1 worker", 1, []), ("2 workers", 2, [])]
    rows, wrong = {}, 0
    with contextlib.ExitStack() as stack:
        oracle = open_duckdb(tables, argparse.Namespace(memory=None), stack)
        clusters = [Cluster(name, *open_cluster(binary, tables, count, stack), held) for name, count, held in shapes]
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
