#include "decode/raster/formats.h"
#include "decode/raster/libpng.h"

namespace feedbench {

void decode_png_with_libpng(Bytes image, const ImageHeader& header, Raster& raster) {
  Libpng library(image);
  png_struct* const png = library.png;
  library.guard([&] {
    // Only the size that `inspect_image` has allowed, and only the chunks that give pixels.
    png_set_user_limits(png, header.width, header.height);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png, library.info);
    png_set_expand(png);
    png_set_strip_alpha(png);
    png_set_swap(png);
    png_set_interlace_handling(png);
    png_read_update_info(png, library.info);
  });
  if (png_get_image_width(png, library.info) != static_cast<unsigned>(header.width) ||
      png_get_image_height(png, library.info) != static_cast<unsigned>(header.height))
    throw Error(kDamagedImage);
  const std::size_t bands = png_get_channels(png, library.info);
  const std::size_t row_bytes = png_get_rowbytes(png, library.info);
  Buffer& pixels = raster.scratch[1];
  pixels.resize(0);
  pixels.resize(row_bytes * header.height);
  std::vector<std::uint8_t*> rows(header.height);
  for (std::size_t y = 0; y < rows.size(); ++y) rows[y] = pixels.data() + y * row_bytes;
  library.guard([&] {
    png_read_image(png, rows.data());
    png_read_end(png, nullptr);
  });

  raster.start(header.width, header.height, bands == 3 ? Colour::rgb : Colour::grey);
  const bool is_wide = png_get_bit_depth(png, library.info) == 16;
  for (std::size_t y = 0; y < rows.size(); ++y) {
    const std::span wide(reinterpret_cast<const std::uint16_t*>(rows[y]),
                         is_wide ? row_bytes / 2 : 0);
    raster.put(is_wide ? raster.narrow(wide, bands) : Bytes(rows[y], row_bytes), bands, 0, y);
  }
}

}  // namespace feedbench
