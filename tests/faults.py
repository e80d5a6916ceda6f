"""Faults that the quick tests and the soak both bring about."""

import contextlib
import ctypes
import json
import os
import random
import re
import sqlite3
import struct
import subprocess
import time
from pathlib import Path

from harness import HEAPDELTA, TIMEOUT, heapdelta

THREADS = 3
WAYS = [["run"], ["run"], ["run", "--sample", "1"], ["run", "--no-ptrace"], ["attach"]]
LIBC = ctypes.CDLL(None, use_errno=True)
SYS_BPF, SYS_PIDFD_GETFD, MAP_UPDATE = 321, 438, 2


def leaked_by_interval(path):
    """For each process: the bytes that leak() added in each interval, by the label that begins it.

    A stack may be cut while another thread changes the mappings.
    """
    query = """
        WITH leaked AS MATERIALIZED (
            SELECT process, interval AS number, total(bytes) AS bytes FROM changes
            WHERE bytes = 100 * blocks
                AND stack IN (SELECT id FROM stacks JOIN frames USING (location) WHERE function = 'leak' OR cut)
            GROUP BY process, interval),
        ends AS MATERIALIZED (SELECT process, max(number) AS last FROM markers GROUP BY process)
        SELECT process, label, coalesce(bytes, 0)
        FROM markers JOIN ends USING (process) LEFT JOIN leaked USING (process, number)
        WHERE number < last ORDER BY process, number"""
    processes = {}
    with contextlib.closing(sqlite3.connect(path)) as database:
        for process, label, count in database.execute(query):
            processes.setdefault(process, []).append((label, count))
    return processes


def leaked_by_round(path):
    return [count for each in leaked_by_interval(path).values() for label, count in each if label == "round"]


def assert_finished_unharmed(target):
    """Ends the input of busy.c's rounds. Its output ends only once all its processes have."""
    target.stdin.close()
    output = target.stdout.read()
    assert re.fullmatch(r"(paused\n)?\d+ rounds\n", output), output + target.stderr.read()
    return int(output.split()[-2])


def kill_tracer_at_random(tracer, busy, seed):
    """Returns how many rounds the capture holds, or None if it had not been begun."""
    chance = random.Random(seed)
    way, command = WAYS[seed % len(WAYS)], [busy, "rounds", THREADS, 0]
    capture = tracer.directory / f"killed-{seed}.db"
    if way[0] == "run":
        # Until its first word, the command may never start. So the time counts from a shell's.
        starter = "sh", "-c", 'echo paused; exec "$@"', "sh"
        victim = target = tracer.start_paused(HEAPDELTA, *way, "-o", capture, "--", *starter, *command)
    else:
        target = tracer.start_paused(*command)
        victim = tracer.spawn(HEAPDELTA, *way, "-o", capture, target.pid)
        time.sleep(chance.uniform(0, 0.5))
    time.sleep(chance.uniform(0, chance.choice([0.03, 0.8])))
    victim.kill()
    assert victim.wait(TIMEOUT) == -9
    assert_finished_unharmed(target)
    if not capture.exists():
        return None
    result = heapdelta("report", "--format", "json", "--top", 1, capture)
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    assert (report["complete"], report["warnings"][0]["code"]) == (False, "unfinished")
    assert heapdelta("check", capture, "--max-growth", "1T").returncode == 125
    rounds = leaked_by_round(capture)
    assert set(rounds) <= {100 * THREADS}
    return len(rounds)


def hash_maps_of(pid):
    """By name: the descriptor, and what bpftool says."""
    maps = {}
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if found := re.search(r"map_id:\s+(\d+)", info.read_text()):
                about = json.loads(subprocess.check_output(["/usr/sbin/bpftool", "-j", "map", "show", "id", found[1]]))
                if "hash" in about["type"]:
                    maps[about["name"]] = int(info.name), about
    return maps


def fill_map(pid, name):
    """Fills one of a tracer's maps with keys that mean nothing to it."""
    number, about = hash_maps_of(pid)[name]
    process = os.pidfd_open(pid)
    fd = LIBC.syscall(SYS_PIDFD_GETFD, process, number, 0)
    key = ctypes.create_string_buffer(b"\x7f" * about["bytes_key"])
    value = ctypes.create_string_buffer(about["bytes_value"])
    request = struct.pack("QQQQ", fd, ctypes.addressof(key), ctypes.addressof(value), 0)
    refused = 0
    for count in range(about["max_entries"] + 1):
        struct.pack_into("I", key, 0, 0x7F000000 + count)
        refused += LIBC.syscall(SYS_BPF, MAP_UPDATE, request, len(request)) != 0
    os.close(fd)
    os.close(process)
    assert refused or about["type"] == "lru_hash"
