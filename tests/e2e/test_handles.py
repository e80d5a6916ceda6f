import signal

import pytest
from harness import line_of, step


@pytest.fixture(params=["linked", "dlopen", "dlopen without the PLT"])
def run(request, tracer, build):
    library = build("handle_library.cc", "-shared", "-fPIC", *(["-fno-plt"] if "PLT" in request.param else []))
    if request.param == "linked":
        return lambda scenario: tracer.run(build("handles.cc", "-Wl,--no-as-needed", library), scenario)
    return lambda scenario: tracer.run(build("handles.cc"), scenario, library)


def counts(handle):
    return [handle[key] for key in ("created", "deleted", "live", "misuses")]


def test_handles_are_counted_once_with_the_line_that_made_them(run):
    capture = run("forgetful")
    handles = capture.scenario().handles
    assert counts(handles["TF_Graph"]) == [5, 4, 1, 0]
    assert counts(handles["TF_Session"]) == [8, 4, 4, 0]
    (site,) = handles["TF_Session"]["sites"]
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
    assert report.process["stacks_walked"] < 20
    assert "4 TF_Sessions never reached TF_DeleteSession" in capture.text("--rounds", "env")
    assert "no bytes were counted" in capture.stderr
    assert "kept" not in capture.stderr
