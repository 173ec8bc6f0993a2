"""Random tables, the same in skep and in DuckDB. Skep's have a random format and layout, and perhaps statistics."""

import datetime
import random
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import duckdb

from server import Connection

DATA_COLUMNS = "id INT, k INT, j BIGINT, s STRING, d DECIMAL(9, 2), f DOUBLE, dt DATE"
# More than fit in a batch, or in the least memory that an operator gets.
LARGE_ROWS = 30_000
LAYOUTS = [
    "",
    "CLUSTERED BY (k) INTO 2 BUCKETS",
    "CLUSTERED BY (k) SORTED BY (k) INTO 2 BUCKETS",
    "CLUSTERED BY (k) SORTED BY (k, j DESC) INTO 4 BUCKETS",
    "CLUSTERED BY (k) SORTED BY (k) INTO 4 BUCKETS SKEWED BY (k) ON (1)",
    "SKEWED BY (k) ON (1, 2) STORED AS DIRECTORIES",
]
FORMATS = ["PARQUET", "PARQUET", "ORC", "ORC", "TEXTFILE", "AVRO", "RCFILE", "SEQUENCEFILE"]
CODECS = ["snappy", "gzip", "zstd", "brotli", "lz4_raw", "uncompressed"]

Row = tuple[object, ...]


@dataclass(frozen=True)
class Table:
    name: str
    rows: list[Row]
    # How skep stores it. With a codec, DuckDB writes its file.
    clauses: str
    codec: str | None
    inserts: int
    is_analyzed: bool


def random_rows(count: int, source: random.Random) -> list[Row]:
    """Doubles are quarters, so that their sums do not depend on the order."""
    values, null_share, hot_share = (
        source.choice([3, 12, count + 1]),
        source.choice([0, 0.1, 0.6]),
        source.choice([0, 0.8]),
    )
    texts = ["a", "", "ab", "b a", "é", "A"]

    def row(number: int) -> Row:
        cells = (
            1 if source.random() < hot_share else source.randrange(values),
            source.randrange(-values, 4 * values),
            source.choice([*texts, f"a text that is longer than a view {source.randrange(values)}"]),
            Decimal(source.randrange(-4 * values, 8 * values)) * Decimal("0.25"),
            source.randrange(-4 * values, 8 * values) / 4,
            datetime.date(2020, 2, 25) + datetime.timedelta(source.randrange(values)),
        )
        return (number, *(None if source.random() < null_share else cell for cell in cells), source.randrange(3))

    return [row(number) for number in source.sample(range(count), count)]


def random_table(name: str, is_large: bool, source: random.Random) -> Table:
    rows = random_rows(LARGE_ROWS if is_large else source.choice([0, 1, 8, 20, 20, 45, 45, 200]), source)
    columns = source.choice([f"({DATA_COLUMNS}, p INT)", f"({DATA_COLUMNS}) PARTITIONED BY (p INT)"])
    clauses = f"{columns} {source.choice(LAYOUTS)} STORED AS {source.choice(FORMATS)}"
    codec = source.choice(CODECS) if source.random() < 0.15 else None
    return Table(name, rows, clauses, codec, source.choice([1, 1, 3]), source.random() < 0.5)


def load(table: Table, skep: Connection, other: duckdb.DuckDBPyConnection, warehouse: Path) -> None:
    name, columns, folder = table.name, f"({DATA_COLUMNS}, p INT)", warehouse / "staged" / table.name
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in folder.iterdir():
        earlier.unlink()
    text = "".join("|".join("\\N" if cell is None else str(cell) for cell in row) + "\n" for row in table.rows)
    (folder / "rows").write_text(text)
    other.execute(f"CREATE OR REPLACE TABLE {name} {columns}")
    if table.rows:
        other.execute(f"COPY {name} FROM '{folder}/rows' (DELIMITER '|', NULL '\\N', AUTO_DETECT false)")
    statements = [f"DROP TABLE IF EXISTS {name} PURGE", "DROP TABLE IF EXISTS staged"]
    if table.codec:
        (folder / "rows").unlink()
        other.execute(
            f"COPY {name} TO '{folder}/rows' (FORMAT parquet, COMPRESSION {table.codec}, ROW_GROUP_SIZE 10000)"
        )
        statements.append(f"CREATE EXTERNAL TABLE {name} {columns} STORED AS PARQUET LOCATION '{folder}'")
    else:
        statements += [
            f"CREATE EXTERNAL TABLE staged {columns} ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' LOCATION '{folder}'",
            f"CREATE TABLE {name} {table.clauses}",
            *(
                f"INSERT INTO {name} SELECT * FROM staged WHERE id % {table.inserts} = {n}"
                for n in range(table.inserts)
            ),
        ]
    if table.is_analyzed:
        statements.append(f"ANALYZE TABLE {name} COMPUTE STATISTICS FOR COLUMNS")
    for statement in statements:
        skep.execute(statement.encode())
