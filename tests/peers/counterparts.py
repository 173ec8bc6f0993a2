"""Starts skep and its real counterparts on loopback. Each runs until its `with` block ends.

$SKEP is the binary, and $SKEP_TOOLS the folder of the scripts that start the Java servers. Ports are taken from
$SKEP_FIRST_PORT upwards.
"""

import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psycopg
from trino.dbapi import connect
from trino.exceptions import Error as TrinoError
from trino.exceptions import HttpError

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
TOOLS = Path(os.environ.get("SKEP_TOOLS", ROOT.parent / "shared/tools"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skep-peers"
SKEP = Path(os.environ.get("SKEP", TARGET / "debug/skep")).resolve()
START_SECONDS = 600

Variables = Mapping[str, str]
Row = tuple[object, ...]

_ports = itertools.count(int(os.environ.get("SKEP_FIRST_PORT", "24000")))


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_ports(count: int = 1) -> int:
    """The first of this many ports in a row."""
    while True:
        ports = list(itertools.islice(_ports, count))
        with contextlib.suppress(OSError):
            for port in ports:
                socket.create_server(("127.0.0.1", port)).close()
            return ports[0]


@contextlib.contextmanager
def running(
    command: Sequence[object], log: Path, is_ready: Callable[[], bool], variables: Variables | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """A server, once it is ready. Its output goes to `log`."""
    words = [str(word) for word in command]
    environment = {**os.environ, **(variables or {})}
    with log.open("wb") as output:
        process = subprocess.Popen(words, stdout=output, stderr=output, env=environment, start_new_session=True)
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{words[0]} did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"FAILED {what}\n  found  {found!r}\n  wanted {wanted!r}")
    print(f"ok {what}", flush=True)


@dataclass
class Skep:
    port: int
    login: str = "hive"
    host: str = "127.0.0.1"

    def connect(self) -> psycopg.Connection[Row]:
        """With Hive's quoting."""
        url = f"postgresql://{self.login}@{self.host}:{self.port}/default"
        return psycopg.connect(url, options="-c standard_conforming_strings=off", autocommit=True)

    def run(self, *statements: str) -> list[Row]:
        """Runs them in one new session, and gives the rows of the last."""
        rows: list[Row] = []
        with self.connect() as connection:
            for statement in statements:
                cursor = connection.execute(statement.encode())
                rows = cursor.fetchall() if cursor.description else []
        return rows

    def expect(self, query: str, *rows: Row) -> None:
        expect(query, self.run(query), list(rows))

    def expect_error(self, statement: str, state: str, *phrases: str) -> None:
        """Each phrase must be in the message, the detail or the hint."""
        try:
            rows = self.run(statement)
        except psycopg.Error as error:
            missing = [phrase for phrase in phrases if phrase not in str(error)]
            expect(f"{statement} fails: {error}", (error.sqlstate, missing), (state, []))
        else:
            raise SystemExit(f"FAILED {statement}\n  gave {rows!r} and not the error {state}")


@contextlib.contextmanager
def skep(home: Path, *flags: object, variables: Variables | None = None) -> Iterator[Skep]:
    """`skep serve` on the warehouse in `home`."""
    port, log = free_ports(), home / "skep.log"
    command = [SKEP, "serve", "--warehouse", home / "warehouse", "--port", port, *flags]
    with running(command, log, lambda: "Connect with" in log.read_text(), variables):
        yield Skep(port)


@dataclass
class Realm:
    """SKEP.TEST, with the principals alice, hdfs/localhost and hive/localhost."""

    folder: Path

    @property
    def variables(self) -> dict[str, str]:
        """For a client. It has no ticket until `kinit`."""
        return {"KRB5_CONFIG": str(self.folder / "krb5.conf"), "KRB5CCNAME": f"FILE:{self.folder}/tickets"}

    @property
    def flags(self) -> list[str]:
        """Those that make skep alice."""
        return ["--principal", "alice@SKEP.TEST", "--keytab", str(self.folder / "alice.keytab")]

    def kinit(self) -> None:
        command = ["kinit", "-kt", str(self.folder / "alice.keytab"), "alice"]
        subprocess.run(command, env={**os.environ, **self.variables}, check=True)


@contextlib.contextmanager
def kdc(home: Path) -> Iterator[Realm]:
    port = free_ports()
    with running([TOOLS / "kdc", home / "kdc", port], home / "kdc.log", lambda: listens(port)):
        yield Realm(home / "kdc")


@dataclass
class Hdfs:
    url: str
    variables: dict[str, str]
    process: subprocess.Popen[bytes]


@contextlib.contextmanager
def hdfs(
    home: Path, realm: Realm | None = None, port: int | None = None, settings: Sequence[str] = ()
) -> Iterator[Hdfs]:
    """With a realm it demands Kerberos and encryption. Give the port of an earlier run to start that again."""
    port, log = port or free_ports(3), home / "hdfs.log"
    command = [TOOLS / "hdfs", home / "hdfs", port, *([realm.folder, "privacy"] if realm else [])]
    with running(command, log, lambda: "hdfs://" in log.read_text(), {"HDFS_SETTINGS": " ".join(settings)}) as process:
        yield Hdfs(f"hdfs://localhost:{port}", {"HADOOP_CONF_DIR": str(home / "hdfs/conf")}, process)


@contextlib.contextmanager
def metastore(
    home: Path, realm: Realm | None = None, protection: str = "auth-conf", port: int | None = None
) -> Iterator[str]:
    """Gives its URL. With a realm it demands Kerberos, and by default encryption."""
    port = port or free_ports()
    command = [TOOLS / "metastore", home / "metastore", port, *([realm.folder, protection] if realm else [])]
    with running(command, home / "metastore.log", lambda: listens(port)):
        yield f"thrift://localhost:{port}"


def hive(metastore_url: str, script: str, *settings: str) -> list[str]:
    """The lines that Hive 2.3 prints. Each setting is NAME=VALUE."""
    flags = [f"--hiveconf={setting}" for setting in (f"hive.metastore.uris={metastore_url}", *settings)]
    return subprocess.check_output([TOOLS / "hive2", *flags, "-e", script], text=True).splitlines()


@contextlib.contextmanager
def trino(home: Path, metastore_url: str) -> Iterator[int]:
    """Gives its port. Its catalogs `hive` and `iceberg` are on that metastore."""
    port = free_ports()

    def has_started() -> bool:
        """Its node takes a catalog's work some seconds after it first answers."""
        with contextlib.suppress(OSError, TrinoError, HttpError):
            cursor = connect("127.0.0.1", port, "tester").cursor()
            cursor.execute("CREATE TABLE IF NOT EXISTS iceberg.default.trino_is_ready AS SELECT 1 AS n").fetchall()
            return cursor.execute("SELECT n FROM iceberg.default.trino_is_ready").fetchall() == [[1]]
        return False

    with running([TOOLS / "trino", home / "trino", port, metastore_url], home / "trino.log", has_started):
        yield port


@contextlib.contextmanager
def azurite(home: Path, account: str, key: str) -> Iterator[str]:
    """Gives the URL of its blob service."""
    port = free_ports()
    command = [CACHE / "azurite/node_modules/.bin/azurite-blob", "--blobHost", "127.0.0.1", "--blobPort", port]
    command += ["--disableTelemetry", "--skipApiVersionCheck", "--silent", "--location", home / "azurite"]
    with running(command, home / "azurite.log", lambda: listens(port), {"AZURITE_ACCOUNTS": f"{account}:{key}"}):
        yield f"http://127.0.0.1:{port}"


@dataclass
class Seaweed:
    """An S3 service with the table bucket `lake`, and an Iceberg REST catalog."""

    variables: dict[str, str]
    catalog_url: str


def weed_program() -> str:
    return shutil.which("weed") or str((TARGET / "seaweedfs/bin/weed").resolve())


@contextlib.contextmanager
def seaweedfs(home: Path) -> Iterator[Seaweed]:
    weed = weed_program()
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = {name: free_ports() for name in [*names, "s3.port.iceberg"]}
    identity = {"name": "tester", "credentials": [{"accessKey": "tester", "secretKey": "secret"}], "actions": ["Admin"]}
    (home / "weed").mkdir()
    (home / "s3.json").write_text(json.dumps({"identities": [identity]}))
    command = [weed, "server", f"-dir={home}/weed", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-filer", "-s3", f"-s3.config={home}/s3.json", "-master.volumeSizeLimitMB=64", "-volume.max=20"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with running(command, home / "weed.log", lambda: all(map(listens, ports.values()))):
        parts = [f"-{it}=127.0.0.1:{ports[f'{it}.port']}.{ports[f'{it}.port.grpc']}" for it in ("master", "filer")]
        order = b"s3tables.bucket -create -name lake -account 000000000000\n"
        subprocess.run([weed, "shell", *parts], input=order, capture_output=True, check=True)
        keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-east-1"}
        variables = {**keys, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}"}
        yield Seaweed(variables, f"http://127.0.0.1:{ports['s3.port.iceberg']}")
