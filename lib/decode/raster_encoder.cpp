#include "feedbench/decode/raster_encoder.h"

#include <png.h>
#include <webp/encode.h>

#include <memory>

#include "feedbench/core/error.h"

namespace feedbench {

std::string encode_png(Bytes pixels, int width, int height, int channels) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(height),
                  .format = static_cast<png_uint_32>(channels - 1)};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string encoded(size, '\0');
  if (png_image_write_to_memory(&image, encoded.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
    throw Error(std::string("a PNG cannot be written: ") + image.message);
  return encoded.substr(0, size);
}

std::string encode_webp(Bytes rgb, int width, int height, int quality, bool lossless) {
  std::uint8_t* encoded = nullptr;
  const std::size_t size =
      lossless ? WebPEncodeLosslessRGB(rgb.data(), width, height, 3 * width, &encoded)
               : WebPEncodeRGB(rgb.data(), width, height, 3 * width, static_cast<float>(quality),
                               &encoded);
  const std::unique_ptr<void, void (*)(void*)> cleanup(encoded, WebPFree);
  if (size == 0) throw Error("a WebP cannot be written");
  return std::string(as_text({encoded, size}));
}

}  // namespace feedbench
