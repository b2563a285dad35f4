"""tf.data, over files or over TFRecord shards."""

import tensorflow as tf
from harness import DEVIATION, MEAN, arguments, files_in, images_in, time_epoch

ARGS = arguments()


def load(encoded: tf.Tensor) -> tf.Tensor:
    if ARGS.random_crop:
        begin, size, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(encoded),
            tf.zeros([1, 0, 4]),
            min_object_covered=0,
            area_range=(0.08, 1),
            use_image_if_no_bounding_boxes=True,
        )
        image = tf.io.decode_and_crop_jpeg(encoded, tf.concat([begin[:2], size[:2]], 0), channels=3)
        image = tf.image.random_flip_left_right(image)
    else:
        image = tf.io.decode_jpeg(encoded, channels=3)  # It also takes PNG.
    size = (ARGS.size, ARGS.size)
    image = tf.cond(
        tf.reduce_all(tf.shape(image)[:2] == size),
        lambda: tf.cast(image, tf.float32),
        lambda: tf.image.resize(image, size, antialias=True),
    )
    # Whole rows, since broadcasting over three channels is slow. The result stays NHWC, as TensorFlow likes it.
    gain = tf.constant([1 / (255 * deviation) for deviation in DEVIATION] * ARGS.size)
    bias = tf.constant([-m / d for m, d in zip(MEAN, DEVIATION, strict=True)] * ARGS.size)
    return tf.reshape(tf.reshape(image, (ARGS.size, -1)) * gain + bias, (*size, 3))


def encoded_image(record: tf.Tensor) -> tf.Tensor:
    features = {"image/encoded": tf.io.FixedLenFeature([], tf.string)}
    return tf.io.parse_single_example(record, features)["image/encoded"]


def main() -> None:
    if ARGS.variant == "tfrecord":
        sources, fetch = tf.data.TFRecordDataset(files_in(ARGS.data, ".tfrecord")), encoded_image
    else:
        paths = images_in(ARGS.data)
        sources, fetch = tf.data.Dataset.from_tensor_slices(paths).shuffle(len(paths)), tf.io.read_file
    options = tf.data.Options()
    options.deterministic = False
    options.threading.private_threadpool_size = ARGS.threads
    options.threading.max_intra_op_parallelism = 1
    images = sources.map(lambda source: load(fetch(source)), num_parallel_calls=ARGS.threads)
    batches = images.batch(ARGS.batch).prefetch(2).with_options(options)
    time_epoch(lambda: (len(batch) for batch in batches))


if __name__ == "__main__":
    main()
