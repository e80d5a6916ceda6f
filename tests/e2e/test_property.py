"""Random calls on six threads, against the model that random_calls.c keeps."""

import json

import pytest

SEEDS = [1, 2, 3]


def run(tracer, build, mode, seed):
    capture = tracer.run(build("random_calls.c"), mode, seed)
    model, report = json.loads(capture.stdout), capture.scenario()
    assert not report.warnings
    assert len(model) == len(report.intervals) > 100
    return model, report


def by_function(span, names):
    figures = {name: [0, 0] for name in names}
    for site in span["sites"]:
        entry = figures[site["frames"][0]["function"]]
        entry[0] += site["delta_bytes"]
        entry[1] += site["kept_bytes"]
    return figures


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mode", ["serial", "parallel"])
def test_every_byte_agrees_in_every_interval(tracer, build, mode, seed):
    model, report = run(tracer, build, mode, seed)
    for expected, interval in zip(model, report.intervals, strict=True):
        assert by_function(interval, expected["sites"]) == expected["sites"]
        heap_blocks = sum(site["delta_blocks"] for site in interval["sites"] if site["family"] == "heap")
        assert heap_blocks == expected["heap_blocks"]
        if mode == "serial":
            assert interval["peak_bytes"] == expected["peak"]


@pytest.mark.parametrize("seed", [pytest.param(SEEDS[0], marks=pytest.mark.kernel), *SEEDS[1:]])
def test_markers_that_race_with_calls_lose_nothing(tracer, build, seed):
    model, report = run(tracer, build, "racing", seed)
    totals = {name: sum(interval["sites"][name][0] for interval in model) for name in model[0]["sites"]}
    assert by_function(report.window, totals) == {name: [total, total] for name, total in totals.items()}
    assert all(interval["peak_bytes"] >= interval["delta_bytes"] for interval in report.intervals)
    assert all(site["kept_bytes"] >= 0 for interval in report.intervals for site in interval["sites"])
