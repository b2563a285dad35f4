#pragma once

#include "feedbench/readers/arrays.h"
#include "readers/formats/arrays/storage.h"

/// The kinds of file that hold arrays: an OpenArrayFile and a Format::make_array_writer for each.
namespace feedbench::arrays {

/// Of .npy and .npz.
std::vector<StoredArray> open_numpy_file(const ShardBytes& file, const ArrayContext& context);
/// Writes images.npy, labels.npy and masks.npy.
std::unique_ptr<ArrayWriter> make_numpy_writer(const std::string& folder, std::uint64_t part);

/// These load libhdf5, and throw UsageError if it is missing.
std::vector<StoredArray> open_hdf5_file(const ShardBytes& file, const ArrayContext& context);
/// Writes data.h5, uncompressed and with each sample in a chunk of its own.
std::unique_ptr<ArrayWriter> make_hdf5_writer(const std::string& folder, std::uint64_t part);

/// Such as "folder/images.npy", and for later parts "folder/images_00001.npy".
std::string path_of_part(const std::string& folder, std::string_view stem, std::uint64_t part,
                         std::string_view extension);

/// For an array whose source did not name it.
std::string_view usual_name_of(ArrayWriter::Role role);

}  // namespace feedbench::arrays
