#include "python/memory_binding.h"

#include <sys/mman.h>
#include <unistd.h>

#include "feedbench/core/file.h"

namespace feedbench {
namespace {

// Lets Python see the `bytes()` of a class as a buffer.
template <class Memory>
py::type_slots as_buffer() {
  const getbufferproc lend = [](PyObject* self, Py_buffer* view, int flags) {
    const std::span<std::uint8_t> bytes = py::inst_ptr<Memory>(self)->bytes();
    return PyBuffer_FillInfo(view, self, bytes.data(), std::ssize(bytes), 0, flags);
  };
  static const std::array<PyType_Slot, 2> slots = {
      {{Py_bf_getbuffer, reinterpret_cast<void*>(lend)}, {}}};
  return {slots.data()};
}

struct LentMemory {
  std::span<std::uint8_t> bytes() const { return values; }

  std::span<std::uint8_t> values;
  std::shared_ptr<const void> owner;
};

// Python's own mmap keeps a descriptor for each mapping, and a program may hold thousands.
class SharedMemory {
 public:
  SharedMemory(int descriptor, std::size_t size, bool is_filled_now)
      : size_(size),
        start_(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    MAP_SHARED | (is_filled_now ? MAP_POPULATE : 0), descriptor, 0)) {
    if (start_ == MAP_FAILED) throw_errno("shared memory", "map");
  }
  SharedMemory(const SharedMemory&) = delete;
  ~SharedMemory() { munmap(start_, size_); }

  std::span<std::uint8_t> bytes() const { return {static_cast<std::uint8_t*>(start_), size_}; }

  // In every process that maps it. It then reads as zeros.
  void free_pages() const { madvise(start_, size_, MADV_REMOVE); }

 private:
  std::size_t size_;
  void* start_;
};

// Not every build of Python has memfd_create.
int memory_file(off_t size) {
  const int descriptor = memfd_create("feedbench-batch", MFD_CLOEXEC);
  if (descriptor >= 0 && ftruncate(descriptor, size) == 0) return descriptor;
  const int error = errno;
  close(descriptor);
  errno = error;
  throw_errno("shared memory", "create");
}

}  // namespace

py::object array_over(std::span<const std::uint8_t> values, const std::string& type,
                      const std::vector<std::int64_t>& shape, std::shared_ptr<const void> owner) {
  const bool is_owned = owner != nullptr;
  LentMemory memory{{const_cast<std::uint8_t*>(values.data()), values.size()},
                    kept_after_fork(new std::shared_ptr<const void>(std::move(owner)))};
  const py::object array =
      py::module_::import_("numpy").attr("ndarray")(shape, type, std::move(memory));
  return is_owned ? array : array.attr("copy")();
}

Writable::Writable(py::handle object) {
  if (PyObject_GetBuffer(object.ptr(), &view_, PyBUF_WRITABLE) != 0) throw py::python_error();
}

void define_memory(py::module_& module) {
  const py::class_<LentMemory> lent(module, "LentMemory", as_buffer<LentMemory>());
  module.def("memory_file", memory_file);
  py::class_<SharedMemory>(module, "SharedMemory", as_buffer<SharedMemory>())
      .def(py::init<int, std::size_t, bool>())
      .def("free_pages", &SharedMemory::free_pages);
}

}  // namespace feedbench
