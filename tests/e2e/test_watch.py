"""`watch`, always narrowed to the test's own processes."""

import configparser
import os
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest
from harness import HEAPDELTA, ROOT, Capture, assert_refused, heapdelta, line_of

UNPACKED = ROOT / "build" / "unpacked" / "usr" / "bin"
QUICK = "--interval", "30ms", "--growth", "1M", "--burst", "400ms"


@pytest.fixture
def named(tracer, build):
    """named("x") is a copy of the fixture whose name only this test run uses, and named.glob covers them all."""

    def copy(name):
        return shutil.copy(build("tree.c"), tracer.directory / f"{os.getpid()}{name}")

    copy.glob = f"{os.getpid()}*"
    return copy


def until_line(process, words):
    lines = []
    while not lines or words not in lines[-1]:
        lines.append(process.stderr.readline())
        assert lines[-1], lines
    return lines


def test_finds_the_one_that_leaks_and_probes_nothing_else(tracer, build, named):
    quiet = [tracer.start_paused(named(f"q{n}"), "grows_once") for n in range(3)]
    tracer.spawn(build("tree.c"), "grows", 50_000)
    watch = tracer.start("watch", "-o", tracer.directory / "new", "--comm", named.glob, *QUICK)
    assert not [link for link in Path(f"/proc/{watch.pid}/fd").iterdir() if "bpf" in os.readlink(link)]
    quiet[0].stdin.write(".")
    quiet[0].stdin.flush()
    leaker = tracer.spawn(named("leak"), "grows", 50_000)
    lines = until_line(watch, "led by")
    (capture,) = (tracer.directory / "new").iterdir()
    assert f"(pid {leaker.pid}) has grown" in lines[0]
    assert f"led by grows (tree.c:{line_of('tree.c', 'grows')}); the capture is {capture}" in lines[-1]
    report = Capture(capture).report()
    assert (report.complete, report.process["pid"]) == (True, leaker.pid)
    assert report.window["delta_bytes"] == 50_000 * report.window["delta_blocks"] > 0
    assert tracer.stop(watch).stderr == "heapdelta: done after 1 burst\n"
    assert leaker.poll() is None


def test_backs_off_and_keeps_the_latest_captures(tracer, named):
    tracer.spawn(named("leak"), "grows", 50_000)
    bystander = tracer.directory / "heapdelta-watch-mine.db"
    bystander.touch()
    options = "--comm", named.glob, *QUICK, "--burst", "50ms", "--back-off", "1ms", "--keep", 2
    watch = tracer.start("watch", "-o", tracer.directory, *options)
    written = [until_line(watch, "the capture is")[-1].split()[-1] for _ in range(3)]
    written += [line.split()[-1] for line in tracer.stop(watch).stderr.splitlines() if "the capture is" in line]
    assert sorted(map(str, tracer.directory.glob("*.db"))) == [*written[-2:], str(bystander)]


def test_rules_judge_each_burst(tracer, named):
    tracer.spawn(named("leak"), "grows", 50_000)
    watch = tracer.start("watch", "-o", tracer.directory, "--comm", named.glob, *QUICK, "--max-growth", "1k")
    assert any("FAILED --max-growth" in line for line in until_line(watch, "led by"))
    watch.terminate()
    assert (watch.communicate()[1], watch.returncode) == ("heapdelta: 1 of 1 bursts broke a rule\n", 23)


def test_lib_narrows_it(tracer, named):
    libc, private = tracer.private_libc()
    tracer.spawn(named("other"), "grows", 100_000)
    leaker = tracer.spawn(named("leak"), "grows", 30_000, env=private)
    watch = tracer.start("watch", "-o", tracer.directory, "--comm", named.glob, "--lib", libc, *QUICK)
    lines = until_line(watch, "led by grows")
    assert f"(pid {leaker.pid}) has grown" in lines[0]


def test_prometheus_reads_the_file(tracer, named):
    metrics = tracer.directory / "heapdelta.prom"
    name = f'{os.getpid()}"\\\n'
    tracer.spawn(named('"\\\n'), "grows", 50_000)
    options = "--comm", named.glob, "--prometheus", metrics, *QUICK
    watch = tracer.start("watch", "-o", tracer.directory, *options)
    assert "heapdelta_bursts_total 0\n" in metrics.read_text()
    until_line(watch, "led by")
    tracer.stop(watch)
    subprocess.run([UNPACKED / "promtool", "check", "metrics"], input=metrics.read_bytes(), check=True)
    assert metrics.stat().st_mode & 0o777 == 0o644

    with socket.create_server(("127.0.0.1", 0)) as vacant:
        address = f"127.0.0.1:{vacant.getsockname()[1]}"
    exporter = tracer.spawn(
        UNPACKED / "prometheus-node-exporter",
        f"--web.listen-address={address}",
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={tracer.directory}",
    )
    until_line(exporter, "Listening on")
    page = (
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/metrics").read().decode()
    )
    escaped = name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    labels = f'{{comm="{escaped}",function="grows",place="tree.c:{line_of("tree.c", "grows")}"}}'
    for line in ("node_textfile_scrape_error 0", "heapdelta_bursts_total 1", f"heapdelta_burst_complete{labels} 1"):
        assert f"\n{line}\n" in page


def test_units_command_works_with_the_units_capabilities(tracer, named):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(ROOT / "systemd" / "heapdelta-watch.service")
    allowed = ",".join(f"+{name[4:].lower()}" for name in unit["Service"]["CapabilityBoundingSet"].split())
    environment = {
        "PATH": f"{HEAPDELTA.parent}:/usr/bin",
        "STATE_DIRECTORY": str(tracer.directory),
        "OPTIONS": " ".join(["--comm", f"{os.getpid()}leak", *QUICK]),
    }
    tracer.spawn(named("leak"), "grows", 20_000)
    confined = "setpriv", "--no-new-privs", f"--bounding-set=-all,{allowed}"
    watch = tracer.spawn(*confined, "sh", "-c", f"exec {unit['Service']['ExecStart']}", env=environment)
    assert "led by grows" in until_line(watch, "the capture")[-1]


def test_duration_ends_it(tracer, named):
    result = heapdelta("watch", "-o", tracer.directory, "--comm", named.glob, "--duration", "50ms")
    assert (result.returncode, result.stderr) == (0, "heapdelta: ready\nheapdelta: done after 0 bursts\n")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--burst", "soon"], ["--burst"]),
        (["--keep", "0"], ["--keep", "out of range"]),
        (["--prometheus", "/no/such/folder/x.prom"], ["cannot write", "--prometheus"]),
        (["-o", "/proc/x"], ["cannot make the folder"]),
    ],
)
def test_refusals(tracer, named, options, words):
    assert_refused(heapdelta("watch", "--comm", named.glob, *options, cwd=tracer.directory), *words)
