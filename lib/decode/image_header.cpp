#include "feedbench/decode/image_header.h"

#include <fmt/format.h>

#include <cstdlib>
#include <tuple>

#include "decode/byte_order.h"
#include "decode/chunks.h"
#include "decode/jpeg_markers.h"
#include "decode/libjpeg.h"
#include "decode/raster/formats.h"
#include "decode/tiff.h"
#include "feedbench/core/names.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

using namespace std::string_view_literals;

std::uint32_t load(Bytes bytes, std::size_t at, std::size_t size, bool big_endian) {
  return static_cast<std::uint32_t>(load_number(bytes, at, size, big_endian));
}

// Writers differ on whether the block starts as it does in a JPEG.
int exif_orientation(Bytes exif) {
  return tiff::orientation_of(exif.subspan(as_text(exif).starts_with("Exif\0\0"sv) ? 6 : 0));
}

struct Size {
  std::uint64_t width = 0;
  std::uint64_t height = 0;
};

Size read_jpeg(Bytes image, const Limits& limits, ImageHeader& header) {
  std::optional<Size> size;
  bool seen_exif = false;
  int scans = 0;
  JpegMarkers markers(image);
  for (int marker = markers.next(); marker != 0 && marker != JpegMarkers::kEndOfImage;
       marker = markers.next()) {
    const Bytes body = markers.body();
    const bool is_frame =
        (marker & 0xF0) == 0xC0 && marker != 0xC4 && marker != 0xC8 && marker != 0xCC;
    if (marker == 0xE1 && !seen_exif && scans == 0 && as_text(body).starts_with("Exif\0\0"sv)) {
      seen_exif = true;
      header.orientation = exif_orientation(body);
    } else if (is_frame && !size && body.size() >= 6) {
      if (body[0] != 8) throw Error(fmt::format("{}-bit JPEG is not supported", body[0]));
#if LIBJPEG_TURBO_VERSION_NUMBER < 3000000
      if ((marker & 3) == 3) throw Error("lossless JPEG needs libjpeg-turbo 3");
#endif
      header.progressive = (marker & 3) == 2;
      header.channels = body[5];
      if (body.size() > 7) header.chroma_step_x = body[7] >> 4, header.chroma_step_y = body[7] & 15;
      size = Size{load(body, 3, 2, true), load(body, 1, 2, true)};
    } else if (marker == JpegMarkers::kStartOfScan) {
      if (++scans > limits.max_scans) {
        throw Error(fmt::format("it has more than the limit of {} scans ({})", limits.max_scans,
                                option_name("max_scans", "--max-scans")));
      }
      if (!header.progressive) break;
    }
  }
  if (!size) throw Error("the JPEG header is cut short or damaged");
  return *size;
}

Size read_webp(Bytes image) {
  const std::string_view chunk = as_text(image).substr(12, 4);
  if (chunk == "VP8X") return {load(image, 24, 3, false) + 1, load(image, 27, 3, false) + 1};
  if (chunk == "VP8 ")
    return {load(image, 26, 2, false) & 0x3FFF, load(image, 28, 2, false) & 0x3FFF};
  const std::uint32_t bits = load(image, 21, 4, false);
  return {(bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1};
}

Size read_bmp(Bytes image) {
  if (image[14] == 12) return {load(image, 18, 2, false), load(image, 20, 2, false)};
  const std::int64_t height =
      static_cast<std::int32_t>(load(image, 22, 4, false));  // Negative: top down.
  return {load(image, 18, 4, false), static_cast<std::uint64_t>(std::abs(height))};
}

std::string why_no_image(Bytes image) {
  const std::string head = lower_case(trim(as_text(image).substr(0, 64)));
  if (image.empty()) return "it is empty";
  if (head.starts_with('<')) return "it is an HTML or XML page, not an image";
  if (head.starts_with("version https://git-lfs"))
    return "it is a Git LFS pointer, not the image: run 'git lfs pull'";
  if (std::string foreign = foreign_format_problem(image); !foreign.empty()) return foreign;
  return "it is not a JPEG, PNG, BMP, WebP, AVIF, TIFF or PNM image";
}

}  // namespace

bool jpeg_is_complete(Bytes image) {
  JpegMarkers markers(image);
  int marker = markers.next();
  while (marker != 0 && marker != JpegMarkers::kEndOfImage) marker = markers.next();
  return marker != 0;
}

ImageHeader inspect_image(Bytes image, const Limits& limits) {
  ImageHeader header;
  header.format = sniff_image(image);
  Size size;
  switch (header.format) {
    case ImageFormat::video:
    case ImageFormat::array:
    case ImageFormat::unknown:
      throw Error(why_no_image(image));
    case ImageFormat::jpeg:
      size = read_jpeg(image, limits, header);
      break;
    case ImageFormat::png:
      size = {load(image, 16, 4, true), load(image, 20, 4, true)};
      header.orientation = exif_orientation(find_png_chunk(image, "eXIf"));
      header.channels = std::array{1, 1, 3, 1, 2, 1, 4, 1}[load(image, 25, 1, true) % 8];
      break;
    case ImageFormat::bmp:
      size = read_bmp(image);
      break;
    case ImageFormat::webp:
      size = read_webp(image);
      header.orientation = exif_orientation(find_webp_chunk(image, "EXIF"));
      header.lossless = as_text(image).substr(12).starts_with("VP8L");
      break;
    case ImageFormat::tiff:
      size = {find_tiff_tag(image, tiff::kWidth).value_or(0),
              find_tiff_tag(image, tiff::kHeight).value_or(0)};
      header.orientation = tiff::orientation_of(image);
      tiff::require_colours(image);
      break;
    case ImageFormat::avif:
      std::tie(size.width, size.height) = inspect_avif(image, header);
      break;
    case ImageFormat::pnm:
      std::tie(size.width, size.height) = size_of_pnm(image);
      break;
  }
  if (size.width == 0 || size.height == 0) throw Error("its header is cut short or gives no size");
  if (size.width * size.height > limits.max_pixels || std::max(size.width, size.height) > 1 << 20) {
    throw Error(fmt::format("{} x {} is past the limit of {} pixels ({})", size.width, size.height,
                            limits.max_pixels, option_name("max_pixels", "--max-pixels")));
  }
  header.width = static_cast<int>(size.width);
  header.height = static_cast<int>(size.height);
  return header;
}

}  // namespace feedbench
