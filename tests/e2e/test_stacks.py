import subprocess

import pytest
from harness import functions


def stack(report):
    site = report.site_of(123)
    assert not site["truncated"]
    assert not report.warnings
    return functions(site)


def test_stack_is_whole_past_1024_frames(trace):
    names = stack(trace("stacks.c", "deep", 1200))
    assert names[:1203] == ["leaf", *["recurse"] * 1200, "deep", "main"]
    assert names[-1] == "_start"


def test_deeper_stack_is_cut_with_a_mark_and_its_bytes_count(tracer, build):
    capture = tracer.run(build("stacks.c"), "deep", 5000)
    report = capture.scenario()
    assert report.site_of(123)["truncated"]
    assert functions(report.site_of(123)) == ["leaf", *["recurse"] * 1279, "[truncated]"]
    assert report.warnings["stack-cut"]["count"] == 1
    assert "[truncated]" in capture.stderr


def test_walk_passes_a_realigned_frame(trace, build):
    frames = subprocess.check_output(["readelf", "--debug-dump=frames", build("stacks.c")], text=True)
    assert "DW_OP_breg6 (rbp): -8; DW_OP_deref" in frames or "DW_OP_breg6 (rbp): -16; DW_OP_deref" in frames
    assert stack(trace("stacks.c", "realigned"))[:4] == ["leaf", "realign", "realigned", "main"]


@pytest.mark.parametrize("own_stack", [0, 1])
def test_walk_passes_a_signal_handler(trace, own_stack):
    names = stack(trace("stacks.c", "signalled", own_stack))
    assert names[:2] == ["leaf", "handler"]
    assert names[names.index("raise") :][:3] == ["raise", "signalled", "main"]


def test_interrupted_instruction_is_not_taken_for_a_return_address(trace):
    names = stack(trace("stacks.c", "trapped"))
    assert names[:2] + names[3:6] == ["leaf", "skip_the_trap", "trap_at_entry", "trapped", "main"]


def test_coroutine_stack_is_whole(trace):
    assert stack(trace("stacks.c", "coroutine")) == ["leaf", "coroutine_body", "__start_context"]


@pytest.mark.parametrize(("number", "name"), [(0, "framed_without_cfi"), (1, "framed_by_rbx")])
def test_walk_passes_assembly(trace, number, name):
    assert stack(trace("stacks.c", "through_assembly", number))[:4] == ["leaf", name, "through_assembly", "main"]


def test_code_that_cannot_be_unwound_cuts_the_stack(trace):
    assert functions(trace("stacks.c", "through_assembly", 2).site_of(123)) == ["leaf", "lost", "[truncated]"]


def test_walk_passes_generated_code(trace):
    report = trace("stacks.c", "generated_code")
    assert stack(report)[:4] == ["leaf", None, "generated_code", "main"]
    assert report.site_of(123)["frames"][1]["module"] is None
