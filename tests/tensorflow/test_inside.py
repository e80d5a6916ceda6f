"""TensorFlow's handles and tensors, from C, Python and C#."""

import contextlib
import json
import os
import resource
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import HEAPDELTA, ROOT, TENSORFLOW, installed, line_of

HERE = Path(__file__).parent
PYTHON = TENSORFLOW / "bin" / "python"
LOOP = HEAPDELTA.parent / "savedmodel_loop", HEAPDELTA.parent / "savedmodel"  # from `make test-tensorflow`
SESSIONS = {"TF_Session from TF_LoadSessionFromSavedModel": 2, "TF_Graph held": 2}
# What two rounds leave, and the bytes of tensors for each.
MODES = {
    "clean": ({}, 0),
    "graph-first": ({}, 0),
    "forget-graph": ({"TF_Graph from TF_NewGraph": 2}, 0),
    "forget-session": (SESSIONS, 262_344),
    "close-only": (SESSIONS | {"TF_Session closed": 2}, 262_344),
    "forget-tensor": ({"TF_Tensor from TF_AllocateTensor": 2}, 65_536),
    "forget-output": ({"TF_Tensor from TF_SessionRun": 2}, 65_536),
    "forget-status": ({"TF_Status from TF_NewStatus": 2}, 0),
}
EXACT_ELSEWHERE = "clean", "forget-graph", "forget-session", "forget-status"  # in test_tensorflow.py


def findings(report):
    """Each count that is not zero, and the function that made each live handle."""
    found = {}
    for name, handle in report.handles.items():
        found |= {f"{name} {key}": handle[key] for key in ("closed", "held", "misuses") if handle[key]}
        found |= {f"{name} from {site['made_by']}": handle["live"] for site in handle["sites"] if name != "thread"}
    return found


@pytest.mark.parametrize(
    ("mode", "options"),
    [(mode, ["--no-heap"]) for mode in MODES] + [(mode, []) for mode in MODES if mode not in EXACT_ELSEWHERE],
)
def test_each_mode_has_its_own_diagnosis(tracer, mode, options):
    expected, tensor_bytes = MODES[mode]
    capture = tracer.run(*LOOP, mode, 2, 1, options=[*options, "--no-handle-leaks"], status=23 if expected else 0)
    report = capture.report("--from", "iter0", "--to", "iter2", "--top", 1)
    assert (report.complete, findings(report)) == (True, expected)
    assert report.process["pools"][0]["kept_bytes"] == 2 * tensor_bytes
    assert {name: handle["created"] for name, handle in report.handles.items() if name != "thread"} == {
        "TF_Graph": 2,
        "TF_Session": 2,
        "TF_SessionOptions": 2,
        "TF_Status": 2,
        "TF_Tensor": 4,
    }
    if mode == "forget-tensor":
        assert report.handles["TF_Tensor"]["bytes"] == (None if options else pytest.approx(2 * 65_600, abs=200))


@pytest.mark.parametrize("options", [[], ["--no-heap"]])
def test_use_after_delete_is_told_whatever_becomes_of_the_target(tracer, options):
    """It may abort, or wait for ever on a mutex that has been freed."""
    options = ["-o", tracer.capture, *options]
    running = tracer.spawn(
        HEAPDELTA,
        "run",
        *options,
        "--",
        *LOOP,
        "use-after-delete",
        1,
        1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    )
    assert running.stdout.readline().startswith("iter=0")
    with contextlib.suppress(subprocess.TimeoutExpired):
        running.wait(10)
    running.terminate()
    text = running.communicate()[1]
    assert "TF_GraphOperationByName was called 1 time on a TF_Graph that was already deleted" in text
    assert all(f"{event}  " in text for event in ("made", "deleted", "used"))


def test_eager_handles_buffers_and_functions(tracer, build):
    library = TENSORFLOW / "lib"
    flags = "-isystem", TENSORFLOW / "include", f"-L{library}", f"-Wl,-rpath,{library}"
    program = build(HERE / "eager.c", *flags, "-ltensorflow", "-ltensorflow_framework")
    report = tracer.run(program, options=["--no-heap"]).report()
    assert findings(report) == {
        "TFE_Context from TFE_NewContext": 1,
        "TFE_TensorHandle from TFE_Execute": 1,
        "TF_Buffer from TF_NewBufferFromString": 1,
        "TF_Function from TF_GraphToFunction": 1,
    }
    assert (report.complete, report.handles["TFE_TensorHandle"]["created"]) == (True, 8)


def test_python_session_in_a_list_is_found_at_its_line(tracer):
    capture = tracer.run(PYTHON, HERE / "kept_sessions.py", options=["--no-heap"])
    report = capture.report()
    sessions, tensors = (
        next(handle for handle in report.processes[0]["handles"] if handle["type"] == name)
        for name in ("TF_Session", "TF_Tensor")
    )
    assert (report.complete, sessions["created"], sessions["live"], sessions["closed"]) == (True, 4, 2, 2)
    assert (tensors["created"], tensors["live"], tensors["misuses"]) == (tensors["deleted"], 0, 0)
    line = line_of(HERE / "kept_sessions.py", "session")
    assert f"2  TF_NewSession called by <module> (kept_sessions.py:{line})" in capture.stderr


@pytest.mark.parametrize(("onednn", "leak"), [(0, 0), (1, 0), (1, 1_000_000)])
def test_tanh_chain_agrees_with_tensorflows_own_record(tracer, onednn, leak):
    environment = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": str(onednn)}
    command = PYTHON, HERE / "tanh_chain.py", *(["--leak"] if leak else [])
    capture = tracer.run(*command, options=["--no-heap", "--timeline", "100k"], env=environment)
    runs = capture.report("--family", "tensor", "--from", "run", "--to", "record").intervals
    assert [run["peak_bytes"] for run in runs] == pytest.approx([4_000_000] * 3, abs=10_000)
    assert [run["kept_bytes"] for run in runs] == pytest.approx([leak] * 3, abs=100)

    timeline = capture.report("--from", "record", "--to", "done").process["timeline"]
    steps = Counter((step["op"], step["delta_bytes"], step["instance"]) for step in timeline)
    assert steps == Counter(tuple(entry) for entry in json.loads(capture.stdout) if abs(entry[1]) > 100_000)
    assert {step["op"] for step in timeline} == {"Bn", "A0", "A2", "A3"}
    if leak:
        line = line_of(HERE / "tanh_chain.py", "fetch")
        assert f"3  TF_SessionRun called by main (tanh_chain.py:{line})" in capture.stderr


def test_csharp_program_that_forgets_its_graphs_runs_unharmed(tracer, tmp_path):
    home = installed("dotnet") / "lib" / "dotnet"
    (compiler,) = home.glob("sdk/*/Roslyn/bincore/csc.dll")
    references = (f"-r:{path}" for path in home.glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll"))
    environment = {
        **os.environ,
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "DOTNET_PerfMapEnabled": "3",
        "LD_LIBRARY_PATH": str(TENSORFLOW / "lib"),
    }
    program = tmp_path / "Forgetful.dll"
    subprocess.run([home / "dotnet", compiler, *references, f"-out:{program}", HERE / "Forgetful.cs"], check=True)
    runtime = {"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps(runtime))

    capture = tracer.run(home / "dotnet", program, LOOP[1], env=environment)
    report = capture.report("--top", 1)
    for leftover in (f"perf-{report.process['pid']}.map", f"perfinfo-{report.process['pid']}.map"):
        Path("/tmp", leftover).unlink(missing_ok=True)
    assert (capture.stdout, report.complete) == ("loaded with 0\n" * 4, True)
    assert findings(report) == {"TF_Graph from TF_NewGraph": 4}
    assert "4 TF_Graphs never reached TF_DeleteGraph" in capture.stderr
    assert "Forgetful::Load" in capture.stderr.partition("never reached")[2].splitlines()[1]


def test_checker_catches_kept_constants_with_both_halves():
    script = HERE / "checked_constants.py"
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python"), "HEAPDELTA": str(HEAPDELTA)}
    steady, new = subprocess.check_output([PYTHON, script, "1"], env=environment, text=True).splitlines()
    assert steady.startswith("True ")
    assert f"<module> (checked_constants.py:{line_of(script, 'constant')})" in steady
    assert "1 tensorflow.python.framework.ops.EagerTensor (+1 +1" in steady
    assert new.endswith("first snapshot: 9 tensorflow.python.framework.ops.EagerTensor")
