"""python keras_job.py DATA: `model.fit` on tf.data, with a tiny model."""

import sys
from typing import Any

import keras
import tensorflow as tf
from own_clock import Clock, advised


def load(path: Any) -> tuple[Any, int]:
    image = tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), channels=3), (256, 256))
    return tf.image.random_flip_left_right(tf.image.random_crop(image, (224, 224, 3))), 0


class Timer(keras.callbacks.Callback):  # type: ignore[misc]
    clock = Clock()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.model.stop_training = self.model.stop_training or self.clock.is_over_after(32)


files = tf.data.Dataset.list_files(f"{sys.argv[1]}/*/*.jpg").repeat()
model = keras.Sequential([keras.layers.Cropping2D(110), keras.layers.Flatten(), keras.layers.Dense(1)])
model.compile("sgd", "mse")
model.fit(files.map(load, **advised("map")).batch(32), steps_per_epoch=10**6, verbose=0, callbacks=[Timer()])
