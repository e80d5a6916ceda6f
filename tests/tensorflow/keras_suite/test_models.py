"""Twelve small Keras tests. Run: [WL_LEAK=1] [WL_REPEAT=N] pytest -n 2 keras_suite

With WL_LEAK=1 three tests keep memory on purpose:
  test_history_log      20,000 small dicts (pymalloc arenas, mostly not malloc)
  test_embedding_cache  one 8 MiB TensorFlow tensor
  test_mask_buffer      one 16 MiB numpy buffer that is never written (no RSS)
test_large_batch is a decoy: it uses 64 MiB and gives it back.

On Keras 3.15 / TensorFlow 2.19 each fit() with dense gradients also leaks: TensorFlow's
gradient registry gains a CustomGradient entry that pins the traced graph.
"""

import os

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

LEAK = os.environ.get("WL_LEAK") == "1"
kept = []


@pytest.fixture(autouse=True, params=range(int(os.environ.get("WL_REPEAT", 1))))
def repeat():
    """Run each test WL_REPEAT times, to tell first-use caches from leaks."""


def keep(value):
    if LEAK:
        kept.append(value)


def fit(shape, *body):
    model = keras.Sequential([keras.Input(shape), *body, layers.Flatten(), layers.Dense(1)])
    model.compile("sgd", "mse")
    history = model.fit(np.ones((8, *shape), "float32"), np.ones(8, "float32"), verbose=0)  # LINE: fit .
    assert np.isfinite(history.history["loss"][0])
    return model


def test_dense():
    fit((4,), layers.Dense(8))


def test_conv():
    fit((8, 8, 1), layers.Conv2D(2, 3))


def test_lstm():
    fit((4, 3), layers.LSTM(4))


def test_history_log():
    fit((4,), layers.Dense(8))
    keep([{"step": i, "loss": i / 7} for i in range(20_000)])  # LINE: dicts .


def test_dropout():
    fit((4,), layers.Dropout(0.5))


def test_batchnorm():
    fit((4,), layers.BatchNormalization())


def test_embedding_cache():
    fit((4,), layers.Embedding(10, 4))
    keep(tf.fill([2048, 1024], 0.5))  # LINE: tensor .


def test_gru():
    fit((4, 3), layers.GRU(4))


def test_save_load(tmp_path):
    fit((4,), layers.Dense(8)).save(tmp_path / "m.keras")
    assert keras.models.load_model(tmp_path / "m.keras").output_shape == (None, 1)


def test_mask_buffer():
    fit((4,), layers.Dense(8))
    keep(np.zeros(16 << 20, np.uint8))  # LINE: mask .


def test_large_batch():
    rows = [tf.fill([16, 1024], 1.0) for _ in range(1024)]
    assert layers.Dense(1)(rows[-1]).shape == (16, 1)


def test_top_k():
    assert tf.math.in_top_k([1], [[0.1, 0.9]], 1).numpy().all()
