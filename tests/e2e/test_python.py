"""Python frames, in every supported build. The fixture's own view of its stacks is the reference."""

import json
import os
import shutil
import textwrap

import pytest
from harness import FIXTURES, assert_refused, functions, heapdelta, line_of, step
from pythons import DEBIAN, VERSIONS, number_of, prefix_of, python_frames, python_of

SCRIPT = FIXTURES / "python_frames.py"
BUILDS = [f"{version}-{linking}" for version in [*VERSIONS, "debian"] for linking in ("static", "shared")]


class Run:
    def __init__(self, tracer, build, python, options=(), **more):
        helper = build("python_helper.c", "-shared", "-fPIC")
        self.capture = tracer.run(python, SCRIPT, helper, status=3, options=options, **more)
        self.expected = {int(size): stack for size, stack in json.loads(self.capture.stdout).items()}
        self.report = self.capture.report("--from", "begin", "--family", "heap")

    def assert_stacks_agree(self, has_qualified_names=True):
        sizes = [size for size in self.expected if size < 400_001]
        assert len(sizes) == 53
        for size in sizes:
            frames = python_frames(self.report.site_of(size))
            if not has_qualified_names:
                frames = [[name.rpartition(".")[2], file, line] for name, file, line in frames]
            assert frames == self.expected[size], size


@pytest.fixture(scope="module", params=BUILDS)
def run(request, build, module_tracer):
    version, linking = request.param.split("-")
    prefix, python = prefix_of(version), python_of(version)
    if linking == "shared":
        flags = f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", f"-lpython{number_of(version)}"
        python = build("python_launcher.c", *flags)
    run = Run(module_tracer, build, python, env={**os.environ, "PYTHONHOME": str(prefix)})
    run.has_qualified_names = version not in ("3.9", "3.10")
    return run


@pytest.fixture
def script(tmp_path):
    def write(text, name="script.py"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip())
        return path

    return write


def place(group):
    return group["frame"]["function"], group["frame"]["line"]


def test_every_stack_is_the_one_that_python_sees(run):
    run.assert_stacks_agree(run.has_qualified_names)
    assert (run.report.complete, list(run.report.warnings)) in [
        (True, ["stack-cut"]),
        (True, ["stack-cut", "python-arenas"]),
    ]


def test_names_are_qualified_and_lines_exact(run):
    names = {"Shop.Cart.fill.<locals>.inner": "inner", "Shop.Cart.fill": "fill", "<module>": "module"}
    expected = [[name, str(SCRIPT), line_of(SCRIPT, tag)] for name, tag in names.items()]
    assert python_frames(run.report.site_of(100_001)) == expected


def test_native_and_python_frames_come_in_their_order(run):
    order = ["keep_block", "called_back", "call_back", "calling_back", "call_back", "calling_twice", "<module>"]
    assert [name for name in functions(run.report.site_of(100_004)) if name in order] == order


def test_python_frames_go_on_where_the_native_walk_cannot(run):
    site = run.report.site_of(400_000)
    assert (site["truncated"], functions(site)) == (
        True,
        ["keep_block_blindly", "[truncated]", "<module>", "[truncated]"],
    )


def test_a_stack_past_the_limit_keeps_its_innermost_frames(run):
    site = run.report.site_of(400_001)
    frames = python_frames(site)
    assert (site["truncated"], len(frames) > 150) == (True, True)
    assert frames == run.expected[400_001][: len(frames)]


def test_end_comes_before_the_interpreter_frees_its_globals(run):
    assert any(site["kept_bytes"] >= 500_000 and len(python_frames(site)) == 1 for site in run.report.window["sites"])


def test_interpreter_frames_are_shown_when_asked_for(run):
    shown = run.capture.report("--from", "begin", "--interpreter-frames", "--top", 100).site_of(100_001)
    hidden = run.report.site_of(100_001)
    assert "Py_RunMain" in functions(shown)
    assert not any(name and name.startswith(("_PyEval", "Py_")) for name in functions(hidden))
    assert python_frames(shown) == python_frames(hidden)


def test_groups_have_the_users_line_and_the_native_call(run):
    (group,) = (group for group in run.report.window["groups"] if group["kept_bytes"] == 100_001)
    assert (*place(group), group["call"]) == ("Shop.Cart.fill.<locals>.inner", line_of(SCRIPT, "inner"), "keep_block")
    assert [group["frame"][key] for key in ("language", "module", "offset")] == ["python", None, None]


def test_sampling_has_the_same_frames(tracer, build):
    Run(
        tracer, build, DEBIAN, options=["--sample", "64k"], env={**os.environ, "HEAPDELTA_SEED": "1"}
    ).assert_stacks_agree()


@pytest.mark.parametrize(
    ("version", "words"),
    [("3.8", "a CPython before 3.9"), ("3.14t", "a free-threaded CPython 3.14"), ("3.15", "is CPython 3.15")],
)
def test_unknown_build_has_native_stacks_and_a_warning(tracer, script, version, words):
    report = tracer.run(python_of(version), script("import ctypes; ctypes.CDLL(None).malloc(100_001)")).report()
    assert report.complete
    assert words in report.warnings["python-unknown"]["message"]
    assert not any(python_frames(site) for site in report.window["sites"])
    assert "_PyEval_EvalFrameDefault" in functions(report.site_of(100_001))


def test_python_frames_can_be_left_out(tracer):
    report = tracer.run(DEBIAN, "-c", "kept = bytearray(100_000)", options=["--no-python-frames"]).report()
    assert not python_frames(report.site_of(100_001))


LOOP = """
    import os, sys
    kept = []
    def grow():
        kept.append(bytearray(99_999))
    while print("paused", flush=True) or sys.stdin.read(1):
        os.environ["HEAPDELTA_MARK"] = "round"
        grow()
"""


@pytest.mark.kernel
def test_attach_names_the_line_after_the_process_and_its_file_are_gone(tracer, script):
    path = script(LOOP)
    target = tracer.start_paused(DEBIAN, "-S", path)
    path.unlink()
    attached = tracer.attach(target.pid)
    step(target, ".....")
    target.kill()
    text = tracer.finish(attached).text()
    assert "100,000  grow (script.py:4)\n                  from <module> (script.py:7)" in text


def test_names_are_right_where_the_free_of_code_cannot_be_probed(tracer, build):
    libc, environment = tracer.private_libc()
    helper = build("python_helper.c", "-shared", "-fPIC")
    waiting = "import runpy, sys; print('paused', flush=True); input(); del sys.argv[0]; runpy.run_path(sys.argv[0])"
    target = tracer.start_paused(DEBIAN, "-c", waiting, SCRIPT, helper, env=environment)
    system = tracer.start("system", "-o", tracer.capture, "--lib", libc)
    expected = json.loads(target.communicate("\n")[0])
    report = tracer.stop(system).report("--pid", target.pid, "--from", "begin")
    for size in range(300_000, 300_020):
        assert python_frames(report.site_of(size)) == expected[str(size)]


def test_forked_child_has_frames_of_its_own(tracer, script):
    path = script("""
        import os
        def work(size):
            return bytearray(size - 1)
        child = os.fork()
        kept = work(100_001) if child else work(100_002)
        os.wait() if child else os._exit(0)
    """)
    parent, child = tracer.run(DEBIAN, path).report().processes
    for process, size in (parent, 100_001), (child, 100_002):
        (site,) = (site for site in process["window"]["sites"] if site["kept_bytes"] == size)
        assert python_frames(site) == [["work", str(path), 3], ["<module>", str(path), 5]]


def test_subinterpreter_has_its_frames_inside_those_that_run_it(tracer, script):
    path = script("""
        import os
        from concurrent import interpreters
        def outer():
            other = interpreters.create()
            other.exec("def inner():\\n  return bytearray(100_000)\\nkept = inner()")
            os._exit(0)
        outer()
    """)
    names = [name for name, _, _ in python_frames(tracer.run(python_of("3.14"), path).report().site_of(100_001))]
    assert names == ["inner", "<module>", "Interpreter.exec", "outer", "<module>"]


def test_threads_that_come_and_go_each_get_their_own_frames(tracer, script):
    path = script("""
        import threading
        kept = []
        def even():
            kept.append(bytearray(9_999))
        def odd():
            kept.append(bytearray(19_999))
        def spawn():
            for turn in range(200):
                thread = threading.Thread(target=(even, odd)[turn % 2])
                thread.start()
                thread.join()
        spawners = [threading.Thread(target=spawn) for _ in range(4)]
        [thread.start() for thread in spawners]
        [thread.join() for thread in spawners]
    """)
    report = tracer.run(DEBIAN, path).report("--family", "heap")
    blocks = {functions(site)[0]: site["kept_bytes"] for site in report.window["sites"] if site["kept_blocks"] >= 400}
    assert "python-unread" not in report.warnings
    assert (blocks["even"] // 100_000, blocks["odd"] // 100_000) == (40, 80)  # the list itself has a few KB


def test_groups_pass_over_libraries_launchers_and_generated_methods(tracer, script):
    script(
        "def fill(size):\n    return bytearray(size - 1)\ndef main():\n    kept.append(fill(100_003))\n"
        "    import mine\nkept = []",
        "venv/lib/python3.11/site-packages/tool.py",
    )
    mine = script(
        """
        import copy, dataclasses, functools, tool
        @dataclasses.dataclass
        class Box:
            room: bytearray = dataclasses.field(default_factory=functools.partial(bytearray, 100_000))
        box = Box()
        from_a_package = tool.fill(200_002)
        exec("from_a_string = bytearray(300_002)")
    """,
        "mine.py",
    )
    launcher = script("import tool\ntool.main()", "venv/bin/tool")
    path = f"{mine.parent}:{mine.parent}/venv/lib/python3.11/site-packages"
    capture = tracer.run(DEBIAN, launcher, env={**os.environ, "PYTHONPATH": path})

    def groups(*options):
        found = capture.report("--family", "heap", *options).window["groups"]
        return {
            (group["frame"]["file"] or "").rpartition("/")[2] + f":{group['frame']['line']}": group["kept_bytes"]
            for group in found
        }

    found = groups()
    assert [found[line] for line in ("mine.py:5", "mine.py:6", "<string>:1", "tool.py:2")] == [
        100_001,
        200_002,
        300_003,
        100_003,
    ]
    assert groups("--own", "tool.py")["tool.py:2"] == 300_005


SMALL_OBJECTS = """
    import os
    os.environ["HEAPDELTA_MARK"] = "begin"
    kept = [None] * 50_000
    for index in range(50_000):
        kept[index] = bytes(67)
    os.environ["HEAPDELTA_MARK"] = "finish"
"""


def test_arenas_count_as_mappings_and_lead_to_python_objects(tracer, script):
    capture = tracer.run(DEBIAN, script(SMALL_OBJECTS))
    assert capture.scenario("--family", "mmap").window["kept_bytes"] in (5 << 20, 6 << 20)  # 112 bytes to an object
    assert "`run --python-objects` will count each object at its own line" in capture.stderr
    assert "python-arenas" not in capture.scenario("--family", "heap").warnings


def test_python_objects_count_each_at_its_line(tracer, script):
    report = tracer.run(DEBIAN, script(SMALL_OBJECTS), options=["--python-objects"]).scenario()
    assert (place(report.window["groups"][0]), report.window["groups"][0]["kept_bytes"]) == (("<module>", 5), 5_000_000)
    assert not report.warnings


def test_python_objects_says_when_python_ignored_it(tracer, script):
    assert "without -E and -I" in tracer.run(DEBIAN, "-I", script(SMALL_OBJECTS), options=["--python-objects"]).stderr


def test_python_objects_keeps_debug_hooks_and_needs_the_heap(tracer):
    debugging = {**os.environ, "PYTHONMALLOC": "debug"}
    assert (
        tracer.run("printenv", "PYTHONMALLOC", options=["--python-objects"], env=debugging).stdout == "malloc_debug\n"
    )
    assert_refused(tracer.try_run("true", options=["--python-objects", "--no-heap"]), "--python-objects", "--no-heap")


def test_path_that_is_not_utf8_stays_text(tracer, script):
    path = shutil.copy(script("kept = bytearray(5_000_000)"), os.fsdecode(bytes(tracer.directory) + b"/\xff\x1b[2J.py"))
    assert r"<module> (\xff\x1b[2J.py:1)" in tracer.run(DEBIAN, path).stderr


def test_doctor_names_the_python(tracer, script):
    target = tracer.start_paused(DEBIAN, script(LOOP))
    assert "CPython 3.11, whose frames can be read" in heapdelta("doctor", "--pid", target.pid).stdout
