"""run --sample."""

import os
import re
import statistics
import subprocess
import sys

import pytest
from harness import assert_refused, line_of, step
from test_allocators import BUILDS, sizes

LARGE = [4096, 1 << 20, 3 << 20]


def sample(rate):
    return ["--sample", rate]


@pytest.mark.parametrize("rate", ["4k", "128k"])
def test_estimates_are_unbiased_and_their_intervals_cover_the_truth(tracer, build, rate):
    script = f"for seed in $(seq 200); do HEAPDELTA_SEED=$seed {build('sampled.c')} mixed; done"
    capture = tracer.run("sh", "-c", script, options=sample(rate))
    first, freed, second = map(int, capture.stdout.splitlines()[0].split())
    runs = capture.scenario().processes
    assert len(runs) == 200
    for spans, figure, error, truth in [
        ([run["window"] for run in runs], "delta_bytes", "error_bytes", first - freed + second),
        ([run["intervals"][0] for run in runs], "kept_bytes", "kept_error_bytes", first - freed),
        ([run["intervals"][1] for run in runs], "delta_bytes", "error_bytes", second - freed),
    ]:
        estimates, errors = [span[figure] for span in spans], [span[error] for span in spans]
        spread = statistics.stdev(estimates)
        assert sum(abs(estimate - truth) <= most for estimate, most in zip(estimates, errors, strict=True)) >= 186
        assert abs(statistics.mean(estimates) - truth) < 3.5 * spread / 200**0.5
        assert statistics.mean(errors) < 3 * spread


@pytest.mark.parametrize("options", [pytest.param([], marks=pytest.mark.kernel), ["--no-ptrace"]])
def test_large_blocks_mappings_and_markers_are_exact(tracer, build, options):
    capture = tracer.run(build("sampled.c"), "large", options=[*sample("128k"), *options])
    report = capture.scenario()
    assert (sizes(report), report.data["sample_bytes"]) == (LARGE, 131072)
    assert {site["error_bytes"] + site["kept_error_bytes"] for site in report.window["sites"]} == {0}
    frame = report.site_of(1 << 20)["frames"][0]
    assert (frame["function"], frame["line"]) == ("large", line_of("sampled.c", "large"))
    assert re.search(r"delta 4,198,400 \+/- [\d,]+, kept", capture.stderr)


def test_threads_and_forks_are_sampled(tracer, build):
    capture = tracer.run("env", "HEAPDELTA_SEED=1", build("sampled.c"), "spreads", options=sample("16k"))
    for process in capture.report().processes[1:]:
        site = process["window"]["sites"][0]
        assert abs(site["kept_bytes"] - 10_000_000) <= 2 * site["kept_error_bytes"] < 2_000_000
        assert site["kept_blocks"] == pytest.approx(site["kept_bytes"] / 100, rel=0.001)
        assert process["stacks_walked"] < 1000
    assert re.search(r"[\d,]+ \+/- [\d,]+  keep_small", capture.stderr)


@pytest.mark.parametrize("library", ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"])
@pytest.mark.parametrize(
    ("scenario", "expected"), [("standard", range(1001, 1013)), ("aligned", [128 << n for n in range(7)])]
)
def test_filter_stands_in_front_of_the_users_preload(tracer, build, library, scenario, expected):
    environment = {**os.environ, "LD_PRELOAD": library}
    report = tracer.run(build("allocators.cc"), scenario, options=sample(100), env=environment).scenario()
    assert (sizes(report), report.warnings) == (list(expected), {})


@pytest.mark.parametrize("name", ["glibc", "jemalloc", "tcmalloc"])
def test_throwing_new_and_the_allocators_own_mappings(tracer, build, name):
    program = build("allocators.cc", *BUILDS[name][1:])
    assert tracer.run(program, "throws", options=sample(1)).scenario().window["delta_bytes"] == 3 * 177
    assert sizes(tracer.run(program, "large", options=sample("1M")).scenario()) == [200 << 20]


def test_runtime_that_one_library_has_to_itself(tracer, build):
    script = f"import ctypes; ctypes.CDLL('{build('thrower.cc', '-shared', '-fPIC')}').plugin_run()"
    report = tracer.run(sys.executable, "-c", script, options=sample("1M")).report()
    direct = [site for site in report.window["sites"] if site["frames"][0]["function"] == "plugin_run"]
    assert [site["delta_bytes"] for site in direct] == [3 << 20]


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"])
def test_no_form_of_new_gives_a_block_two_chances(tracer, build, library):
    environment = {**os.environ, "LD_PRELOAD": library, "HEAPDELTA_SEED": "1"}
    report = tracer.run(build("allocators.cc"), "many_small", options=sample("4k"), env=environment).scenario()
    assert len(report.window["sites"]) == 4
    assert all(abs(site["delta_bytes"] - 2_560_000) < 2 * site["error_bytes"] for site in report.window["sites"])


def test_musl(tracer, build):
    report = tracer.run(build("musl.c", compiler="musl-gcc"), "everything", options=sample(1)).scenario()
    assert sizes(report) == [100, 200, 300, 320, 500, 8192, 1 << 20]
    assert "not-sampled" not in report.warnings


def test_address_sanitizer_puts_up_with_it(tracer, build):
    command = "env", "ASAN_OPTIONS=detect_leaks=0", build("allocators.cc", "-fsanitize=address"), "standard"
    assert sizes(tracer.run(*command, options=sample(1)).scenario()) == list(range(1001, 1013))


@pytest.mark.parametrize(
    ("prefix", "name", "scenario"),
    [
        ([], "glibc-static", "standard"),
        ([], "jemalloc-inside", "standard"),
        (["env", "-i"], "glibc", "standard"),
        ([], "tcmalloc", "own"),
    ],
)
def test_what_cannot_be_sampled_is_exact_with_a_warning(tracer, build, prefix, name, scenario):
    capture = tracer.run(*prefix, build("allocators.cc", *BUILDS[name]), scenario, options=sample("1M"))
    report = capture.scenario()
    assert sizes(report) == list(range(1001, 1001 + int(capture.stdout)))
    assert "traced exactly" in report.warnings["not-sampled"]["message"]


def test_sampling_comes_back_after_an_exact_program(tracer, build):
    script = f'env -i sh -c "LD_PRELOAD=$LD_PRELOAD {build("sampled.c")} large; {build("tree.c")} family"'
    report = tracer.run("sh", "-c", script, options=sample("1M")).report()
    assert report.process_deltas[-5:] == [sum(LARGE), 100, 200, 0, 300]
    assert report.processes[-5]["stacks_walked"] < 10


def test_command_outlives_its_tracer_and_can_still_exec(tracer, build):
    running = tracer.run_paused("sh", "-c", f"{build('sampled.c')} pauses; /bin/echo after", options=sample("1k"))
    running.kill()
    running.wait()
    step(running)
    assert running.communicate(".") == ("after\n", "")


def test_filter_needs_no_library_and_no_version(tracer):
    path = tracer.run("sh", "-c", "echo $LD_PRELOAD", options=sample("1k")).stdout.strip()
    assert not re.search("NEEDED|VERNEED", subprocess.check_output(["readelf", "-d", path], text=True))


def test_refusals(tracer):
    assert_refused(tracer.try_run("true", options=sample("often")), "--sample")
    assert_refused(tracer.try_run("true", options=[*sample("1k"), "--no-heap"]), "leave one")
