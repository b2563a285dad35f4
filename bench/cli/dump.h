#pragma once

#include <optional>
#include <string>

#include "feedbench/core/npy.h"
#include "feedbench/loader/loader.h"

namespace feedbench {

/// Writes batches of uint8 NHWC images, or of arrays, as images.npy, labels.npy, keys.txt and
/// perhaps masks.npy. Calls throw Error.
class Dump {
 public:
  Dump(std::string folder, const Transform& transform);

  void add(const Batch& batch, const Reader& reader);
  void finish();

 private:
  struct Stack {
    ArrayShape row;
    std::optional<NpyFile> file;
  };

  void add_row(const std::string& name, Stack& stack, const ArrayShape& row, Bytes values) const;

  std::string folder_;
  ArrayShape image_;
  Stack images_;
  Stack masks_;
  NpyFile labels_;
  AtomicFile keys_;
};

}  // namespace feedbench
