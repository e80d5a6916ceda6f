"""The BPF unwinder against libgcc's, which walks the same stacks from inside the process."""

import functools
import os
from collections import Counter
from pathlib import Path

import pytest
from harness import HEAPDELTA, TENSORFLOW

HERE = Path(__file__).parent
WORKLOADS = {
    "savedmodel_loop": [HEAPDELTA.parent / "savedmodel_loop", HEAPDELTA.parent / "savedmodel", "clean", 20, 1],
    "predict_loop": [TENSORFLOW / "bin" / "python", HERE / "predict_loop.py", "clean", 5],
}


@pytest.mark.parametrize("workload", WORKLOADS)
def test_frames_equal_libgccs(tracer, build, tmp_path, workload):
    witness, command = build(HERE / "witness.c", "-shared", "-fPIC", "-static-libgcc"), WORKLOADS[workload]
    script = f'LD_PRELOAD="$LD_PRELOAD:{witness}" WITNESS={tmp_path}/lines exec "$@"'
    capture = tracer.run("sh", "-c", script, "sh", *command, options=["--sample", "1G"])
    real = functools.cache(lambda name: os.path.realpath(name or command[0]))

    ours, cut = Counter(), 0
    for process in capture.report("--family", "mmap", "--interpreter-frames").processes:
        for site in process["window"]["sites"]:
            frames = [frame for frame in site["frames"] if frame["language"] == "native" and not frame["inlined"]]
            if frames and frames[0]["function"] == "testify":
                ours[tuple((frame["module"], frame["offset"]) for frame in frames[1:])] += site["delta_bytes"]
                cut += site["delta_blocks"] * site["truncated"]
    # Those after the process's end marker are the last, and the largest.
    theirs, count, left = Counter(), 0, ours.total()
    for size, *words in sorted((line.split("\t") for line in (tmp_path / "lines").open()), key=lambda w: int(w[0])):
        if left > 0:
            theirs[tuple(zip(map(real, words[2::2]), map(int, words[3::2]), strict=True))] += int(size)
            count, left = count + 1, left - int(size)

    print(f"{count} walks of {len(theirs)} stacks, with up to {max(map(len, theirs))} frames; {cut} cut")
    assert count > 500
    assert ours == theirs
