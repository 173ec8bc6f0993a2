#!/usr/bin/env python3
"""Run seeded random queries on skep and on DuckDB, under random settings, and compare the rows.

A query on which they differ is shrunk, and then printed with its settings and tables.
"""

import argparse
import contextlib
import dataclasses
import math
import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

import duckdb
import psycopg

from random_queries import Choices, Generator, Query
from random_tables import Row, Table, load, random_table
from server import Server, find_binary, serve

# One seed in so many has a large table, and a fifth of the queries.
LARGE_EVERY = 6
AGREED, UNSUPPORTED, NO_ORACLE = "agreed", "refused by skep as unsupported", "failed in DuckDB"
AGREED_PLAINLY = "agreed once DuckDB's optimizer was off"
GOOD = (AGREED, AGREED_PLAINLY, UNSUPPORTED, NO_ORACLE)


def are_close(own: object, others: object) -> bool:
    if isinstance(own, float) and isinstance(others, float):
        return math.isclose(own, others, rel_tol=1e-9, abs_tol=1e-7)
    return own == others


def sort_key(row: Row) -> list[tuple[bool, object]]:
    return [(cell is None, float(f"{cell:.7g}") if isinstance(cell, float) else cell) for cell in row]


def difference(own: Sequence[Row], others: Sequence[Row], is_ordered: bool) -> str | None:
    if len(own) != len(others):
        return f"skep has {len(own)} rows, and DuckDB {len(others)}"
    if not is_ordered:
        if Counter(own) == Counter(others):
            return None
        own, others = sorted(own, key=sort_key), sorted(others, key=sort_key)
    for row, wanted in zip(own, others, strict=True):
        if row != wanted and not all(map(are_close, row, wanted)):
            return f"skep has {row} where DuckDB has {wanted}"
    return None


class Engines:
    def __init__(self, server: Server) -> None:
        self.server, self.skep, self.other = server, server.connect(), duckdb.connect(config={"threads": 1})
        self.tables: list[Table] = []

    def hold(self, tables: list[Table]) -> None:
        self.skep.execute("RESET")
        for table in tables:
            if table not in self.tables:
                load(table, self.skep, self.other, self.server.warehouse)
        self.tables = tables

    def query_of(self, choices: Choices) -> Query:
        return Generator(choices, {table.name: len(table.rows) for table in self.tables}).query()

    def verdict(self, query: Query) -> str:
        """One of the good ones, or what went wrong."""
        try:
            self.skep.execute("; ".join(["RESET", *query.settings]).encode())
            own = self.skep.execute(query.hive.encode()).fetchall()
        except psycopg.errors.FeatureNotSupported:
            return UNSUPPORTED
        except psycopg.Error as error:
            if self.skep.closed:
                raise
            return f"skep failed: {error}"
        try:
            if not difference(own, self.other.execute(query.duckdb).fetchall(), query.is_ordered):
                return AGREED
            # DuckDB's optimizer has faults too, so its plainest plan has the last word.
            wanted = self.other.execute(f"PRAGMA disable_optimizer; {query.duckdb}").fetchall()
            return difference(own, wanted, query.is_ordered) or AGREED_PLAINLY
        except duckdb.Error:
            return NO_ORACLE
        finally:
            self.other.execute("PRAGMA enable_optimizer")

    def fails(self, query: Query) -> bool:
        return self.verdict(query) not in GOOD


def simpler_choices(made: list[int]) -> Iterator[list[int]]:
    for length in (32, 8, 3, 2, 1):
        for start in reversed(range(len(made))):
            if any(made[start : start + length]):
                yield made[:start] + [0] * length + made[start + length :]
            yield made[:start] + made[start + length :]


def shrink_query(engines: Engines, choices: Choices) -> Query:
    def size(query: Query) -> int:
        return len(query.text) + sum(map(len, query.settings))

    made, query, tried = choices.made, engines.query_of(Choices(choices.made)), set()
    while True:
        for given in simpler_choices(made):
            attempt = Choices(given)
            simpler = engines.query_of(attempt)
            identity = (simpler.text, *simpler.settings)
            if size(simpler) < size(query) and identity not in tried:
                tried.add(identity)
                if engines.fails(simpler):
                    made, query = attempt.made, simpler
                    break
        else:
            return query


def shrink_tables(engines: Engines, query: Query) -> list[Table]:
    """Drops halves, and then smaller parts, of each table's rows. It leaves the engines with the tables that they had."""
    whole = smallest = engines.tables
    for position in (position for position, table in enumerate(whole) if table.name in query.text):
        for parts in (2, 2, 2, 2, 2, 4, 4, 8):
            for part in range(parts):
                rows = smallest[position].rows
                fewer = rows[: len(rows) * part // parts] + rows[len(rows) * (part + 1) // parts :]
                attempt = [*smallest]
                attempt[position] = dataclasses.replace(smallest[position], rows=fewer)
                if len(fewer) < len(rows):
                    engines.hold(attempt)
                    smallest = attempt if engines.fails(query) else smallest
    engines.hold(whole)
    return smallest


def report(engines: Engines, choices: Choices, place: str) -> None:
    query = shrink_query(engines, choices)
    print(f"\n{place}: {engines.verdict(query)}", *query.settings, query.hive, f"-- DuckDB: {query.duckdb}", sep="\n")
    for table in shrink_tables(engines, query):
        if table.name in query.text:
            stored = f"DuckDB's Parquet in {table.codec}" if table.codec else table.clauses
            print(
                f"-- {table.name} {stored}, with {len(table.rows)} rows",
                *(f"--   {' | '.join(map(str, row))}" for row in table.rows[:8]),
                sep="\n",
                flush=True,
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--queries", type=int, default=200, help="for each seed")
    parser.add_argument("--most-failures", type=int, default=5)
    args = parser.parse_args()
    verdicts, failures = Counter[str](), 0
    with serve(find_binary(args.binary)) as server, contextlib.closing((engines := Engines(server)).skep):
        for seed in range(args.first, args.first + args.seeds):
            source, is_large = random.Random(seed), seed % LARGE_EVERY == 0
            engines.hold([random_table(f"table{n}", is_large and n == 0, source) for n in range(3)])
            for number in range(args.queries // 5 if is_large else args.queries):
                choices = Choices([], random.Random(f"{seed}/{number}"))
                verdict = engines.verdict(engines.query_of(choices))
                if verdict in GOOD:
                    verdicts[verdict] += 1
                    continue
                report(engines, choices, f"seed {seed}, query {number}")
                failures += 1
                if failures == args.most_failures:
                    return 1
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()) + f", {failures} differed")
    return 1 if failures or not verdicts[AGREED] else 0


if __name__ == "__main__":
    sys.exit(main())
