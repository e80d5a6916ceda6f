"""Pools that packs declare. The figures follow from pools.cc, cuda.c and sqlite.c."""

import pytest
from harness import FIXTURES, ROOT, assert_refused, heapdelta, line_of

PACK = FIXTURES / "pool.pack"


@pytest.fixture
def run(tracer, pools):
    return lambda *scenario, options=(), **more: tracer.run(
        pools, *scenario, options=["--probes", PACK, *options], **more
    )


def by_instance(report, key):
    return {pool["instance"]: pool[key] for pool in report.process["pools"]}


def sizes(report):
    return sorted(site["delta_bytes"] for site in report.window["sites"])


@pytest.mark.parametrize("options", [pytest.param([], marks=pytest.mark.kernel), ["--no-heap"], ["--sample", "64k"]])
def test_each_role_counts_its_own_size_once(run, options):
    capture = run("each_role", options=options)
    report = capture.scenario("--family", "Arena")
    assert sizes(report) == [7, 100, 300, 1000]
    assert report.site_of(100)["frames"][0]["line"] == line_of("pools.cc", "plain")
    assert {site["family"] for site in report.window["sites"]} == {"arena"}
    assert by_instance(report, "kept_bytes") == {None: 1407, "left_one": 1407}
    assert "arena" not in {site["family"] for site in capture.scenario().window["sites"]}


def test_pool_in_the_executable_needs_no_exports(tracer, build):
    program = build("pools.cc", FIXTURES / "pool_library.cc", "-static")
    report = tracer.run(program, "each_role", options=["--probes", PACK]).scenario("--family", "arena")
    assert sizes(report) == [7, 100, 300, 1000]


def test_each_instance_has_its_own_peak(run):
    capture = run("two_instances", options=["--no-heap"])
    report = capture.report("--to", "reset")
    assert by_instance(report, "peak_bytes") == {None: 1020, "left": 1000, "right": 320}
    assert by_instance(report, "kept_bytes") == {None: 324, "left": 4, "right": 320}
    assert by_instance(capture.scenario(), "kept_bytes") == {None: 4, "left": 4, "right": 0}
    assert "arena:right: kept 0, peak 320" in capture.stderr
    assert capture.check("--family", "arena:right", "--max-peak", 319).found == [("max-peak", None, 320)]
    assert capture.check("--family", "arena:right", "--max-peak", 320).status == 0


def test_peaks_of_several_families_are_unknown(run):
    capture = run("two_instances")
    report = capture.scenario("--family", "heap,arena")
    assert (report.window["delta_bytes"], report.window["peak_bytes"]) == (4, None)
    assert "peak unknown" in capture.text("--family", "heap,arena")
    assert "do not add up" in capture.check("--family", "heap,arena", "--max-peak", "1G").doubts


def test_maker_that_jumps_to_an_allocator_counts_in_both(run):
    report = run("tickets").scenario("--family", "arena")
    ticket = report.handles["ticket"]
    assert [ticket[key] for key in ("created", "deleted", "misuses", "bytes")] == [3, 2, 0, 40]
    assert (sizes(report), report.window["peak_bytes"]) == ([40], 80)


def test_leak_in_a_pool_is_told_with_its_line(run):
    capture = run("leaking", options=["--no-heap", "--rounds", "env"])
    assert "Pool arena: kept 320 bytes, 64 more each round" in capture.stderr
    assert f" 64  leaking (pools.cc:{line_of('pools.cc', 'leak')})" in capture.stderr
    assert capture.check("--family", "arena", "--no-steady-growth", "--rounds", "env").found[0][2] == 64


def test_free_that_the_pack_lacks_makes_the_pool_incomplete(run):
    capture = run("freed_unseen")
    assert by_instance(capture.scenario(), "complete") == {None: False, "1": False}
    assert not capture.report("--family", "arena").complete
    assert "not seen whole" in capture.check("--family", "arena", "--max-growth", "1G").doubts


def test_gate_does_not_pass_on_a_pool_that_was_not_probed(run, tracer):
    capture = run("leaking", options=["--no-pools"])
    assert capture.scenario().process["pools"] == []
    assert "no family 'arena' in the capture" in capture.check("--family", "arena", "--max-growth", "1G").doubts
    assert_refused(heapdelta("report", capture.path, "--family", "tensor"), "no family 'tensor'", "use heap, mmap")
    assert_refused(tracer.try_run("true", options=["--family", "arena"]), "no family 'arena'")


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_threads_that_race_for_addresses_lose_nothing(run, seed):
    capture = run("random_calls", seed, options=["--no-heap"])
    assert capture.scenario("--family", "arena").window["delta_bytes"] == int(capture.stdout) > 0


def steps(report, *keys):
    return [tuple(step[key] for key in keys) for step in report.process["timeline"]]


def test_timeline_names_the_op_that_made_each_block(run):
    capture = run("steps", options=["--no-heap", "--timeline", 100])
    inner = "inner\033[31m"
    assert steps(capture.scenario(), "delta_bytes", "live_bytes", "op") == [
        (1000, 1099, inner),
        (2000, 3099, "outer"),
        (-1000, 2099, inner),
        (100, 2199, None),
    ]
    times = steps(capture.scenario(), "time_ns")
    begin, finish = (marker["time_ns"] for marker in capture.scenario().process["markers"])
    assert [(begin,), *times, (finish,)] == sorted([(begin,), *times, (finish,)])
    text = " ".join(capture.stderr.split())
    assert "+2,000 3,099 outer [1] <- peak" in text
    assert f"+100 2,199 steps (pools.cc:{line_of('pools.cc', 'no op')})" in text
    assert r"peak of 3,099 bytes: 2,000 outer [1] 1,000 inner\x1b[31m [1] 99 in other blocks" in text


def test_op_has_no_name_unless_its_getter_is_plain(tracer, build):
    library = build("pool_library.cc", "-shared", "-fPIC", "-fstack-protector-all")
    program = build("pools.cc", "-Wl,--no-as-needed", library)
    report = tracer.run(program, "steps", options=["--probes", PACK, "--timeline", 1000]).scenario("--family", "arena")
    assert steps(report, "delta_bytes", "op") == [(1000, None), (2000, None), (-1000, None)]
    assert "step_title" in report.warnings["ops-unnamed"]["message"]


def test_timeline_has_the_heap_and_the_mappings(run):
    capture = run("large_blocks", options=["--timeline", 20_000])
    report = capture.scenario()
    before = report.process["markers"][0]["live_bytes"]
    assert steps(report, "family", "delta_bytes", "live_bytes") == [
        ("heap", 20_000, before + 20_000),
        ("mmap", 81_920, 81_920),
        ("heap", -20_000, before + 5),
        ("heap", 30_000, before + 30_005),
        ("heap", -30_000, before + 5),
        ("mmap", -40_960, 40_960),
    ]
    assert steps(capture.scenario("--family", "mmap"), "delta_bytes") == [(81_920,), (-40_960,)]
    assert "Timeline of heap" in capture.stderr


def test_cuda_memory_goes_by_device(tracer, build):
    program = build("cuda.c", "-Wl,--no-as-needed", build("cuda.c", "-DDRIVER", "-shared", "-fPIC"))
    capture = tracer.run(program, "devices", options=["--no-heap"])
    report = capture.report("--family", "cuda", "--to", "ending")
    assert by_instance(report, "kept_bytes") == {None: 1872, "gpu0": 1536, "gpu1": 320, "gpu2": 9, "host": 7}
    assert [by_instance(report, "peak_bytes")[name] for name in ("gpu0", "gpu1")] == [1 << 35, 5020]
    assert capture.scenario("--family", "cuda").window["kept_bytes"] == 1536 + 300 + 7


def test_sqlite_pack_finds_the_statement_that_keeps_its_connection(tracer, build):
    options = ["--probes", ROOT / "examples" / "sqlite.pack"]
    capture = tracer.run(build("sqlite.c", "-lsqlite3"), "forgetful", options=options)
    report = capture.scenario("--family", "sqlite")
    keys = "created", "deleted", "held", "misuses"
    assert [report.handles["sqlite3"][key] for key in keys] == [4, 4, 2, 0]
    assert [report.handles["sqlite3_stmt"][key] for key in keys] == [4, 2, 0, 0]
    assert report.site_of(4000)["frames"][0]["line"] == line_of("sqlite.c", "block")
    assert f"2  sqlite3_prepare_v2 called by forgetful (sqlite.c:{line_of('sqlite.c', 'statement')})" in capture.stderr
    assert not report.warnings
