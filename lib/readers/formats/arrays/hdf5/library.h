#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>

namespace feedbench::hdf5 {

/// Throws UsageError if libhdf5 is missing.
void* find_in_library(const char* symbol);

// One of its functions. In two steps, since some names are macros for those of a version.
#define FEEDBENCH_HDF5_SYMBOL(name)                                                         \
  ([] {                                                                                     \
    static auto* const found = reinterpret_cast<decltype(&::name)>(find_in_library(#name)); \
    return found;                                                                           \
  }())
#define FEEDBENCH_H5(name) FEEDBENCH_HDF5_SYMBOL(name)

/// The value of one of its variables, such as "H5T_IEEE_F32LE_g".
inline hid_t predefined(const std::string& variable) {
  return *static_cast<hid_t*>(find_in_library(variable.c_str()));
}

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

/// `kind` is such as "FILE_ACCESS".
Handle new_properties(const std::string& kind);

}  // namespace feedbench::hdf5
