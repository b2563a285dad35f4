#pragma once

#include <memory>
#include <span>

#include "python/binding.h"

namespace feedbench {

/// Adds SharedMemory and memory_file, and what `array_over` needs.
void define_memory(py::module_& module);

/// A NumPy array over `values`, of a `type` such as "<f4". It keeps `owner`, which may return to a
/// pool only when its last view is gone. Without an owner, it is a copy.
py::object array_over(std::span<const std::uint8_t> values, const std::string& type,
                      const std::vector<std::int64_t>& shape, std::shared_ptr<const void> owner);

/// The bytes of a Python object, to write to. Raises unless they follow each other.
class Writable {
 public:
  explicit Writable(py::handle object);
  Writable(const Writable&) = delete;
  ~Writable() { PyBuffer_Release(&view_); }

  void* data() const { return view_.buf; }
  std::size_t size() const { return view_.len; }

 private:
  Py_buffer view_{};
};

}  // namespace feedbench
