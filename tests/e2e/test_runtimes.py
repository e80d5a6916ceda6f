"""Node, Java and Go run as they do untraced, and generated code has names."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import FIXTURES, functions, step


def run_both_ways(tracer, *command, options=()):
    bare = subprocess.run(command, capture_output=True, text=True, check=False, cwd=tracer.directory)
    capture = tracer.run(*command, options=options, status=3, cwd=tracer.directory)
    assert (bare.returncode, bare.stdout) == (3, capture.stdout)
    return capture


def private_tmp(tracer):
    """Gives the command a /tmp of its own for its perf map, and a pid that differs from ours for it."""
    tmp = tracer.directory / "tmp"
    tmp.mkdir(exist_ok=True)
    script = 'mount --bind "$0" /tmp && exec "$@"'
    return "unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", script, tmp


def leader_of(report, size):
    (site,) = (site for each in report.processes for site in each["window"]["sites"] if site["kept_bytes"] == size)
    return site


def test_node(tracer):
    flags = "--perf-basic-prof", "--interpreted-frames-native-stack"
    script = (FIXTURES / "leaky.js").read_text()
    report = run_both_ways(tracer, *private_tmp(tracer), "node", *flags, "-e", script).scenario("--family", "heap")
    site = leader_of(report, 12_345_000)
    assert not site["truncated"]
    assert "leakBuffer" in report.window["groups"][0]["frame"]["function"]
    assert any("serve" in (name or "") for name in functions(site))


def test_generated_code_without_a_map_has_addresses_and_no_names(tracer):
    site = leader_of(run_both_ways(tracer, "node", FIXTURES / "leaky.js").scenario(), 12_345_000)
    assert not site["truncated"]
    assert all(frame["function"] is None for frame in site["frames"] if frame["module"] is None)


def test_java(tracer):
    (tracer.directory / "tmp").mkdir()
    subprocess.run(["javac", "-d", tracer.directory / "tmp", FIXTURES / "Leaky.java"], check=True)
    flags = "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
    flags += " -Xcomp -XX:TieredStopAtLevel=1 -XX:-Inline -cp /tmp"
    report = run_both_ways(tracer, *private_tmp(tracer), "java", *flags.split(), "Leaky").report("--family", "heap")
    site = leader_of(report, 12_352_000)  # Java rounds each size up to a word
    assert report.complete, report.warnings
    assert not site["truncated"]
    assert report.window["groups"][0]["frame"]["function"] == "void Leaky.leakBuffer()"


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    for cgo in "01":
        environment = {**os.environ, "CGO_ENABLED": cgo, "GOCACHE": str(folder / "cache"), "GOPATH": str(folder)}
        subprocess.run(["go", "build", "-o", folder / cgo, FIXTURES / "leaky.go"], check=True, env=environment)
    return folder


@pytest.mark.parametrize("cgo", "01")
def test_go_gets_no_return_probe_and_is_no_silent_zero(tracer, go, cgo):
    report = run_both_ways(tracer, "sh", "-c", f"{go / cgo}; exit $?", options=["--mark-on", "main.main"]).report()
    assert not report.complete
    assert "Go" in report.warnings["no-allocator"]["message"]
    assert report.labels == ["start", "main.main", "end"]
    assert not [site for site in report.window["sites"] if site["family"] == "heap"]


def test_c_heap_of_a_go_program_is_counted_at_exits(tracer, go):
    report = run_both_ways(tracer, go / "1", options=["--no-return-probes"]).report("--family", "heap")
    assert report.window["delta_bytes"] > 0
    assert "no-return-probes" not in report.warnings


@pytest.mark.parametrize(
    ("lines", "name"),
    [
        (["{start:x} 20 made at run time"], "made at run time"),
        (["", "0x{start:X} 0x20  spaced \r"], "spaced"),
        (["{start:x} 20 one", "{start:x} 20 one"], "one"),
        (["{start:x} 20 one", "{start:x} 20 another"], None),
        (["{start:x} 1 too short", "nonsense", "x" * 10000], None),
    ],
)
def test_perf_map(tracer, build, lines, name):
    target = tracer.start_paused(build("generated.c"), "calls_through_generated_code")
    perf_map = Path(f"/tmp/perf-{target.pid}.map")
    tracer.callback(perf_map.unlink)
    perf_map.write_text("\n".join(line.format(start=0x7000_0000) for line in lines))
    attached = tracer.attach(target.pid)
    step(target)
    site = tracer.stop(attached).report().site_of(100)
    assert functions(site)[:2] == [name, "calls_through_generated_code"]
    assert (site["frames"][0]["module"], site["frames"][0]["offset"]) == (None, 0x7000_0005)


@pytest.mark.parametrize("spoil", [lambda path: os.utime(path, (1, 1)), lambda path: os.chown(path, 1, 1)])
def test_perf_map_of_another_process_is_not_believed(tracer, build, spoil):
    target = tracer.start_paused(build("generated.c"), "calls_through_generated_code")
    perf_map = Path(f"/tmp/perf-{target.pid}.map")
    tracer.callback(perf_map.unlink)
    perf_map.write_text("70000000 20 wrong\n")
    spoil(perf_map)
    attached = tracer.attach(target.pid)
    step(target)
    assert functions(tracer.stop(attached).report().site_of(100))[0] is None
