#!/usr/bin/env python3
"""Time TPC-H or TPC-DS with every table's estimate wrong by a factor of 100, beside its usual time.

    bench/wrong_estimates.py tpcds
    bench/wrong_estimates.py tpch --before old/skep    # also: with good estimates it is no slower than that build

Each timed run is a statement's first, so it has learned nothing from an earlier one. Only `learned` is a second run with
good estimates. Every answer must be the usual one.
"""

import argparse
import contextlib
import statistics
import sys
import time
from collections.abc import Iterator

from run import WORKLOADS, Engine, Rows, agree, open_skep

MOST_IN_ALL = 1.5
MOST_FOR_ONE = 3.0

# The factor, and the seed that picks the tables for which it is inverted.
ERRORS: dict[str, tuple[float, int | None]] = {
    "usual": (1, None),
    "up": (100, None),
    "down": (0.01, None),
    "mixed 1": (100, 1),
    "mixed 2": (100, 2),
    "mixed 3": (100, 3),
}


def first_runs(engine: Engine, factor: float, seed: int | None, count: int) -> Iterator[None]:
    """Sets the error before each run. What skep learns holds for one factor, so each run's differs by a hair."""
    for run in range(count):
        hair = 1 + (run + 1) * 1e-12
        engine(f"SET skep.debug.estimate.factor={factor * hair};\nSET skep.debug.estimate.seed={seed or ''};\nSELECT 1")
        yield


def timed(engine: Engine, sql: str) -> tuple[float, Rows]:
    start = time.perf_counter()
    rows = engine(sql)
    return time.perf_counter() - start, rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workload", choices=["tpch", "tpcds"])
    parser.add_argument("queries", nargs="*", help="only these queries")
    parser.add_argument("--scale", type=float, default=1, help="TPC scale factor")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a skep setting")
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--before", metavar="BINARY", help="another build, to time with good estimates")
    args = parser.parse_args(namespace=argparse.Namespace(memory=None, no_analyze=False))

    tables, queries = WORKLOADS[args.workload](args.scale)
    columns = [*ERRORS, "learned", *["before"] * bool(args.before)]
    medians: dict[str, dict[str, float]] = {}
    with contextlib.ExitStack() as stack:
        engine = open_skep(tables, args, stack)
        older = argparse.Namespace(**{**vars(args), "binary": args.before, "set": []})
        before = open_skep(tables, older, stack) if args.before else None
        print(f"{'':8}{'seconds':>9}" + "".join(f"{name:>9}" for name in columns[1:]))
        for label in args.queries or queries:
            query = queries[label]
            sql = query[0] if isinstance(query, tuple) else query
            want = engine(sql)
            times: dict[str, list[float]] = {name: [] for name in columns}
            settings = {name: first_runs(engine, *error, args.runs) for name, error in ERRORS.items()}
            for _ in range(args.runs):
                engine(sql)  # whichever server ran last has the processor's caches
                for name, setting in settings.items():
                    next(setting)
                    seconds, rows = timed(engine, sql)
                    if not agree(rows, want):
                        raise SystemExit(f"{label} has another answer with estimates {name}")
                    times[name].append(seconds)
                    if name == "usual":
                        times["learned"].append(timed(engine, sql)[0])
                if before:
                    before(sql)
                    times["before"].append(timed(before, sql)[0])
            median = medians[label] = {name: statistics.median(samples) for name, samples in times.items()}
            ratios = "".join(f"{median[name] / median['usual']:9.2f}" for name in columns[1:])
            print(f"{label:8}{median['usual']:9.3f}{ratios}", flush=True)

    usual = sum(median["usual"] for median in medians.values())
    in_all = {name: sum(median[name] for median in medians.values()) / usual for name in columns}
    worst = {name: max(median[name] / median["usual"] for median in medians.values()) for name in columns}
    print(f"{'in all':8}{usual:9.3f}" + "".join(f"{in_all[name]:9.2f}" for name in columns[1:]))
    print(f"{'worst':17}" + "".join(f"{worst[name]:9.2f}" for name in columns[1:]))
    return int(any(in_all[name] > MOST_IN_ALL or worst[name] > MOST_FOR_ONE for name in ERRORS))


if __name__ == "__main__":
    sys.exit(main())
