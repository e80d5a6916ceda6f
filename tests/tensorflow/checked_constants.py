"""Under MemoryChecker, runs one loop that keeps its constants, and then N that do not. Prints each failure."""

import sys

import heapdelta
import tensorflow as tf

tf.constant(1)
kept = []
for keeps in [True] + [False] * int(sys.argv[1]):
    with heapdelta.MemoryChecker() as checker:
        for _ in range(10):
            constant = tf.constant(1)  # LINE: constant .
            if keeps:
                kept.append(constant)
            checker.record_snapshot()
    for assertion in checker.assert_no_leak_if_all_possibly_except_one, checker.assert_no_new_python_objects:
        try:
            assertion()
        except AssertionError as error:
            print(keeps, " ".join(str(error).split()))
