#include "feedbench/core/image_format.h"

#include <algorithm>
#include <array>

#include "feedbench/core/text.h"

namespace feedbench {

using namespace std::string_view_literals;

ImageFormat sniff_image(Bytes bytes) {
  const std::string_view head = as_text(bytes);
  if (head.starts_with("\xFF\xD8\xFF")) return ImageFormat::jpeg;
  if (head.starts_with("\x89PNG\r\n\x1A\n")) return ImageFormat::png;
  for (const std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (head.starts_with(magic)) return ImageFormat::tiff;
  }
  if (head.size() < 12) return ImageFormat::unknown;
  if (head.starts_with("RIFF") && head.substr(8, 4) == "WEBP") return ImageFormat::webp;
  // Its brand is the first, or one of those that it is compatible with.
  for (std::size_t at = 8; head.substr(4, 4) == "ftyp" && at < std::min<std::size_t>(bytes[3], 32);
       at += 4) {
    const std::string_view brand = head.substr(std::min(at, head.size()), 4);
    if (brand == "avif" || brand == "avis") return ImageFormat::avif;
  }
  if (head.starts_with("BM") && head.size() >= 26 && head.substr(15, 3) == "\0\0\0"sv) {
    return ImageFormat::bmp;
  }
  const bool pnm =
      head[0] == 'P' && head[1] >= '1' && head[1] <= '6' && trim(head.substr(2, 1)).empty();
  return pnm ? ImageFormat::pnm : ImageFormat::unknown;
}

std::string_view name_of(ImageFormat format) {
  constexpr std::array kNames = {"unknown", "jpeg", "png",   "bmp",  "webp",
                                 "tiff",    "pnm",  "video", "avif", "array"};
  return kNames.at(static_cast<std::size_t>(format));
}

std::string extension_of(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  if (dot == std::string_view::npos || path[dot] == '/') return {};
  return lower_case(path.substr(dot + 1));
}

bool has_image_extension(std::string_view path) {
  // Formats that cannot be decoded are here too, so that they are reported and not passed over.
  constexpr std::array kExtensions = {"jpg"sv, "jpeg"sv, "png"sv, "jpe"sv,  "jfif"sv, "mpo"sv,
                                      "bmp"sv, "webp"sv, "tif"sv, "tiff"sv, "ppm"sv,  "pgm"sv,
                                      "pbm"sv, "pnm"sv,  "gif"sv, "heic"sv, "avif"sv, "jxl"sv};
  // Only the end is looked at, since a table's whole row may be tried at each of its commas.
  const std::string_view end = path.substr(path.size() - std::min(path.size(), sizeof ".jpeg"));
  return std::find(kExtensions.begin(), kExtensions.end(), extension_of(end)) != kExtensions.end();
}

}  // namespace feedbench
