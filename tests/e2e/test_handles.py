import re
import signal

import pytest
from harness import heapdelta, line_of, step


@pytest.fixture(params=["linked", "dlopen", "dlopen without the PLT"])
def run(request, tracer, build):
    library = build("handle_library.cc", "-shared", "-fPIC", *(["-fno-plt"] if "PLT" in request.param else []))
    if request.param == "linked":
        return lambda scenario: tracer.run(build("handles.cc", "-Wl,--no-as-needed", library), scenario)
    return lambda scenario: tracer.run(build("handles.cc"), scenario, library)


@pytest.fixture
def states(build):
    return build("handle_states.cc", "-Wl,--no-as-needed", build("handle_library.cc", "-shared", "-fPIC"))


def counts(handle):
    return [handle[key] for key in ("created", "deleted", "live", "misuses")]


def test_handles_are_counted_once_with_the_line_that_made_them(run):
    capture = run("forgetful")
    handles = capture.scenario().handles
    assert counts(handles["TF_Graph"]) == [5, 4, 1, 0]
    assert counts(handles["TF_Session"]) == [8, 4, 4, 0]
    assert "TF_Status" not in handles  # the library's own
    (site,) = handles["TF_Session"]["sites"]
    assert (site["bytes"], handles["TF_Graph"]["bytes"]) == (800, 100)
    assert (site["live"], site["frames"][0]["line"]) == (4, line_of("handles.cc", "forgotten"))
    assert counts(capture.report("--from", "round#2", "--to", "round#4").handles["TF_Graph"]) == [2, 2, 0, 0]

    text = capture.text("--rounds", "env")
    assert "4 TF_Sessions never reached TF_DeleteSession" in text
    assert "1 TF_Graph from start-up had not yet reached TF_DeleteGraph" in text


def test_exceptions_are_caught_and_failures_make_no_handle(run):
    assert counts(run("failing").scenario().handles["TF_Session"]) == [2, 0, 2, 0]


def test_text_gathers_the_stacks_of_one_line(run):
    capture = run("from_two_callers")
    assert [site["live"] for site in capture.scenario().handles["TF_Graph"]["sites"]] == [1, 1]
    assert f" 2  TF_NewGraph called by forget_graph (handles.cc:{line_of('handles.cc', 'helper')})" in capture.stderr


def test_second_delete_is_a_misuse(run):
    assert counts(run("deleted_twice").scenario().handles["TF_Session"]) == [1, 1, 0, 1]


def test_attach_accuses_neither_an_older_handle_nor_the_one_in_use(tracer, build):
    target = tracer.start_paused(build("handles.cc"), "serving", build("handle_library.cc", "-shared", "-fPIC"))
    attached = tracer.attach(target.pid)
    step(target, ".....")
    attached.send_signal(signal.SIGINT)
    capture = tracer.finish(attached)
    assert counts(capture.report().handles["TF_Graph"]) == [5, 4, 1, 0]
    assert "never reached" not in capture.stderr
    assert "1 TF_Graph, perhaps still in use" in capture.stderr


def test_no_heap_counts_handles_and_markers_alone(tracer, build):
    library = build("handle_library.cc", "-shared", "-fPIC")
    capture = tracer.run(build("handles.cc"), "forgetful", library, options=["--no-heap"])
    report = capture.scenario()
    assert counts(report.handles["TF_Session"]) == [8, 4, 4, 0]
    assert (report.data["heap"], report.window["sites"], report.warnings) == (False, [], {})
    assert report.process["stacks_walked"] < 40
    assert "4 TF_Sessions never reached TF_DeleteSession" in capture.text("--rounds", "env")
    assert "no bytes were counted" in capture.stderr
    assert "kept" not in capture.stderr


def test_closed_sessions_and_held_graphs_are_told_at_each_marker(tracer, states):
    capture = tracer.run(states, "closed_and_held")
    report = capture.scenario()
    markers = [marker["handles"] for marker in report.process["markers"]]
    keys = "created", "deleted", "live", "closed"
    assert [[at["TF_Session"][key] for key in keys] for at in markers] == [[0, 0, 0, 0], [3, 0, 3, 2], [3, 1, 2, 1]]
    assert [at["TF_Graph"]["held"] for at in markers] == [0, 3, 2]
    assert (counts(report.handles["TF_Graph"]), report.handles["TF_Graph"]["held_by"]) == ([3, 3, 0, 0], "TF_Session")
    assert "1  closed, but not deleted: TF_CloseSession is not enough" in capture.stderr
    assert "2 deleted TF_Graphs live on, because a TF_Session holds each" in capture.stderr
    assert "3 TF_Statuses never reached TF_DeleteStatus" in capture.stderr


def test_tensors_that_a_run_hands_back_are_the_callers(tracer, states):
    tensors = tracer.run(states, "outputs").scenario().handles["TF_Tensor"]
    assert counts(tensors) == [3, 1, 2, 1]
    assert [(site["made_by"], site["frames"][0]["line"]) for site in tensors["sites"]] == [
        ("TF_SessionRun", line_of("handle_states.cc", "outputs"))
    ]
    assert [misuse["function"] for misuse in tensors["misuse_sites"]] == ["TF_SessionRun"]


def test_handle_made_in_a_callback_is_the_users(tracer, states):
    assert counts(tracer.run(states, "called_back").scenario().handles["TF_Graph"]) == [1, 0, 1, 0]


@pytest.mark.parametrize(("deletes", "expected"), [(1, [2, 1, 1, 0]), (2, [2, 2, 0, 0]), (3, [2, 2, 0, 1])])
def test_counted_handle_needs_a_delete_for_each_copy(tracer, states, deletes, expected):
    assert counts(tracer.run(states, "shared", deletes).scenario().handles["TFE_TensorHandle"]) == expected


@pytest.mark.kernel
def test_use_after_delete_has_three_stacks_though_the_target_crashes(tracer, states):
    capture = tracer.run(states, "crashing", options=["--no-heap"], status=128 + signal.SIGABRT)
    (misuse,) = capture.report().handles["TF_Graph"]["misuse_sites"]
    assert (misuse["kind"], misuse["function"]) == ("use-after-delete", "TF_GraphOperationByName")
    details = heapdelta("check", capture.path, "--no-handle-leaks").stdout
    for event in ("made", "deleted", "used"):
        line = line_of("handle_states.cc", event)
        assert misuse[event]["frames"][0]["line"] == line
        assert all(re.search(rf"{event}  .*handle_states.cc:{line}\)", text) for text in (capture.stderr, details))


def test_reused_address_is_no_misuse(tracer, states):
    assert counts(tracer.run(states, "reused").scenario().handles["TF_Graph"]) == [2, 2, 0, 0]


def test_handles_from_before_attach_are_no_misuse(tracer, states):
    target = tracer.start_paused(states, "older")
    attached = tracer.attach(target.pid)
    step(target)
    assert tracer.stop(attached).report().handles == {}


def test_handle_counts_once_where_two_libraries_define_its_functions(tracer, build):
    twins = [build("handle_library.cc", "-shared", "-fPIC", *flags) for flags in ([], ["-fno-plt"])]
    capture = tracer.run(build("handles.cc", "-Wl,--no-as-needed", twins[0]), "forgetful", twins[1])
    assert counts(capture.scenario().handles["TF_Session"]) == [8, 4, 4, 0]
