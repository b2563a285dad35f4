#pragma once

#include <fmt/format.h>
#include <png.h>

#include <cstring>

#include "decode/raster/raster.h"
#include "feedbench/core/error.h"

namespace feedbench {

/// Reads one image from memory, with libpng's failures as exceptions.
class Libpng {
 public:
  explicit Libpng(Bytes image) : rest_(image) {
    const auto fail = [](png_structp failed, const char* text) {
      static_cast<Libpng*>(png_get_error_ptr(failed))->error_ = text;
      png_longjmp(failed, 1);
    };
    png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {});
    info = png_create_info_struct(png);
    png_set_read_fn(png, &rest_, [](png_structp reading, png_bytep out, std::size_t size) {
      Bytes& rest = *static_cast<Bytes*>(png_get_io_ptr(reading));
      if (size > rest.size()) png_error(reading, "the file ends early");
      std::memcpy(out, rest.data(), size);
      rest = rest.subspan(size);
    });
  }
  Libpng(const Libpng&) = delete;
  Libpng& operator=(const Libpng&) = delete;
  ~Libpng() { png_destroy_read_struct(&png, &info, nullptr); }

  // A failure jumps out of `calls`, so they must hold nothing with a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (info == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png)) != 0) throw Error(fmt::format("{} ({})", kDamagedImage, error_));
    calls();
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  Bytes rest_;
  std::string error_;
};

}  // namespace feedbench
