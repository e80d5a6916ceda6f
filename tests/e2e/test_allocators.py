"""The real allocators, found without being named."""

import os
import subprocess

import pytest

LIBRARIES = "/usr/lib/x86_64-linux-gnu"
JEMALLOC, TCMALLOC = f"{LIBRARIES}/libjemalloc.a", f"{LIBRARIES}/libtcmalloc_minimal.a"
LINKED = "-Wl,--no-as-needed"
BUILDS = {
    "glibc": [],
    "glibc-static": ["-static"],
    "jemalloc": ["-DJEMALLOC", LINKED, "-ljemalloc"],
    "jemalloc-inside": ["-DJEMALLOC", JEMALLOC],
    "jemalloc-static": ["-DJEMALLOC", JEMALLOC, "-static"],
    "tcmalloc": ["-DTCMALLOC", LINKED, "-ltcmalloc_minimal"],
    "tcmalloc-inside": ["-DTCMALLOC", TCMALLOC],
    "mimalloc": ["-DMIMALLOC", LINKED, "-lmimalloc"],
}
each_build = pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)


def sizes(report):
    return sorted(site["delta_bytes"] for site in report.window["sites"])


def assert_one_block_for_each_way(capture):
    report = capture.scenario()
    assert len(sizes(report)) == int(capture.stdout) > 0
    assert sizes(report)[:-1] == list(range(1001, 1000 + int(capture.stdout)))
    assert sizes(report)[-1] - 1000 - int(capture.stdout) in (0, 9)  # one string is longer than a piece of the scan
    assert capture.report("--family", "mmap").window["delta_bytes"] == 0


@each_build
@pytest.mark.parametrize("options", [[], ["--no-return-probes"]])
def test_malloc_and_every_new_and_delete(tracer, build, flags, options):
    assert_one_block_for_each_way(tracer.run(build("allocators.cc", *flags), "standard", options=options))


@each_build
def test_aligned_new_and_delete(trace, flags):
    assert sizes(trace("allocators.cc", "aligned", flags=flags)) == [128, 256, 512, 1024, 2048, 4096, 8192]


@pytest.mark.parametrize("name", ["jemalloc", "jemalloc-static", "tcmalloc", "mimalloc"])
@pytest.mark.parametrize("options", [[], ["--no-return-probes"]])
def test_own_entry_points(tracer, build, name, options):
    assert_one_block_for_each_way(tracer.run(build("allocators.cc", *BUILDS[name]), "own", options=options))


@each_build
def test_what_the_allocator_maps_is_not_counted_again(trace, flags):
    assert sizes(trace("allocators.cc", "large", flags=flags)) == [200 << 20]


@pytest.mark.parametrize(
    "name",
    ["glibc", pytest.param("jemalloc", marks=pytest.mark.kernel), "tcmalloc", "jemalloc-static", "tcmalloc-inside"],
)
def test_throwing_new_behaves_as_untraced(trace, name):
    """Debian builds mimalloc as C, where a failed new aborts."""
    report = trace("allocators.cc", "throws", flags=BUILDS[name])
    assert report.site_of(3 * 77)["frames"][0]["function"] == "give_up()"
    assert report.delta_under("throws()") - report.delta_under("give_up()") == 3 * 100


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc.so.4", "libmimalloc.so.2"])
def test_preloaded_under_run_and_attach(tracer, build, library):
    assert_one_block_for_each_way(tracer.run("env", f"LD_PRELOAD={library}", build("allocators.cc"), "standard"))
    target = tracer.start_paused(build("markers.c"), "serving", env={**os.environ, "LD_PRELOAD": library})
    attached = tracer.attach(target.pid)
    target.communicate("...")
    report = tracer.finish(attached).report()
    assert (report.complete, report.window["delta_bytes"]) == (True, 192)


def test_prefixed_jemalloc_beside_glibc(trace, tmp_path):
    names = "malloc calloc realloc free posix_memalign aligned_alloc memalign valloc malloc_usable_size"
    names += " mallocx rallocx xallocx dallocx sdallocx"
    renames = [f"--redefine-sym={name}=_rjem_{name}" for name in names.split()]
    subprocess.run(["objcopy", *renames, JEMALLOC, tmp_path / "prefixed.a"], check=True)
    assert sizes(trace("prefixed.c", "both", flags=[tmp_path / "prefixed.a", "-lm"])) == [100, 200, 300]


@pytest.mark.parametrize("flags", [[], ["-static"]])
@pytest.mark.parametrize("options", [[], ["--no-return-probes"]])
def test_musl(tracer, build, flags, options):
    capture = tracer.run(build("musl.c", *flags, compiler="musl-gcc"), "everything", options=options)
    report = capture.scenario()
    assert sizes(report) == [100, 200, 300, 320, 500, 8192, 1 << 20]
    assert (report.labels, report.delta_under("everything")) == (["begin", "half", "finish"], sum(sizes(report)))


def test_address_sanitizer(tracer, build):
    program = build("allocators.cc", "-fsanitize=address")
    capture = tracer.run("env", "ASAN_OPTIONS=detect_leaks=0", program, "standard")
    assert sizes(capture.scenario()) == list(range(1001, 1013))
    assert "--no-ptrace" in capture.report().warnings["ptrace-conflict"]["message"]
    assert (
        tracer.run(program, "aligned", options=["--no-ptrace"], status=1).stderr.count("LeakSanitizer: detected") == 1
    )


def test_heap_destroyed_whole_is_no_silent_leak(tracer, build):
    report = tracer.run(build("allocators.cc", *BUILDS["mimalloc"]), "destroys_heap").report()
    assert (report.complete, list(report.warnings)) == (False, ["freed-in-bulk"])


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_glibc_without_return_probes_agrees(tracer, build, flags):
    for scenario in ("every_function", "reallocs"):
        reports = [
            tracer.run(build("heap.c", *flags), scenario, options=options).scenario()
            for options in ([], ["--no-return-probes"])
        ]
        assert sizes(reports[0]) == sizes(reports[1]) != []
