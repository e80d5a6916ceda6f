"""Opens and closes four sessions, and keeps every other one in a list."""

import os

import tensorflow as tf

kept = []
for number in range(4):
    os.environ["HEAPDELTA_MARK"] = "round"
    with tf.Graph().as_default():
        session = tf.compat.v1.Session()  # LINE: session .
        session.run(tf.constant(1.0))
    session.close()
    if number % 2:
        kept.append(session)
    del session
