"""For each number on its input, calls Keras's predict() that many times and prints the CPU seconds."""

import importlib
import os
import sys
import time

keras, numpy = importlib.import_module("keras"), importlib.import_module("numpy")
layers = [keras.Input((1024,)), keras.layers.Dense(32, activation="relu"), keras.layers.Dense(2, activation="softmax")]
model = keras.Sequential(layers)


def predict(times: int) -> None:
    for _ in range(times):
        model.predict(numpy.ones((62, 1024), dtype=numpy.float32), verbose=0)


predict(5)
print("serving", os.getpid(), flush=True)
for line in sys.stdin:
    start = time.process_time()
    predict(int(line))
    print(f"loop_cpu_s={time.process_time() - start}", flush=True)
