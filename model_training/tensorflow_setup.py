"""Imports TensorFlow and Keras quietly, with repeatable sums, and with Keras's own defaults."""

import logging
import os

# A user's Keras settings are for their own work. Our training loop needs TensorFlow, and another
# float type or epsilon would give another model for the same seed.
for name in list(os.environ):
    if name.startswith("KERAS_"):
        del os.environ[name]
os.environ["KERAS_BACKEND"] = "tensorflow"
# Keras reads keras.json from this folder, and goes on without it if it cannot be there.
os.environ["KERAS_HOME"] = os.devnull
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# These networks are too small to share among threads, which would spin while they waited.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
import keras  # noqa: E402
import tensorflow as tf  # noqa: E402

tf.get_logger().setLevel(logging.ERROR)

__all__ = ["keras", "tf"]
