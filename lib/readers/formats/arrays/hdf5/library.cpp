#include "readers/formats/arrays/hdf5/library.h"

#include <pthread.h>

#include "feedbench/core/shared_library.h"
#include "readers/formats/shard_bytes.h"

namespace feedbench::hdf5 {
namespace {

// A process that is forked during another thread's turn would never get one.
std::mutex& turn_mutex() {
  static std::mutex* const mutex = [] {
    const auto unlock = [] { turn_mutex().unlock(); };
    pthread_atfork([] { turn_mutex().lock(); }, unlock, unlock);
    return new std::mutex;
  }();
  return *mutex;
}

}  // namespace

#ifndef FEEDBENCH_LINKS_HDF5
void* find_in_library(const char* symbol) {
  static const SharedLibrary library(FEEDBENCH_HDF5_LIBRARY);
  return library.require<void*>(symbol, "HDF5 needs " FEEDBENCH_HDF5_LIBRARY
                                        ": install Debian's libhdf5-dev, or conda-forge's hdf5");
}
#endif

Turn::Turn() : lock_(turn_mutex()) {
  FEEDBENCH_H5(H5open)();
  FEEDBENCH_H5(H5Eget_auto2)(H5E_DEFAULT, &printer_, &printer_data_);
  FEEDBENCH_H5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the library has been loaded.
Turn::~Turn() { FEEDBENCH_H5(H5Eset_auto2)(H5E_DEFAULT, printer_, printer_data_); }

void throw_failure() {
  std::string cause;
  const auto take_innermost = [](unsigned place, const H5E_error2_t* error, void* text) {
    if (place == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  FEEDBENCH_H5(H5Ewalk2)(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
  throw Damage("libhdf5 says: " + cause);
}

// NOLINTNEXTLINE(bugprone-exception-escape): the library has been loaded.
Handle::~Handle() {
  if (id_ >= 0) FEEDBENCH_H5(H5Idec_ref)(id_);
}

Handle new_properties(const hid_t* kind) { return Handle(FEEDBENCH_H5(H5Pcreate)(*kind)); }

}  // namespace feedbench::hdf5
