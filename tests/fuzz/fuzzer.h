#pragma once

#include <cstdlib>
#include <iostream>

#include "feedbench/core/buffer.h"

namespace feedbench {

inline void require(bool holds, const char* what) {
  if (holds) return;
  std::cerr << "broken: " << what << "\n";
  std::abort();
}

/// EXIF and the other headers, and then the whole decoder behind them.
void fuzz_exif(Bytes bytes);
void fuzz_jpeg(Bytes bytes);
void fuzz_png(Bytes bytes);
/// BMP, PNM and TIFF.
void fuzz_raster(Bytes bytes);

/// HDF5's chunks and filters.
void fuzz_chunks(Bytes bytes);
void fuzz_voc(Bytes bytes);

}  // namespace feedbench
