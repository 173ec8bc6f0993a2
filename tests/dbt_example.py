#!/usr/bin/env python3
"""Builds examples/dbt on a new server, changes its seeds and a model, builds it again, and checks the rows.

    tests/dbt_example.py PATH_TO_SKEP

Run it with a Python that has dbt-postgres.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg2

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "dbt"


def dbt(project, *words):
    subprocess.run([Path(sys.executable).with_name("dbt"), *words, "--quiet"], cwd=project, check=True)


def expect(query, *wanted):
    with closing(psycopg2.connect(dbname="default")) as connection, connection.cursor() as cursor:
        cursor.execute(query)
        found = sorted("|".join(map(str, row)) for row in cursor.fetchall())
    if found != sorted(wanted):
        sys.exit(f"{query}\n  gave {found}\n  not  {sorted(wanted)}")


def replace(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def build_and_check(project):
    dbt(project, "build")
    expect("SELECT * FROM bikes.station_use", "Harbour|2|30", "St Anne's Square|0|0", "Mill Lane, north|1|40")
    expect("SELECT * FROM bikes.daily_rides", "2025-03-01|2", "2025-03-02|1")

    with open(project / "seeds/raw_rides.csv", "a") as seed:
        seed.write("5,2,2025-03-02 18:00:00,600\n6,2,2025-03-03 07:30:00,119\n")
    replace(project / "seeds/stations.csv", "Harbour,12", "Harbour,16")
    replace(project / "models/daily_rides.sql", "as rides", "as rides, max(minutes) as longest")
    dbt(project, "build")
    expect("SELECT * FROM bikes.station_use", "Harbour|2|30", "St Anne's Square|2|11", "Mill Lane, north|1|40")
    # The first day is not built again, so it lacks the new column's value.
    expect("SELECT * FROM bikes.daily_rides", "2025-03-01|2|None", "2025-03-02|2|40", "2025-03-03|1|1")
    expect("SELECT docks, dbt_valid_to IS NULL FROM bikes.station_history WHERE station_id = 1", "12|False", "16|True")

    dbt(project, "build", "--full-refresh")
    expect("SELECT longest FROM bikes.daily_rides", "21", "40", "1")
    expect("SHOW TABLES IN bikes", "daily_rides", "raw_rides", "rides", "station_history", "station_use", "stations")
    expect("SELECT obj_description('bikes.rides'::regclass, 'pg_class')", "Rides of at least a minute")
    dbt(project, "docs", "generate")


def main():
    with tempfile.TemporaryDirectory() as home:
        command = [sys.argv[1], "serve", "--warehouse", f"{home}/warehouse", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
            try:
                port = next(found[1] for line in server.stdout if (found := re.search(r"psql .*-p (\d+)", line)))
                os.environ.update(PGHOST="127.0.0.1", PGPORT=port, PGUSER="skep", DO_NOT_TRACK="1")
                build_and_check(Path(shutil.copytree(EXAMPLE, f"{home}/project")))
            finally:
                server.terminate()
    print("the dbt example builds")


if __name__ == "__main__":
    main()
