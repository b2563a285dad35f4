"""`watch` inside tf.data and Keras, which have an environment of their own."""

import os
from pathlib import Path

import pytest
from helpers import need, run, watched

pytestmark = pytest.mark.measures

PYTHON = Path(os.environ["FEEDBENCH_CACHE"]) / "peers/tf/bin/python"
# Time passes only in the data set's generator and in the step, so that the figures are exact.
SCRIPT = """
import sys, numpy, keras, tensorflow as tf
keras.utils.set_random_seed(0)
moment = 0.0
if clock := sys.modules.get("_feedbench_hook.clock"):
    clock.now = lambda: moment

def spend(seconds):
    global moment
    moment += seconds

def images():
    for number in range(48):
        spend(0.01)
        yield numpy.full((8, 8, 3), number / 48, "float32"), 1.0

def flip(image, label):
    return tf.image.random_flip_left_right(image), label

def scale(image, label):
    return image * 2, label

class Step(keras.callbacks.Callback):
    def on_train_batch_end(self, batch, logs):
        spend(0.02 * self.model.steps_per_execution)

options = tf.data.Options()
options.autotune.enabled = options.experimental_optimization.apply_default_optimizations = False
options.experimental_optimization.inject_prefetch = False
signature = tf.TensorSpec((8, 8, 3)), tf.TensorSpec(())
source = tf.data.Dataset.from_generator(images, output_signature=signature).with_options(options)
data = source.map(flip).map(scale).batch(4)
if sys.argv[1] == "eager":
    for images_, _ in data:
        spend(0.02)
    print(images_.numpy().sum())
else:
    model = keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(1)])
    model.compile("sgd", "mse", steps_per_execution=int(sys.argv[1]))
    history = model.fit(data, validation_data=source.batch(2), verbose=0, callbacks=[Step()], shuffle=False)
    print(history.history)
"""


@pytest.mark.parametrize("loop", ["eager", "1", "2"])
def test_it_times_the_waiting_and_changes_no_result(loop):
    need("" if PYTHON.exists() else "the conda environment peers/tf")
    Path("train.py").write_text(SCRIPT)
    result, done = watched([PYTHON, "train.py", loop])
    training = result["watched"]["training"]
    assert result["notes"] == [] and (training["batch"], training["batches"]) == (4, 11)
    assert training["traits"]["serial_maps"] == ["flip"] and training["traits"]["framework"] == "tf.data"
    # With two steps in one call, the last two have no step after them.
    assert training["waiting_share"] == pytest.approx(2 / 3 if loop != "2" else 0.44 / (0.44 + 0.2))
    assert loop == "eager" or result["watched"]["validation"]["batch"] == 2
    assert loop != "1" or done.stdout == run(PYTHON, "train.py", loop).stdout
