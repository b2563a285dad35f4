#pragma once

#include <optional>

#include "feedbench/core/array.h"
#include "readers/formats/arrays/hdf5/library.h"

/// Between HDF5's types and NumPy's, as h5py has it. These are called during a Turn.
namespace feedbench::hdf5 {

struct StoredType {
  ElementType type;
  bool is_big_endian = false;
};

/// Unset if it is not supported.
std::optional<StoredType> stored_type_of(hid_t type);

/// Throws UsageError for Unicode text, which HDF5 lacks.
Handle type_for(ElementType type);

}  // namespace feedbench::hdf5
