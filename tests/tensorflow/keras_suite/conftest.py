"""Knows nothing of any tracer. WL_CLEAR=1 undoes, after each test, the leak that every fit() has upstream."""

import gc
import os

import pytest


@pytest.fixture(autouse=True)
def undo_upstream_leak():
    yield
    if os.environ.get("WL_CLEAR") != "1":
        return
    import keras
    from tensorflow.python.framework import ops

    registry = ops._gradient_registry._registry
    for name in [n for n in registry if n.startswith("CustomGradient")]:
        del registry[name]
    keras.backend.clear_session()
    gc.collect()
