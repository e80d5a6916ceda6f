"""Usage: predict_loop.py leak|clean ITERATIONS. Calls Keras's predict(), with a marker after each call.

`leak` keeps one buffer of 253,952 bytes each time. With PAUSE set, it waits for a line once it has warmed up.
"""

import gc
import os
import sys

import keras
import numpy as np

kept = []


def preprocess(leak):
    features = np.ones((62, 1024), dtype=np.float32)  # LINE: planted .
    if leak:
        kept.append(features)
    return features


layers = [keras.Input((1024,)), keras.layers.Dense(32, activation="relu"), keras.layers.Dense(2, activation="softmax")]
model = keras.Sequential(layers)
for _ in range(2):
    model.predict(preprocess(False), verbose=0)
if "PAUSE" in os.environ:
    print("paused", flush=True)
    input()
for _ in range(int(sys.argv[2]) + 1):
    model.predict(preprocess(sys.argv[1] == "leak"), verbose=0)
    gc.collect()
    os.environ["HEAPDELTA_MARK"] = "iteration"
