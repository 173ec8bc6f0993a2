"""Shares tables with pyiceberg through SeaweedFS's Iceberg REST catalog, with their files in its S3 service."""

import tempfile
from pathlib import Path

import pyarrow as pa
from counterparts import Seaweed, Skep, expect, seaweedfs, skep
from pyiceberg.catalog import Catalog, load_catalog

COMMITS = 8


def open_catalog(service: Seaweed) -> Catalog:
    names = {
        "s3.endpoint": "AWS_ENDPOINT_URL",
        "s3.access-key-id": "AWS_ACCESS_KEY_ID",
        "s3.secret-access-key": "AWS_SECRET_ACCESS_KEY",
        "s3.region": "AWS_REGION",
    }
    keys = {name: service.variables[variable] for name, variable in names.items()}
    return load_catalog("lake", type="rest", uri=service.catalog_url, warehouse="s3://lake", prefix="lake", **keys)


def rows_of(catalog: Catalog, name: str) -> list[tuple[object, ...]]:
    return [tuple(row.values()) for row in catalog.load_table(name).scan().to_arrow().sort_by("n").to_pylist()]


def skep_changes_their_table(server: Skep, catalog: Catalog) -> None:
    rows = pa.table({"n": [1, 2], "s": ["one", "two"]})
    catalog.create_table("shop.theirs", rows.schema).append(rows)
    server.expect("SHOW TABLES IN shop", ("theirs",))
    server.expect("SELECT * FROM shop.theirs ORDER BY n", (1, "one"), (2, "two"))
    server.run("INSERT INTO shop.theirs VALUES (3, 'three')", "DELETE FROM shop.theirs WHERE n = 1")
    server.run("ALTER TABLE shop.theirs ADD COLUMNS (b BOOLEAN)", "UPDATE shop.theirs SET b = true WHERE n = 3")
    expect("pyiceberg reads skep's changes", rows_of(catalog, "shop.theirs"), [(2, "two", None), (3, "three", True)])


def skep_makes_a_table(server: Skep, catalog: Catalog) -> None:
    server.run(
        "CREATE TABLE shop.ours PARTITIONED BY SPEC (bucket(2, n)) STORED BY ICEBERG AS SELECT n FROM shop.theirs"
    )
    expect("pyiceberg reads skep's table", rows_of(catalog, "shop.ours"), [(2,), (3,)])
    expect("its spec", [str(field.transform) for field in catalog.load_table("shop.ours").spec().fields], ["bucket[2]"])
    server.expect_error("CREATE TABLE shop.ours (n INT) STORED BY ICEBERG", "42P07")
    server.run("ALTER TABLE shop.ours SET PARTITION SPEC (truncate(10, n))", "INSERT INTO shop.ours VALUES (14)")
    server.run("ALTER TABLE shop.ours EXECUTE EXPIRE_SNAPSHOTS('2999-01-01 00:00:00')")
    expect("one snapshot is left", len(catalog.load_table("shop.ours").snapshots()), 1)
    expect("with every row", rows_of(catalog, "shop.ours"), [(2,), (3,), (14,)])
    server.run("DROP TABLE shop.ours")
    expect("it is dropped", catalog.list_tables("shop"), [("shop", "theirs")])


def each_overtakes_the_other(server: Skep, catalog: Catalog) -> None:
    """They take turns at the catalog itself, since SeaweedFS 4.18 may accept both of two commits that arrive together."""
    theirs = catalog.create_table("shop.shared", pa.schema([("n", pa.int64())]))
    with server.connect() as connection:
        for number in range(0, COMMITS, 2):
            with connection.transaction():
                connection.execute(f"INSERT INTO shop.shared VALUES ({number})".encode())
                theirs.append(pa.table({"n": [number + 1]}))
    wanted = [(number,) for number in range(COMMITS)]
    expect("pyiceberg finds every commit", rows_of(catalog, "shop.shared"), wanted)
    server.expect("SELECT n FROM shop.shared ORDER BY n", *wanted)


def workers_write_a_table(server: Skep, catalog: Catalog) -> None:
    insert = "INSERT INTO shop.uploaded SELECT n + 10 FROM shop.theirs"
    server.run("CREATE TABLE shop.uploaded STORED BY ICEBERG AS SELECT n FROM shop.theirs", insert)
    plan = str(server.run(f"EXPLAIN {insert}"))
    expect("the workers write", "2 workers" in plan and "stays local" not in plan or plan, True)
    expect("pyiceberg reads their files", rows_of(catalog, "shop.uploaded"), [(2,), (3,), (12,), (13,)])


def main() -> None:
    with tempfile.TemporaryDirectory() as name, seaweedfs(home := Path(name)) as service:
        catalog = open_catalog(service)
        catalog.create_namespace("shop")
        flags = [
            "--iceberg-catalog",
            service.catalog_url,
            "--iceberg-warehouse",
            "s3://lake",
            "--allow-path",
            "s3://lake",
        ]
        flags += ["--hiveconf", "skep.iceberg.catalog.prefix=lake", "--allow-catalog-writes"]
        with skep(home, *flags, variables=service.variables) as server:
            for check in (skep_changes_their_table, skep_makes_a_table, each_overtakes_the_other):
                check(server, catalog)
        flags += ["--local-workers", "2", "--hiveconf", "skep.cluster.min.bytes=0"]
        with skep(home, *flags, variables=service.variables) as server:
            workers_write_a_table(server, catalog)


if __name__ == "__main__":
    main()
