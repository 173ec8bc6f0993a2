"""Separate hosts on one machine, and faults on the wire between them. It needs root, iproute2 and nftables.

The script moves into namespaces of its own, where it is the switch. Each host has a network and mounts of its own
inside those. None has a name outside, so all end with the script, however it ends, and nothing is left to clean up.
"""

import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from counterparts import Variables

# The switch and each host have their own folder at this path, empty at first.
PRIVATE = Path(os.environ.get("SKEP_PRIVATE_FOLDER", ""))
PATIENCE_SECONDS = 180

_numbers = itertools.count(2)
_rules = itertools.count()


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"FAILED {done.args}\n{done.stderr}")
    return done.stdout


def wait_until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise SystemExit(f"FAILED: it never happened that {what}")
        time.sleep(0.1)


def leave_the_machine() -> None:
    """Starts the script again as the first process of new namespaces. When that ends, the kernel ends the others."""
    if "SKEP_PRIVATE_FOLDER" not in os.environ or os.getpid() != 1:
        unshare = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
        command = ["setpriv", "--pdeathsig", "KILL", *unshare, sys.executable, *sys.argv]
        with tempfile.TemporaryDirectory() as folder:
            raise SystemExit(subprocess.call(command, env={**os.environ, "SKEP_PRIVATE_FOLDER": folder}))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    run("mount", "-t", "tmpfs", "switch", PRIVATE)
    (PRIVATE / "hosts").write_text("127.0.0.1 localhost\n")
    run("mount", "--bind", PRIVATE / "hosts", "/etc/hosts")
    run("ip", "link", "add", "switch", "up", "address", "02:00:00:00:00:01", "type", "bridge")
    run("ip", "address", "add", "10.0.0.1/24", "dev", "switch")


class Host:
    def __init__(self, name: str) -> None:
        number = next(_numbers)
        self.name, self.address, self._port = name, f"10.0.0.{number}", f"port{number}"
        self.log = PRIVATE / f"{name}.log"
        stay = f"mount -t tmpfs {name} {PRIVATE} && echo ready && exec sleep infinity"
        self._holder = subprocess.Popen(["unshare", "--net", "--mount", "sh", "-c", stay], stdout=subprocess.PIPE)
        if not (self._holder.stdout and self._holder.stdout.readline()):
            raise SystemExit(f"FAILED to make the host {name}")
        # Its PRIVATE, as the switch sees it.
        self.folder = Path(f"/proc/{self._holder.pid}/root{PRIVATE}")
        other_end = ["peer", "name", "eth0", "netns", self._holder.pid]
        run("ip", "link", "add", self._port, "up", "master", "switch", "type", "veth", *other_end)
        # Packets of a real wire's size, so that a share of them is a share of the traffic.
        run(*self._enter(), "ip", "link", "set", "eth0", "up", "gso_max_segs", 1)
        run(*self._enter(), "ip", "link", "set", "lo", "up")
        run(*self._enter(), "ip", "address", "add", f"{self.address}/24", "dev", "eth0")
        with (PRIVATE / "hosts").open("a") as names:
            names.write(f"{self.address} {name}\n")

    def _enter(self) -> list[str]:
        return ["nsenter", f"--target={self._holder.pid}", "--net", "--mount", f"--wdns={PRIVATE}"]

    def start(self, command: Sequence[object], variables: Variables) -> subprocess.Popen[bytes]:
        words = [*self._enter(), *map(str, command)]
        environment = {"PATH": os.environ["PATH"], "HOME": str(PRIVATE), "TMPDIR": str(PRIVATE), **variables}
        with self.log.open("wb") as output:
            return subprocess.Popen(words, stdout=output, stderr=output, env=environment)

    def sent(self) -> int:
        """The bytes that the switch has received from it."""
        counts = json.loads(run("ip", "-json", "-statistics", "link", "show", self._port))[0]["stats64"]
        return int(counts["rx"]["bytes"])


@dataclass
class Rule:
    table: str

    def packets(self) -> int:
        """How many it has applied to."""
        listing = json.loads(run("nft", "--json", "list", "counter", "bridge", self.table, "hits"))
        return int(listing["nftables"][-1]["counter"]["packets"])


@contextlib.contextmanager
def dropping(*conditions: str) -> Iterator[Rule]:
    """The switch silently drops the packets that meet any of these conditions of nftables."""
    table = f"rule{next(_rules)}"
    rules = "".join(f"{condition} counter name hits drop;" for condition in conditions)
    chain = f"chain passing {{ type filter hook forward priority 0; {rules} }}"
    run("nft", f"table bridge {table} {{ counter hits {{ }}; {chain}; }}")
    try:
        yield Rule(table)
    finally:
        run("nft", "delete", "table", "bridge", table)


def going(source: Host, target: Host) -> str:
    return f"ip saddr {source.address} ip daddr {target.address}"


def cut(host: Host, *others: Host) -> contextlib.AbstractContextManager[Rule]:
    return dropping(*(going(*ends) for other in others for ends in ((host, other), (other, host))))


def lossy(host: Host, percent: int) -> contextlib.AbstractContextManager[Rule]:
    return dropping(*(f"ip {end} {host.address} numgen random mod 100 <= {percent - 1}" for end in ("saddr", "daddr")))


def rationed(source: Host, target: Host, kilobytes: int) -> contextlib.AbstractContextManager[Rule]:
    """Only so much gets through."""
    return dropping(f"{going(source, target)} quota over {kilobytes} kbytes")
