#include <utility>
#include "decode/raster/formats.h"
#include "feedbench/core/shared_library.h"

#if defined(FEEDBENCH_LINKS_AVIF) || defined(FEEDBENCH_AVIF_LIBRARY)
#include <avif/avif.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#endif

namespace feedbench {

#if defined(FEEDBENCH_LINKS_AVIF) || defined(FEEDBENCH_AVIF_LIBRARY)

namespace {

#ifdef FEEDBENCH_LINKS_AVIF
#define FEEDBENCH_AVIF(name) (&::name)
#else
// Its structs change with its version, so only the one that we were built for is loaded.
template <class Function>
Function* find_in_libavif(const char* name) {
  static const SharedLibrary library(FEEDBENCH_AVIF_LIBRARY);
  return library.require<Function*>(name,
                                    "AVIF needs " FEEDBENCH_AVIF_LIBRARY
                                    ": install Debian's libavif-dev, or conda-forge's libavif");
}

#define FEEDBENCH_AVIF(name) find_in_libavif<decltype(name)>(#name)
#endif

void require_avif(avifResult result) {
  if (result != AVIF_RESULT_OK)
    throw Error(fmt::format("{} ({})", kDamagedImage, FEEDBENCH_AVIF(avifResultToString)(result)));
}

using AvifDecoder = std::unique_ptr<avifDecoder, void (*)(avifDecoder*)>;

AvifDecoder parse_avif(Bytes image) {
  AvifDecoder decoder(FEEDBENCH_AVIF(avifDecoderCreate)(), FEEDBENCH_AVIF(avifDecoderDestroy));
  if (!decoder) throw std::bad_alloc();
  decoder->strictFlags = AVIF_STRICT_DISABLED;  // Old encoders left out what those ask for.
  decoder->ignoreExif = decoder->ignoreXMP = AVIF_TRUE;
  require_avif(FEEDBENCH_AVIF(avifDecoderSetIOMemory)(decoder.get(), image.data(), image.size()));
  require_avif(FEEDBENCH_AVIF(avifDecoderParse)(decoder.get()));
  return decoder;
}

// It is turned anticlockwise by quarters, and then mirrored.
int orientation_of(const avifImage& image) {
  constexpr std::array<std::array<int, 4>, 3> kByMirror = {
      {{1, 8, 3, 6}, {4, 5, 2, 7}, {2, 7, 4, 5}}};
  const auto [swaps_left_and_right] = image.imir;  // Its name changes with the version.
  const bool is_mirrored = (image.transformFlags & AVIF_TRANSFORM_IMIR) != 0;
  const bool is_turned = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0;
  return kByMirror[is_mirrored ? 1 + swaps_left_and_right % 2 : 0]
                  [is_turned ? image.irot.angle % 4 : 0];
}

}  // namespace

std::pair<std::uint32_t, std::uint32_t> inspect_avif(Bytes image, ImageHeader& header) {
  const AvifDecoder decoder = parse_avif(image);
  header.orientation = orientation_of(*decoder->image);
  return {decoder->image->width, decoder->image->height};
}

void decode_avif(Bytes image, const ImageHeader& header, Raster& raster) {
  const AvifDecoder decoder = parse_avif(image);
  require_avif(FEEDBENCH_AVIF(avifDecoderNextImage)(decoder.get()));
  avifRGBImage rgb{};
  FEEDBENCH_AVIF(avifRGBImageSetDefaults)(&rgb, decoder->image);
  if (std::cmp_not_equal(rgb.width, header.width) || std::cmp_not_equal(rgb.height, header.height))
    throw Error(kDamagedImage);
  Buffer& pixels = raster.scratch[1];
  pixels.resize(0);
  // If it left out an alpha plane, the colours would be multiplied by that.
  const int bands = decoder->image->alphaPlane != nullptr ? 4 : 3;
  pixels.resize(std::size_t{rgb.width} * rgb.height * bands);
  rgb.format = bands == 4 ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
  rgb.depth = 8;
  rgb.pixels = pixels.data();
  rgb.rowBytes = bands * rgb.width;
  require_avif(FEEDBENCH_AVIF(avifImageYUVToRGB)(decoder->image, &rgb));
  raster.start(header.width, header.height, Colour::rgb);
  raster.put(pixels.bytes(), bands, 0, 0);
}

#else

std::pair<std::uint32_t, std::uint32_t> inspect_avif(Bytes /*image*/, ImageHeader& /*header*/) {
  throw UsageError(std::string("this build leaves out AVIF: pip install the wheel; or ") +
                   kHowToGetFullBuild + " with Debian's libavif-dev, or conda-forge's libavif");
}

void decode_avif(Bytes /*image*/, const ImageHeader& /*header*/, Raster& /*raster*/) {}

#endif

}  // namespace feedbench
