#pragma once

#include <hdf5.h>

#include <mutex>
#include <utility>

namespace feedbench::hdf5 {

#ifdef FEEDBENCH_LINKS_HDF5
#define FEEDBENCH_HDF5_SYMBOL(name) (&::name)
#else
/// Throws UsageError if libhdf5 is missing.
void* find_in_library(const char* symbol);

#define FEEDBENCH_HDF5_SYMBOL(name)                                                         \
  ([] {                                                                                     \
    static auto* const found = reinterpret_cast<decltype(&::name)>(find_in_library(#name)); \
    return found;                                                                           \
  }())
#endif
// The address of one of its functions or variables. In two steps, since some names are macros for
// those of a version.
#define FEEDBENCH_H5(name) FEEDBENCH_HDF5_SYMBOL(name)

/// libhdf5 is called only while one lives, on that thread. It keeps the library from printing.
class Turn {
 public:
  Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

 private:
  std::unique_lock<std::mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

/// Throws Damage, with what libhdf5 says of its latest failure.
[[noreturn]] void throw_failure();

template <class Result>
Result checked(Result result) {
  if (result < 0) throw_failure();
  return result;
}

/// Owns one of its objects. Throws Damage for a failed call's result.
class Handle {
 public:
  explicit Handle(hid_t id) : id_(checked(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle();

  operator hid_t() const { return id_; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

/// `kind` is such as H5P_CLS_FILE_ACCESS_ID_g.
Handle new_properties(const hid_t* kind);

}  // namespace feedbench::hdf5
