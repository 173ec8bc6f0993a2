#!/usr/bin/env python3
"""Run seeded random expressions and queries on PostgreSQL 15 and in skep's postgres dialect, and compare.

The rows, the types of their columns and the SQLSTATE of an error must all agree. For an expression that differs,
the smallest part that does is printed. It needs Debian's postgresql-15, of which it starts a server of its own.
"""

import argparse
import contextlib
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import psycopg

from postgres_queries import ROWS, Generator, table_statements
from server import Connection, find_binary, serve

POSTGRES = Path("/usr/lib/postgresql/15/bin")
ZONES = ["UTC", "Europe/Oslo", "America/New_York"]
# One case in so many is a whole query.
QUERY_EVERY = 5

REAL, DOUBLE, NUMERIC, TEXT, VARCHAR = 700, 701, 1700, 25, 1043
TOLERANCES = {REAL: 1e-6, DOUBLE: 1e-12, NUMERIC: 1e-13}
DATA_EXCEPTION = "22"

AGREED, BOTH_FAILED = "agreed", "failed with the same SQLSTATE"
# The differences that docs/dialects.md lists.
TOO_WIDE = "needed more than a numeric's 38 digits"
ERROR_ORDER = "had a part that fails in both, which only one of them computed, or computed first"
DIFFERED = "differed"

Row = list[str | None]


@dataclass
class Answer:
    rows: list[Row] = field(default_factory=list)
    types: list[int] = field(default_factory=list)
    state: str | None = None
    message: str = ""

    def __str__(self) -> str:
        return f"{self.state} {self.message}" if self.state else f"{self.rows} of types {self.types}"


@contextlib.contextmanager
def postgres() -> Iterator[Connection]:
    """A new server, which listens only on a socket in its own folder."""
    with tempfile.TemporaryDirectory() as folder:
        user = "postgres" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)

        def run(program: str, *arguments: str) -> None:
            command = [str(POSTGRES / program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "skep", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        run("pg_ctl", "-o", f"-k {folder} -c listen_addresses= -c jit=off", "-l", f"{folder}/log", "start")
        try:
            yield psycopg.connect(host=folder, user="skep", dbname="postgres", autocommit=True)
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def ask(connection: Connection, sql: str) -> Answer:
    try:
        result = connection.execute(sql.encode(), prepare=False).pgresult
    except psycopg.Error as error:
        return Answer(state=error.sqlstate or "lost", message=str(error).splitlines()[0])
    assert result is not None
    columns = range(result.nfields)
    cells = ([result.get_value(row, column) for column in columns] for row in range(result.ntuples))
    rows = [[None if cell is None else cell.decode() for cell in row] for row in cells]
    return Answer(rows, [TEXT if result.ftype(column) == VARCHAR else result.ftype(column) for column in columns])


def same_cell(own: str | None, wanted: str | None, type_oid: int) -> bool:
    if own is None or wanted is None or own == wanted or type_oid not in TOLERANCES:
        return own == wanted
    return math.isclose(float(own), float(wanted), rel_tol=TOLERANCES[type_oid], abs_tol=1e-14)


def same_rows(own: Answer, wanted: Answer, is_ordered: bool) -> bool:
    def key(row: Row) -> list[str]:
        cells = zip(row, wanted.types, strict=True)
        return [f"{float(cell) + 0.0:.6g}" if cell and oid in TOLERANCES else repr(cell) for cell, oid in cells]

    if own.types != wanted.types or len(own.rows) != len(wanted.rows):
        return False
    sides = (own.rows, wanted.rows) if is_ordered else (sorted(own.rows, key=key), sorted(wanted.rows, key=key))
    return all(all(map(same_cell, left, right, wanted.types)) for left, right in zip(*sides, strict=True))


@dataclass
class Engines:
    skep: Connection
    postgres: Connection

    def run(self, sql: str) -> None:
        for connection in (self.skep, self.postgres):
            connection.execute(sql.encode())

    def compare(self, sql: str) -> tuple[str, str]:
        """The verdict, and the two answers."""
        own, wanted = ask(self.skep, sql), ask(self.postgres, sql)
        if own.state and own.state == wanted.state:
            verdict = BOTH_FAILED
        elif own.message.startswith("numeric field overflow") and "numeric(6,1)" not in sql:
            verdict = TOO_WIDE
        elif own.state or wanted.state:
            are_data = all(state.startswith(DATA_EXCEPTION) for state in (own.state, wanted.state) if state)
            verdict = ERROR_ORDER if are_data else DIFFERED
        else:
            verdict = AGREED if same_rows(own, wanted, " ORDER BY " in sql.rsplit(")", 1)[-1]) else DIFFERED
        return verdict, f"{sql}\n  skep:       {own}\n  PostgreSQL: {wanted}"

    def check(self, sql: str, parts: list[str], rows: str) -> tuple[str, str]:
        """A difference is put down to the smallest part that shows one."""
        verdict, report = self.compare(sql)
        if verdict not in (DIFFERED, ERROR_ORDER):
            return verdict, report
        has_failing_part = False
        for part in parts:
            of_part, part_report = self.compare(f"SELECT {part} FROM cells {rows}")
            if of_part == DIFFERED or (of_part == ERROR_ORDER and not has_failing_part):
                return DIFFERED, part_report
            has_failing_part |= of_part in (BOTH_FAILED, TOO_WIDE)
        return verdict if has_failing_part else DIFFERED, report


def run_seed(engines: Engines, seed: int, cases: int) -> Iterator[str]:
    choices = random.Random(seed)
    zone = choices.choice(ZONES)
    for statement in (f"SET TimeZone = '{zone}'", *table_statements(choices)):
        engines.run(statement)
    for case in range(cases):
        generator = Generator(choices)
        if case % QUERY_EVERY == 0:
            rows, sql = "", generator.query()
        else:
            rows = f"WHERE id = {choices.randrange(ROWS)}"
            generator.parts.append(generator.any_expression())
            sql = f"SELECT {generator.parts[-1]} FROM cells {rows}"
        verdict, report = engines.check(sql, generator.parts, rows)
        if verdict == DIFFERED:
            print(f"seed {seed}, in {zone}: {report}", flush=True)
        yield verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=500, help="for each seed")
    parser.add_argument("--binary", help="default: $SKEP, else target/release/skep")
    args = parser.parse_args()
    verdicts: Counter[str] = Counter()
    with postgres() as oracle, serve(find_binary(args.binary)) as server, server.connect() as connection:
        connection.execute("SET skep.dialect = postgres; SET standard_conforming_strings = on")
        for seed in range(args.first_seed, args.first_seed + args.seeds):
            verdicts.update(run_seed(Engines(connection, oracle), seed, args.cases))
    for verdict, count in verdicts.most_common():
        print(f"{count:7} {verdict}")
    return 1 if verdicts[DIFFERED] else 0


if __name__ == "__main__":
    sys.exit(main())
