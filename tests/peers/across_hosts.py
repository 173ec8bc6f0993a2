"""Runs clusters across hosts that share no folder, and breaks their links and workers while statements run.

Most faults are noticed only after a time-out, so each check has a cluster of its own, and all run at once.
Arguments name the checks to run.
"""

import contextlib
import hashlib
import itertools
import json
import os
import socket
import ssl
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum
from typing import Any

import psycopg
from cluster_of_hosts import WORKER_PORT, Answer, Authority, Cluster, Storage, Worker
from counterparts import Row
from hosts import PATIENCE_SECONDS, PRIVATE, Host, cut, leave_the_machine, lossy, rationed, wait_until

FILES, ROWS_PER_FILE = 24, 2000
NUMBERS = range(FILES * ROWS_PER_FILE)
DIGESTS = [hashlib.md5(str(n).encode()).hexdigest() for n in NUMBERS]
SOURCE = "s3://lake/source"
# Less than any one file that is read or written.
RATION_KILOBYTES = 30

QUERY = "SELECT count(*), sum(n), max(digest) FROM (SELECT digest, sum(n) AS n FROM source GROUP BY digest) t"
TOTALS: list[Row] = [(len(NUMBERS), sum(NUMBERS), max(DIGESTS))]

_tables = itertools.count()


class Phase(Enum):
    READING = "reading"
    UPLOADING = "uploading"


class Target:
    """A new table in S3 with one row. It has so many buckets that even a worker with a small share writes one."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster, self.name = cluster, f"target{next(_tables)}"
        self.folder = f"s3://lake/{self.name}"
        self.insert = f"INSERT INTO {self.name} SELECT n, digest FROM source"
        layout = f"CLUSTERED BY (n) INTO 16 BUCKETS LOCATION '{self.folder}'"
        cluster.server.run(f"CREATE EXTERNAL TABLE {self.name} (n INT, digest STRING) {layout}")
        cluster.server.run(f"INSERT INTO {self.name} VALUES (-1, '0')")

    def expect_inserts(self, count: int) -> None:
        """For skep, and for any program that lists the folder and reads the files that are not hidden."""
        wanted = (1 + count * len(NUMBERS), count * sum(NUMBERS) - 1, max(DIGESTS) if count else "0")
        found = self.cluster.server.run(f"SELECT count(*), sum(n), max(digest) FROM {self.name}")
        self.cluster.expect(f"{self.name} has the rows of {count} inserts", found, [wanted])
        sizes = self.cluster.storage.sizes_under(self.folder)
        visible = sum(size for url, size in sizes.items() if "/." not in url and "/_" not in url)
        self.cluster.expect("and its folder no others", visible, len("-1,0\n") + count * len(lines_of(NUMBERS)))


def lines_of(numbers: range) -> bytes:
    return "".join(f"{n}\x01{DIGESTS[n]}\n" for n in numbers).encode()


@contextlib.contextmanager
def held(cluster: Cluster, statement: str, worker: Worker, phase: Phase) -> Iterator[Future[Answer]]:
    """Starts a statement that cannot end before the block does. The block begins when the worker is stuck in a file."""
    s3 = cluster.storage.host
    with contextlib.ExitStack() as stack:
        if phase == Phase.READING:
            # Or the others might take all the files.
            rations = {it: stack.enter_context(rationed(s3, it.host, RATION_KILOBYTES)) for it in cluster.workers}
        else:
            rations = {worker: stack.enter_context(rationed(worker.host, s3, RATION_KILOBYTES))}
        running = cluster.start(statement)
        wait_until(f"{worker.address} is {phase.value}", lambda: running.done() or rations[worker].packets())
        yield running
        if running.done():
            raise SystemExit(f"FAILED {cluster.name}: {statement} ended too soon, with {running.result()}")


@dataclass
class Fault:
    worker: Worker
    strike: Callable[[], contextlib.AbstractContextManager[object]]
    # Checks how the statement ended, while the fault lasts.
    judge: Callable[[Answer], None]

    def during(self, cluster: Cluster, statement: str, phase: Phase) -> Answer:
        with contextlib.ExitStack() as stack:
            with held(cluster, statement, self.worker, phase) as running:
                stack.enter_context(self.strike())
            answer = running.result(PATIENCE_SECONDS)
            self.judge(answer)
        cluster.wait_until_whole()
        return answer

    def during_a_query(self, cluster: Cluster) -> None:
        answer = self.during(cluster, QUERY, Phase.READING)
        cluster.expect("the query's rows", answer.rows, [] if answer.error else TOTALS)
        expect_workers(cluster, 3)

    def during_a_write(self, cluster: Cluster, phase: Phase = Phase.UPLOADING) -> None:
        target = Target(cluster)
        inserts = 0 if self.during(cluster, target.insert, phase).error else 1
        target.expect_inserts(inserts)
        # Whatever the worker still had to send of the failed attempt has had its chance by the end of another.
        cluster.expect("the next insert", cluster.ask(target.insert), Answer())
        target.expect_inserts(inserts + 1)
        expect_workers(cluster, 3)


def expect_workers(cluster: Cluster, count: int) -> None:
    def shares(step: dict[str, Any]) -> list[int]:
        below = [size for child in step["children"] for size in shares(child)]
        return [len(step["partition_rows"]), *below] if step["operator"] == "Stage" else below

    [(plan,)] = cluster.server.run("EXPLAIN ANALYZE FORMATTED SELECT sum(n) FROM source")
    cluster.expect(f"a query runs on {count} workers", shares(json.loads(str(plan))), [count])


def starts_again_without(cluster: Cluster, *suspects: Worker) -> Callable[[Answer], None]:
    """One of them, once."""

    def is_one_out() -> bool:
        return [url for url, reason in cluster.reasons().items() if reason] in [[it.url] for it in suspects]

    def judge(answer: Answer) -> None:
        notices = [[f"lost the worker {it.url}, so the statement starts again without it"] for it in suspects]
        cluster.expect(f"it starts again: {answer}", (answer.error, answer.notices in notices), (None, True))
        wait_until("no other worker is out of use", is_one_out)

    return judge


def server_loses_worker(cluster: Cluster) -> None:
    worker = cluster.workers[1]
    fault = Fault(worker, lambda: cut(cluster.host, worker.host), starts_again_without(cluster, worker))
    fault.during_a_query(cluster)
    fault.during_a_write(cluster)


def worker_loses_workers(cluster: Cluster) -> None:
    """The server reaches all three, and each side of the cut reports the other as lost."""
    first, second, third = cluster.workers
    fault = Fault(first, lambda: cut(first.host, second.host, third.host), starts_again_without(cluster, first))
    fault.during_a_query(cluster)
    fault = Fault(third, lambda: cut(second.host, third.host), starts_again_without(cluster, second, third))
    fault.during_a_write(cluster, Phase.READING)


def worker_freezes(cluster: Cluster) -> None:
    worker = cluster.workers[0]
    fault = Fault(worker, worker.frozen, starts_again_without(cluster, worker))
    fault.during_a_query(cluster)
    fault.during_a_write(cluster)


def without_storage(cluster: Cluster) -> Fault:
    worker = cluster.workers[2]

    def judge(answer: Answer) -> None:
        found = answer.error and (
            answer.error.sqlstate,
            "s3://lake/" in str(answer.error),
            worker.url in str(answer.error),
        )
        cluster.expect(f"the error names the file and the worker: {answer.error}", found, ("58030", True, True))

    return Fault(worker, lambda: cut(worker.host, cluster.storage.host), judge)


def reader_loses_s3(cluster: Cluster) -> None:
    without_storage(cluster).during_a_query(cluster)


def writer_loses_s3(cluster: Cluster) -> None:
    without_storage(cluster).during_a_write(cluster)


def packets_are_lost(cluster: Cluster) -> None:
    worker = cluster.workers[1]

    @contextlib.contextmanager
    def strike() -> Iterator[None]:
        with lossy(worker.host, 5) as rule:
            yield
            cluster.expect("packets were dropped", rule.packets() > 0, True)

    fault = Fault(worker, strike, lambda answer: cluster.expect("the statement ends well", answer.error, None))
    fault.during_a_query(cluster)
    fault.during_a_write(cluster)

    # Once rows have gone out, a statement cannot start again.
    with cluster.server.connect() as connection:
        endless = "SELECT a.n + b.n FROM source a JOIN source b"
        connection.execute(f"BEGIN; DECLARE sums CURSOR FOR {endless}; FETCH 1 FROM sums".encode())
        with lossy(worker.host, 100):
            wait_until("the worker is out", lambda: cluster.reasons()[worker.url])
            try:
                wait_until("the query fails", lambda: connection.execute("MOVE 100000 IN sums").rowcount == 0)
            except psycopg.Error as error:
                found = (error.sqlstate, error.diag.message_primary)
                cluster.expect(f"it fails: {error}", found, ("08006", f"lost the worker {worker.url}"))
            else:
                raise SystemExit("FAILED: the rows ended without an error")
        connection.execute("ROLLBACK")
    cluster.wait_until_whole()


def is_served(worker: Worker, authority: Authority, holder: Host | None) -> bool:
    """Whether the worker begins HTTP/2 with a client that has this host's certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(authority.certificate)
    context.set_alpn_protocols(["h2"])
    if holder:
        context.load_cert_chain(holder.folder / "own.crt", holder.folder / "own.key")
    with socket.create_connection((worker.host.name, WORKER_PORT), PATIENCE_SECONDS) as wire:
        with contextlib.suppress(ssl.SSLError, ConnectionError):
            return bool(context.wrap_socket(wire, server_hostname=worker.host.name).recv(1))
        return False


def all_is_well(cluster: Cluster) -> None:
    hosts = [cluster.host, cluster.storage.host, *(worker.host for worker in cluster.workers)]
    has_warehouse = [(host.folder / "warehouse").exists() for host in hosts]
    cluster.expect("only the server has the warehouse's folder", has_warehouse, [True, False, False, False, False])
    cluster.expect("a query", cluster.ask(QUERY), Answer(TOTALS))
    expect_workers(cluster, 3)

    target, before = Target(cluster), cluster.host.sent()
    cluster.expect(
        "an insert", cluster.ask(f"{target.insert} LATERAL VIEW explode(array(1, 2, 3, 4)) copies"), Answer()
    )
    sent, written = cluster.host.sent() - before, sum(cluster.storage.sizes_under(target.folder).values())
    cluster.expect(f"the server sent {sent} bytes for {written} written", sent < written / 10, True)
    target.expect_inserts(4)

    stranger = Worker("stranger", cluster.storage, Authority("another"), trusted=cluster.authority)
    served = [is_served(cluster.workers[0], cluster.authority, host) for host in (cluster.host, None, stranger.host)]
    cluster.expect("a worker serves its authority's certificate, not none or another's", served, [True, False, False])
    for address, cause in ((stranger.address, "UnknownIssuer"), (f"{hosts[2].address}:{WORKER_PORT}", "not valid for")):
        cluster.server.run(f"ALTER SYSTEM ADD WORKER '{address}'")
        reason = cluster.reasons()[f"https://{address}"]
        cluster.expect(f"{address} is not used: {reason}", cause in str(reason), True)
    cluster.server.expect_error(f"ALTER SYSTEM ADD WORKER 'http://{stranger.address}'", "F0000", "needs mutual TLS")
    expect_workers(cluster, 3)


def workers_come_and_go(cluster: Cluster) -> None:
    worker, target = cluster.workers[2], Target(cluster)
    with held(cluster, target.insert, worker, Phase.UPLOADING) as running:
        cluster.server.run(f"ALTER SYSTEM DROP WORKER '{worker.address}'")
        reason = cluster.reasons()[worker.url]
        cluster.expect("a dropped worker stays", reason, "it was dropped, and is finishing its statements")
    cluster.expect("and finishes its insert", running.result(PATIENCE_SECONDS), Answer())
    wait_until("it has gone", lambda: worker.url not in cluster.reasons())
    with worker.stopped():
        expect_workers(cluster, 2)

    with held(cluster, target.insert, cluster.workers[0], Phase.READING) as running:
        cluster.server.run(f"ALTER SYSTEM ADD WORKER '{worker.address}'")
    cluster.expect("an insert is not disturbed by a new worker", running.result(PATIENCE_SECONDS), Answer())
    target.expect_inserts(2)
    expect_workers(cluster, 3)


CHECKS = [
    reader_loses_s3,
    writer_loses_s3,
    server_loses_worker,
    worker_loses_workers,
    worker_freezes,
    packets_are_lost,
    all_is_well,
    workers_come_and_go,
]


def passes(check: Callable[[Cluster], None], storage: Storage, authority: Authority) -> bool:
    name, started = check.__name__.replace("_", "-"), time.monotonic()
    try:
        cluster = Cluster(name, storage, authority)
        cluster.server.run(f"CREATE EXTERNAL TABLE source (n INT, digest STRING) LOCATION '{SOURCE}'")
        cluster.wait_until_whole()
        check(cluster)
    except (SystemExit, Exception):  # noqa: BLE001
        logs = [f"--- {log.name}\n{log.read_text()}" for log in sorted(PRIVATE.glob(f"{name}-*.log"))]
        print(f"FAILED {name}", traceback.format_exc(), *logs, sep="\n", file=sys.stderr, flush=True)
        return False
    print(f"{name} passed in {time.monotonic() - started:.0f} s", flush=True)
    return True


def main() -> None:
    leave_the_machine()
    by_name = {check.__name__: check for check in CHECKS}
    checks = [by_name[name] for name in sys.argv[1:]] or CHECKS
    storage, authority = Storage(), Authority("skep-cluster")
    for number in range(FILES):
        storage.put(f"{SOURCE}/{number}", lines_of(range(number * ROWS_PER_FILE, (number + 1) * ROWS_PER_FILE)))
    outcomes = list(ThreadPoolExecutor(len(checks)).map(lambda check: passes(check, storage, authority), checks))
    # An ordinary exit would wait for the thread of a statement that hangs.
    os._exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
