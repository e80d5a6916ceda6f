import shutil
import signal
import subprocess

import pytest
from harness import FIXTURES, functions, line_of

SHARED = ("-shared", "-fPIC")
SECOND = ("-DNAME=other", "-DSIZE=2000", "-DPADDING=512")


@pytest.fixture
def plugins(build):
    return build("plugin.c", *SHARED), build("plugin.c", *SHARED, *SECOND)


def assert_inlined_frames(report):
    frames = report.site_of(123)["frames"][:4]
    assert [(frame["function"], frame["line"], frame["inlined"]) for frame in frames] == [
        ("leaf", line_of("stacks.c", "leaf"), False),
        ("inner_inline", line_of("stacks.c", "inner"), True),
        ("outer_inline", line_of("stacks.c", "outer"), True),
        ("inlined", line_of("stacks.c", "inlined"), False),
    ]
    assert {frame["file"] for frame in frames} == {str(FIXTURES / "stacks.c")}


def assert_both_plugins_named(report):
    assert functions(report.site_of(1000))[:3] == ["first", "plugin_run", "use"]
    assert functions(report.site_of(2000))[:3] == ["other", "plugin_run", "use"]


@pytest.mark.parametrize(
    ("compiler", "flags"), [("gcc", ()), ("gcc", ("-no-pie", "-gdwarf-4", "-gz")), ("clang", ())], ids=str
)
def test_frames_have_call_site_lines_and_inlined_functions(tracer, build, compiler, flags):
    assert_inlined_frames(tracer.run(build("stacks.c", *flags, compiler=compiler), "inlined").scenario())


def test_names_come_from_a_separate_debug_file(tracer, build, tmp_path):
    program, debug = tmp_path / "program", tmp_path / "program.debug"
    subprocess.run(["objcopy", "--only-keep-debug", build("stacks.c"), debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", build("stacks.c"), program], check=True)
    report = tracer.run(program, "inlined", options=["--mark-on", "leaf"]).scenario()
    assert_inlined_frames(report)
    assert report.labels == ["begin", "leaf", "finish"]


def test_report_needs_none_of_the_binaries(tracer, build, tmp_path):
    program = shutil.copy(build("stacks.c"), tmp_path / "gone")
    capture = tracer.run(program, "inlined")
    program.unlink()
    assert_inlined_frames(capture.scenario())


def test_files_on_overlayfs_are_probed_and_named(tracer, build, plugins, tmp_path):
    for name in ("lower", "upper", "merged"):
        (tmp_path / name).mkdir()
    shutil.copy(build("plugin_host.c"), tmp_path / "lower")
    shutil.copy(plugins[0], tmp_path / "lower" / "one.so")
    script = (
        f"mount -t tmpfs none upper && mkdir upper/files upper/work && cp {plugins[1]} upper/files/two.so && "
        'mount -t overlay -o lowerdir=lower,upperdir=upper/files,workdir=upper/work none merged && exec "$@"'
    )
    command = "merged/plugin_host", "in_turn", "merged/one.so", "merged/two.so"
    capture = tracer.run(*command, prefix=["unshare", "--mount", "sh", "-c", script, "sh"], cwd=tmp_path)
    assert_both_plugins_named(capture.scenario())


def test_cxx_is_demangled_and_grouped_outside_the_system_headers(trace):
    report = trace("returns.cc", "method")
    assert functions(report.site_of(321))[0] == "operator new(unsigned long)"
    frame = report.window["groups"][0]["frame"]
    assert (frame["function"], frame["line"]) == ("shop::Cart::fill(unsigned long)", line_of("returns.cc", "resize"))


def test_stripped_function_is_module_and_offset(tracer, build, plugins, tmp_path):
    stripped = tmp_path / "stripped.so"
    subprocess.run(["strip", plugins[0], "-o", stripped], check=True)
    frames = tracer.run(build("plugin_host.c"), "from_thread", stripped).scenario().site_of(1000)["frames"]
    assert (frames[0]["function"], frames[0]["file"], frames[0]["module"]) == (None, None, str(stripped))
    assert frames[1]["function"] == "plugin_run"
    named = subprocess.check_output(["addr2line", "-fe", plugins[0], hex(frames[0]["offset"])], text=True)
    assert named.split()[0] == "first"


def test_plugin_that_replaces_another_at_its_address_has_its_own_names(trace, plugins):
    assert_both_plugins_named(trace("plugin_host.c", "in_turn", *plugins))


def test_plugin_that_is_overwritten_and_deleted_keeps_its_names(trace, plugins, tmp_path):
    assert_both_plugins_named(trace("plugin_host.c", "overwritten", *plugins, tmp_path / "plugin.so"))


def test_plugins_that_come_and_go_under_attach_are_named(tracer, build, plugins):
    target = tracer.start_paused(build("plugin_host.c"), "after_pause", *plugins)
    attached = tracer.attach(target.pid)
    target.communicate(".")
    assert target.returncode == 0
    assert_both_plugins_named(tracer.finish(attached).report())


def test_plugins_that_come_and_go_in_a_container_are_named(tracer, build, plugins, tmp_path):
    (tmp_path / "private").mkdir()
    script = f'mount -t tmpfs none private && cp {plugins[0]} private/1.so && cp {plugins[1]} private/2.so && exec "$@"'
    command = build("plugin_host.c"), "after_pause", "private/1.so", "private/2.so"
    target = tracer.start_paused("unshare", "--mount", "sh", "-c", script, "sh", *command, cwd=tmp_path)
    neighbour = tracer.start_paused(
        "nsenter", "--mount", "--root", "--target", target.pid, build("markers.c"), "serving"
    )
    attached = tracer.attach(target.pid)
    attached.send_signal(signal.SIGSTOP)
    target.communicate(".")
    attached.send_signal(signal.SIGCONT)
    assert_both_plugins_named(tracer.finish(attached).report())
    assert neighbour.poll() is None  # it has kept the container's mounts alive


def test_own_chooses_the_code_that_groups_go_by(tracer, build, plugins):
    capture = tracer.run(build("plugin_host.c"), "from_thread", plugins[0])

    def group_of_1000(*options):
        groups = capture.scenario(*options).window["groups"]
        return [group["frame"]["function"] for group in groups if group["delta_bytes"] == 1000]

    assert group_of_1000() == ["use"]
    assert group_of_1000("--own", "libplugin*") == group_of_1000("--own", "fixtures/plugin.c") == ["first"]
