#pragma once

#include <optional>
#include <string>

#include "feedbench/core/array.h"
#include "feedbench/core/names.h"

/// Samples that are arrays: .npy, .npz and HDF5. docs/arrays.md has the rules.
namespace feedbench {

/// What one sample is.
enum class ArraySample : std::uint8_t {
  automatic,
  row,   ///< One place along the array's first axis.
  file,  ///< All of the array.
};

template <>
struct NamesOf<ArraySample> {
  static constexpr std::array kNames = {"auto", "row", "file"};
};

/// What a Reader of arrays found. Of a file for each sample, it has looked at only a few.
struct ArrayFacts {
  bool are_images = false;  ///< If not, they are loaded as they are stored.
  /// Of each sample. Unset if they were seen to differ.
  std::optional<ArrayShape> usual_shape;
  std::uint64_t largest_bytes = 0;
  /// So many samples share a chunk, all of which NumPy or h5py reads to get one.
  std::uint64_t samples_in_block = 1;
  double mean_stored_bytes = 0;  ///< With its mask, if that may be needed.
  /// The names of the arrays of the samples, the labels and the masks. Each may be empty.
  std::string name;
  std::string label_name;
  std::string mask_name;
  bool has_file_per_sample = false;
};

/// Writes arrays a row at a time, which appear only after `finish`. Calls throw Error.
class ArrayWriter {
 public:
  enum class Role : std::uint8_t { sample, label, mask, field };

  virtual ~ArrayWriter() = default;
  /// Each row of an array has one shape. `name` is what the source called it, and may be empty.
  virtual void add(Role role, const std::string& name, const ArrayShape& row, Bytes values) = 0;
  /// The bytes reach storage before their names appear.
  virtual void finish() = 0;
};

}  // namespace feedbench
