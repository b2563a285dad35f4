#pragma once

#include "feedbench/readers/format.h"

/// The rows of the table of formats, each from its own folder.
namespace feedbench {

/// Shards of `tf.train.Example`: plain, gzip or zlib, with both CRCs checked. One with a DALI index
/// that agrees with it, or with one that is built for it, is read in ranges. Any other is a stream.
Format tfrecord_format();
/// WebDataset shards, plain or gzip, likewise with our index. Every member that holds an image is a
/// sample, but for the mask of another, and is labelled by the `.cls` member with the same key.
Format tar_format();
/// Parquet files with a column of encoded images.
Format parquet_format();
/// Arrow's IPC streams and files, with a column of encoded images.
Format arrow_format();
/// LMDB databases of images or of Caffe's Datum. They are read as files: no lock is taken.
Format lmdb_format();
/// Zip archives of anything that a folder of images can hold.
Format zip_format();

/// NumPy's .npy and .npz, and HDF5: the rows of large arrays, or a file for each sample.
Format npy_format();
Format hdf5_format();

/// Writes KEY.cls, if there is a label, KEY.jpg (or the image's own format), a member for each
/// field, and the index `path`.idx. A key that has to be changed is kept in KEY.key.
std::unique_ptr<ShardWriter> make_tar_writer(const std::string& path);

}  // namespace feedbench
