"""A server and three workers, each on a host of its own, with mutual TLS and an S3 service on another."""

import json
import re
import shutil
import signal
import subprocess
import urllib.request
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import psycopg
from counterparts import SKEP, Row, Skep, expect, weed_program
from hosts import PATIENCE_SECONDS, PRIVATE, Host, run, wait_until

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "3650"]
TLS = ["--cluster-ca", "ca.crt", "--cluster-cert", "own.crt", "--cluster-key", "own.key"]
WORKER_PORT = 10440
SETTINGS = [
    "skep.cluster.min.bytes=0",
    "hive.query.results.cache.enabled=false",
    "hive.compute.query.using.stats=false",
]


class Authority:
    """Its commands are those in the manual."""

    def __init__(self, name: str) -> None:
        self.certificate, self._key = PRIVATE / f"{name}.crt", PRIVATE / f"{name}.key"
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", "-keyout", self._key, "-out", self.certificate)

    def equip(self, host: Host, trusted: "Authority | None" = None) -> None:
        """Gives the host a certificate, and that of the authority which it is to trust."""
        command = ["openssl", "req", "-x509", *NEW_KEY, "-subj", f"/CN={host.name}"]
        command += ["-CA", str(self.certificate), "-CAkey", str(self._key)]
        command += ["-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName=DNS:{host.name}"]
        run(*command, "-keyout", host.folder / "own.key", "-out", host.folder / "own.crt")
        shutil.copy((trusted or self).certificate, host.folder / "ca.crt")


class Storage:
    """SeaweedFS, with the bucket `lake`."""

    def __init__(self) -> None:
        self.host = Host("s3")
        keys = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-east-1"}
        self.variables = {**keys, "AWS_ENDPOINT_URL": "http://s3:8333"}
        tester = {"name": "tester", "credentials": [{"accessKey": "tester", "secretKey": "secret"}]}
        identities = [{**tester, "actions": ["Admin"]}, {"name": "anonymous", "actions": ["Admin"]}]
        (self.host.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        command = [weed_program(), "server", "-dir=.", "-ip=s3", "-ip.bind=0.0.0.0", "-master.telemetry=false"]
        command += ["-filer", "-s3", "-s3.config=s3.json", "-master.volumeSizeLimitMB=64", "-volume.max=20"]
        self.host.start([*command, "-volume.minFreeSpace=0"], {})
        self.put("s3://lake", b"")

    def put(self, url: str, content: bytes) -> None:
        """It tries again while the service starts."""
        request = urllib.request.Request(url.replace("s3://", "http://s3:8333/"), content or None, method="PUT")
        request.add_header("Content-Type", "application/octet-stream")

        def is_taken() -> bool:
            with suppress(OSError), urllib.request.urlopen(request, timeout=PATIENCE_SECONDS):
                return True
            return False

        wait_until(f"S3 takes {url}", is_taken)

    def sizes_under(self, folder: str) -> dict[str, int]:
        """By the URL of each file, hidden or not."""
        url = f"http://s3:8333/lake?list-type=2&prefix={folder.removeprefix('s3://lake/')}/"
        with urllib.request.urlopen(url, timeout=PATIENCE_SECONDS) as response:
            entries = re.findall(r"<Key>(.*?)</Key>.*?<Size>(\d+)</Size>", response.read().decode())
        return {f"s3://lake/{key}": int(size) for key, size in entries if not key.endswith("/")}


class Worker:
    def __init__(self, name: str, storage: Storage, authority: Authority, trusted: Authority | None = None) -> None:
        self.host, self._storage = Host(name), storage
        self.address = f"{name}:{WORKER_PORT}"
        self.url = f"https://{self.address}"
        authority.equip(self.host, trusted)
        self.process = self._started()

    def _started(self) -> subprocess.Popen[bytes]:
        command = [SKEP, "worker", "--host", "0.0.0.0", "--threads", 1, "--allow-path", "s3://lake", *TLS]
        process = self.host.start(command, self._storage.variables)
        wait_until(f"{self.address} listens", lambda: " works on " in self.host.log.read_text())
        return process

    @contextmanager
    def frozen(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.process.kill()
        self.process.wait()
        yield
        self.process = self._started()


@dataclass
class Answer:
    rows: list[Row] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    error: psycopg.Error | None = None


class Cluster:
    def __init__(self, name: str, storage: Storage, authority: Authority) -> None:
        self.name, self.storage, self.authority = name, storage, authority
        self.workers = [Worker(f"{name}-w{number}", storage, authority) for number in (1, 2, 3)]
        self.host = Host(f"{name}-server")
        authority.equip(self.host)
        (self.host.folder / "users.sql").write_text("CREATE USER tester PASSWORD 'secret'")
        command = [SKEP, "serve", "--host", "0.0.0.0", "--port", 5432, "--allow-plaintext", "--init", "users.sql"]
        command += ["--warehouse", PRIVATE / "warehouse", "--allow-path", "s3://lake", *TLS]
        command += [f"--hiveconf={setting}" for setting in SETTINGS]
        self.host.start([*command, "--worker", *(worker.address for worker in self.workers)], storage.variables)
        wait_until("the server listens", lambda: "Connect with" in self.host.log.read_text())
        self.server = Skep(5432, "tester:secret", self.host.name)

    def expect(self, what: str, found: object, wanted: object) -> None:
        expect(f"{self.name}: {what}", found, wanted)

    def ask(self, statement: str) -> Answer:
        answer = Answer()
        with self.server.connect() as connection:
            connection.add_notice_handler(lambda notice: answer.notices.append(notice.message_primary or ""))
            try:
                cursor = connection.execute(statement.encode())
                answer.rows = cursor.fetchall() if cursor.description else []
            except psycopg.Error as error:
                answer.error = error
        return answer

    def start(self, statement: str) -> Future[Answer]:
        return ThreadPoolExecutor(1).submit(self.ask, statement)

    def reasons(self) -> dict[object, object]:
        """Why each worker is not in use, or None, by its URL."""
        return {url: reason for url, reason in self.server.run("SELECT address, reason FROM sys.workers")}

    def wait_until_whole(self) -> None:
        wait_until("all workers are in use", lambda: self.reasons() == {worker.url: None for worker in self.workers})
