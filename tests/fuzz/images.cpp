// The image decoders, each beside the usual library: libjpeg-turbo, libpng or OpenCV.

#include <opencv2/imgcodecs.hpp>
#include <regex>

#include "decode/byte_order.h"
#include "decode/chunks.h"
#include "decode/tiff.h"
#include "feedbench/decode/decoder.h"
#include "fuzz/fuzzer.h"
#include "support/exact_oracle.h"
#include "support/jpeg_oracle.h"
#include "support/png_oracle.h"

namespace feedbench {
namespace {

constexpr Limits kSmallImages{.max_pixels = 1 << 14, .max_scans = 20};

std::string with_right_crcs(Bytes png) {
  std::string mended(as_text(png).substr(0, 8));
  PngChunks chunks(png);
  while (const auto chunk = chunks.next())
    mended += test::png_chunk(std::string(chunk->name), as_text(chunk->body));
  return mended;
}

// How far OpenCV's levels may be from ours. Unset for the kinds on which it parts from Pillow, whom
// we follow: tests/cli/test_image_kinds.py has those.
std::optional<int> tolerance_of_opencv(Bytes image, ImageFormat format) {
  if (format == ImageFormat::bmp) {
    if (image[14] == 12) return 0;
    const std::uint64_t coding = load_number(image, 30, 4, false);
    // It widens 5 bits with zeros, reads no other masks, and wraps runs into the next row.
    return coding != 0 ? std::nullopt : std::optional(image[28] == 16 ? 7 : 0);
  }
  if (format == ImageFormat::tiff) {
    const bool is_plain = find_tiff_tag(image, 258) == 8 && find_tiff_tag(image, 277) == 3 &&
                          find_tiff_tag(image, 262) == 2 && !find_tiff_tag(image, 274) &&
                          !find_tiff_tag(image, 338) && find_tiff_tag(image, 259) == 1;
    return is_plain ? std::optional(0) : std::nullopt;
  }
  // It scales by no other maximum, and drops the character that follows a number, even a '#'.
  static const std::regex usual(R"(^P([14]\s+\d+\s+\d+|[2356]\s+\d+\s+\d+\s+(255|65535))\s)");
  const std::string head(as_text(image).substr(0, 40));
  const bool has_comment = image[1] <= '3' && as_text(image).find('#') != std::string_view::npos;
  return std::regex_search(head, usual) && !has_comment ? std::optional(0) : std::nullopt;
}

}  // namespace

void fuzz_exif(Bytes bytes) {
  find_tiff_tag(bytes, 0x0112);
  const std::string stored = tiff::with_pixels_as_stored(bytes);
  require(stored.empty() || stored.size() == bytes.size(), "tags are changed in place");
  first_frame_of_webp(bytes);
  const Transform transform{.width = 5, .height = 3, .fit = static_cast<Fit>(bytes.size() % 4)};
  static std::array<float, 45> tensor;
  try {
    const ImageHeader header = inspect_image(bytes, kSmallImages);
    require(
        header.orientation >= 1 && header.orientation <= 8 && header.width > 0 && header.height > 0,
        "a sane header");
    decoder_named("turbo")(transform, kSmallImages)
        ->decode({.image = bytes}, 0,
                 {reinterpret_cast<std::uint8_t*>(tensor.data()), sizeof tensor});
  } catch (const Error&) {
    return;
  }
}

void fuzz_jpeg(Bytes bytes) {
  if (bytes.empty()) return;
  test::JpegOracle oracle(bytes);
  require(oracle.dc_error(1 + static_cast<int>(bytes.size() % 4)).value_or(0) == 0,
          "DC planes equal libjpeg-turbo's");
  require(oracle.progressive_dc_error().value_or(0) == 0, "so do those of a progressive file");
  require(oracle.scaled_error(1U << bytes.size() % 3).value_or(0) <= 1,
          "scaled planes match libjpeg-turbo's coefficients");
  require(test::is_exact(bytes, bytes.size()).value_or(true), "exact pixels equal libjpeg-turbo's");
}

// Random bytes never pass a checksum, so they also become the rows of a sound file.
void fuzz_png(Bytes bytes) {
  const std::string sound = test::png_of_noise(bytes);
  require(test::is_like_libpng(as_bytes(sound), inspect_image(as_bytes(sound), {})) == true,
          "rows equal libpng's");
  const std::string mended = with_right_crcs(bytes);
  try {
    const ImageHeader header = inspect_image(as_bytes(mended), kSmallImages);
    require(test::is_like_libpng(as_bytes(mended), header).value_or(true),
            "chunks are read as libpng does");
  } catch (const Error&) {
    return;
  }
}

void fuzz_raster(Bytes bytes) {
  Raster raster(16);
  ImageHeader header;
  try {
    header = inspect_image(bytes, kSmallImages);
    if (header.format == ImageFormat::bmp) {
      decode_bmp(bytes, header, raster);
    } else if (header.format == ImageFormat::pnm) {
      decode_pnm(bytes, header, raster);
    } else if (header.format == ImageFormat::tiff) {
      decode_tiff(bytes, header, raster);
    } else {
      return;
    }
  } catch (const Error&) {
    return;
  }
  const std::optional<int> tolerance = tolerance_of_opencv(bytes, header.format);
  if (!tolerance) return;
  const cv::Mat theirs = cv::imdecode(std::vector(bytes.begin(), bytes.end()), cv::IMREAD_COLOR);
  if (theirs.empty()) return;
  const std::vector<std::uint8_t> ours = test::pixels_of(raster.planes());
  require(theirs.cols == header.width && theirs.rows == header.height, "the size is OpenCV's");
  for (std::size_t i = 0; i < ours.size(); ++i)
    require(std::abs(ours[i] - theirs.data[i + 2 - 2 * (i % 3)]) <= *tolerance,
            "the pixels are OpenCV's");
}

}  // namespace feedbench
