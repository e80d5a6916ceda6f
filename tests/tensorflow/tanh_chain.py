"""Back-propagation through three tanh nodes of 1,000,000 B, whose live tensors peak at 4,000,000 B in each run.

With --leak each fetched gradient is kept. At the end it prints TensorFlow's own record of one more run, as JSON.
"""

import json
import os
import sys

import tensorflow as tf

tf1 = tf.compat.v1
ELEMENTS = 250_000
kept = []


def own_record(session, target):
    metadata = tf1.RunMetadata()
    session.run(target, run_metadata=metadata, options=tf1.RunOptions(trace_level=tf1.RunOptions.FULL_TRACE))
    nodes = (node for device in metadata.step_stats.dev_stats for node in device.node_stats)
    return [
        (node.node_name, record.alloc_bytes, memory.allocator_name)
        for node in nodes
        for memory in node.memory
        for record in memory.allocation_records
    ]


def main():
    config = tf1.ConfigProto()
    config.graph_options.optimizer_options.opt_level = tf1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default() as graph:
        x = y = tf.fill([ELEMENTS], 1.0, name="A0")
        for link in (1, 2, 3):
            y = tf.tanh(y, name=f"A{link}")
        (gradient,) = tf.gradients(y, x, grad_ys=tf.fill([ELEMENTS], 1.0, name="Bn"))
    with tf1.Session(graph=graph, config=config) as session:
        for _ in range(3):
            os.environ["HEAPDELTA_MARK"] = "run"
            kept.append(session.run(gradient if "--leak" in sys.argv else gradient.op))  # LINE: fetch .
        os.environ["HEAPDELTA_MARK"] = "record"
        record = own_record(session, gradient.op)
        os.environ["HEAPDELTA_MARK"] = "done"
    print(json.dumps(record))


main()
