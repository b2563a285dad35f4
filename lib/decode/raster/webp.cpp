#include <webp/decode.h>

#include <cmath>

#include "decode/chunks.h"
#include "decode/raster/formats.h"
#include "feedbench/core/error.h"

namespace feedbench {

void decode_webp(Bytes image, const ImageHeader& header, const Extent& y, Raster& raster) {
  // The bare picture: its alpha would be decoded only to be dropped.
  const WebpPicture picture = first_picture_of_webp(image);
  WebPDecoderConfig config;
  if (picture.body.empty() || WebPInitDecoderConfig(&config) == 0 ||
      WebPGetFeatures(picture.body.data(), picture.body.size(), &config.input) != VP8_STATUS_OK)
    throw Error(kDamagedImage);
  if (config.input.width != header.width || config.input.height != header.height)
    throw Error(picture.is_frame ? kPartialFirstFrame : kDamagedImage);

  // Up to a whole pixel of chroma.
  const int rows = std::min(header.height, 2 * static_cast<int>(std::ceil(y.end() / 2)));
  config.options.use_cropping = 1;
  config.options.crop_width = header.width;
  config.options.crop_height = rows;
  config.output.is_external_memory = 1;
  raster.start(header.width, header.height, picture.is_lossless ? Colour::rgb : Colour::ycbcr);
  Buffer& pixels = raster.scratch[1];
  const std::size_t row_bytes = std::size_t{4} * header.width;
  if (picture.is_lossless) {
    pixels.resize(0);
    pixels.resize(row_bytes * rows);
    config.output.colorspace = MODE_BGRA;  // As libwebp holds it.
    config.output.u.RGBA = {pixels.data(), static_cast<int>(row_bytes), pixels.size()};
    raster.swap_red_and_blue();
  } else {
    const auto& [luma, blue, red] = raster.planes().plane;
    config.output.colorspace = MODE_YUV;
    config.output.u.YUVA = {.y = raster.row(0, 0),
                            .u = raster.row(1, 0),
                            .v = raster.row(2, 0),
                            .y_stride = luma.width,
                            .u_stride = blue.width,
                            .v_stride = red.width,
                            .y_size = luma.stride * luma.height,
                            .u_size = blue.stride * blue.height,
                            .v_size = red.stride * red.height};
  }
  const VP8StatusCode status = WebPDecode(picture.body.data(), picture.body.size(), &config);
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status != VP8_STATUS_OK) throw Error(kDamagedImage);
  for (int row = 0; picture.is_lossless && row < rows; ++row)
    raster.put(pixels.bytes().subspan(row * row_bytes, row_bytes), 4, 0, row);
}

}  // namespace feedbench
