"""Start the skep under test, and connect to it."""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psycopg

Connection = psycopg.Connection[tuple[object, ...]]
START_SECONDS = 30


def find_binary(given: str | None) -> Path:
    """The given path, else $SKEP, else the release build."""
    target = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).resolve().parent.parent / "target"))
    binary = Path(given or os.environ.get("SKEP") or target / "release" / "skep")
    if not binary.is_file():
        raise SystemExit(f"no {binary}: run `cargo build --release`, or pass --binary")
    return binary.resolve()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@dataclass
class Server:
    port: int
    process: subprocess.Popen[bytes]
    warehouse: Path

    def connect(self) -> Connection:
        """A connection with Hive's quoting, once the server listens."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                return psycopg.connect(
                    f"postgresql://hive@127.0.0.1:{self.port}/default",
                    options="-c standard_conforming_strings=off",
                    autocommit=True,
                    prepare_threshold=None,
                )
            except psycopg.OperationalError:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.001)

    def megabytes(self, field: str) -> int:
        """A size from the kernel's status of the process: VmRSS is its memory now, and VmHWM the most it has had."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) // 1024


@contextlib.contextmanager
def serve(binary: Path, flags: Sequence[object] = ()) -> Iterator[Server]:
    """Run `skep serve` on a new warehouse and a free loopback port until the block ends.

    Its result cache is off, so that no cached result is ever timed, unless `flags` turn it on again.
    """
    port = free_port()
    flags = ["--hiveconf", "hive.query.results.cache.enabled=false", *flags]
    with tempfile.TemporaryDirectory() as warehouse:
        command = [str(word) for word in (binary, "serve", "--warehouse", warehouse, "--port", port, *flags)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                yield Server(port, process, Path(warehouse))
            finally:
                process.kill()
