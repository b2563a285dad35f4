#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "readers/formats/arrays/chunks.h"
#include "readers/formats/arrays/hdf5/library.h"

namespace feedbench::hdf5 {

/// A file that libhdf5 reads through our Store.
class Source {
 public:
  /// Both throw Damage, or Error if a read fails.
  explicit Source(ShardBytes bytes);
  /// Calls `work` with the file, during a Turn.
  void use(const std::function<void(hid_t file)>& work);

  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  const ShardBytes& bytes() const { return bytes_; }

  /// During `use`: the chunk whose first value is at `corner`. Its size is 0 if it is not found.
  arrays::Chunk find_chunk(hid_t dataset, const hsize_t* corner);

 private:
  struct Driver;

  void read(std::uint64_t offset, std::span<std::uint8_t> out);

  ShardBytes bytes_;
  std::uint64_t window_offset_ = 0;
  HeldBytes window_;
  std::exception_ptr failure_;
  arrays::Chunk sought_;
  std::optional<Handle> file_;
};

}  // namespace feedbench::hdf5
