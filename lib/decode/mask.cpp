#include "feedbench/decode/mask.h"

#include <cmath>
#include <set>

#include "decode/byte_order.h"
#include "decode/memory_share.h"
#include "decode/raster/libpng.h"
#include "decode/raster/png_plain.h"
#include "feedbench/core/npy.h"

namespace feedbench {
namespace {

// Digits and drawings have more values than this, at their soft edges.
constexpr std::size_t kMostValuesOfMask = 48;
constexpr double kLeastShareInAreas = 0.75;

// Tells a mask from a picture, most pictures by their first rows.
class ValueCount {
 public:
  explicit ValueCount(std::size_t pixel_bytes) : pixel_bytes_(pixel_bytes) {}

  // False once there are too many.
  bool add(Bytes row) {
    std::string_view before;
    for (std::size_t at = 0; at < row.size(); at += pixel_bytes_) {
      const std::string_view pixel = as_text(row.subspan(at, pixel_bytes_));
      ++pixels_;
      if (std::exchange(before, pixel) == pixel) continue;
      changes_ += at > 0 ? 1 : 0;
      if (values_.emplace(pixel); values_.size() > kMostValuesOfMask) return false;
    }
    return true;
  }

  // One plain colour is a picture, unless it is the black of a mask without objects.
  bool is_of_a_mask() const {
    const bool is_plain_colour = values_.size() == 1 && pixel_bytes_ >= 3 &&
                                 !values_.begin()->starts_with(std::string(3, '\0'));
    return !is_plain_colour &&
           static_cast<double>(changes_) <= (1 - kLeastShareInAreas) * static_cast<double>(pixels_);
  }

 private:
  std::size_t pixel_bytes_;
  std::set<std::string> values_;
  std::uint64_t pixels_ = 0;
  std::uint64_t changes_ = 0;
};

// Whether what the decoder gives of a file that is no PNG are its stored values.
bool gives_stored_values(Bytes image, ImageFormat format, bool is_grey) {
  constexpr std::uint16_t kBitsTag = 258;
  constexpr std::uint16_t kPhotometricTag = 262;
  constexpr std::uint32_t kPalette = 3;
  constexpr std::size_t kBitsInBmp = 28;
  if (format == ImageFormat::tiff)
    return find_tiff_tag(image, kBitsTag) <= 8 && find_tiff_tag(image, kPhotometricTag) != kPalette;
  return format != ImageFormat::bmp || is_grey || load_number(image, kBitsInBmp, 2, false) > 8;
}

}  // namespace

Mask::Mask(Bytes file, const Limits& limits) {
  if (starts_as_npy(file)) {
    read_array(file);
  } else {
    read(file, limits, false);
  }
}

std::optional<Mask> Mask::if_it_looks_like_one(Bytes image, const Limits& limits) {
  try {
    if (Mask mask; !may_be_lossy(sniff_image(image)) && mask.read(image, limits, true)) return mask;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever decodes it will say why.
  }
  return std::nullopt;
}

Bytes Mask::row(std::size_t y) const {
  return Bytes(pixels_).subspan(y * width_ * pixel_bytes_, width_ * pixel_bytes_);
}

bool Mask::read(Bytes image, const Limits& limits, bool only_few_values) {
  const ImageHeader header = inspect_image(image, limits);
  width_ = header.width, height_ = header.height, orientation_ = header.orientation;
  if (header.format != ImageFormat::png) {
    read_other(image, limits);
  } else {
    memory_share_ = std::make_shared<MemoryShare>(header, true);
    // libpng is slower, but can stop at the first rows of a picture.
    if ((only_few_values || !read_plain_png(image, header)) && !read_png(image, only_few_values))
      return false;
  }
  ValueCount values(pixel_bytes_);
  for (int y = 0; only_few_values && y < height_; ++y) {
    if (!values.add(row(y))) return false;
  }
  return !only_few_values || values.is_of_a_mask();
}

bool Mask::read_plain_png(Bytes image, const ImageHeader& header) {
  std::array<Buffer, 2> scratch;
  const auto take = [&](const PlainPng& png, Bytes line, int y) {
    if (y == 0) {
      colour_type_ = png.colour_type;
      bits_ = static_cast<int>(8 * png.sample_bytes);
      pixel_bytes_ = png.bands * png.sample_bytes;
      for (const auto& colour : std::span(png.palette).first(png.has_palette ? png.colours : 0))
        palette_.insert(palette_.end(), colour.begin(), colour.end());
      pixels_.reserve(line.size() * height_);
    }
    pixels_.insert(pixels_.end(), line.begin(), line.end());
  };
  if (feedbench::read_plain_png(image, header, scratch, take)) return true;
  palette_.clear();
  pixels_.clear();
  return false;
}

bool Mask::read_png(Bytes image, bool only_few_values) {
  Libpng library(image);
  png_struct* const png = library.png;
  int passes = 1;
  png_colorp colours = nullptr;
  int colour_count = 0;
  library.guard([&] {
    png_set_user_limits(png, width_, height_);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png, library.info);
    bits_ = png_get_bit_depth(png, library.info);
    colour_type_ = png_get_color_type(png, library.info);
    if (colour_type_ == PNG_COLOR_TYPE_PALETTE)
      png_get_PLTE(png, library.info, &colours, &colour_count);
    png_set_packing(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, library.info);
  });
  for (const png_color colour : std::span(colours, colour_count))
    palette_.insert(palette_.end(), {colour.red, colour.green, colour.blue});
  pixel_bytes_ = std::size_t{png_get_channels(png, library.info)} * (bits_ == 16 ? 2 : 1);
  const std::size_t row_bytes = width_ * pixel_bytes_;
  if (png_get_rowbytes(png, library.info) != row_bytes) throw Error(kDamagedImage);
  pixels_.reserve(row_bytes * height_);
  ValueCount values(pixel_bytes_);
  for (int pass = 0; pass < passes; ++pass) {
    for (int y = 0; y < height_; ++y) {
      pixels_.resize(std::max(pixels_.size(), (y + 1) * row_bytes));
      library.guard([&] { png_read_row(png, &pixels_[y * row_bytes], nullptr); });
      if (only_few_values && passes == 1 && !values.add(row(y))) return false;
    }
  }
  return true;
}

void Mask::read_other(Bytes image, const Limits& limits) {
  if (std::max(width_, height_) > Transform::kLargestSide)
    throw Error("it is too large for a mask");
  RgbDecoder decoder({.width = width_, .height = height_, .upright = false}, limits, 0);
  Record record;
  record.copy_image(image);
  const ImageFormat format = decoder.decode(record, 0).format;
  const Bytes rgb = decoder.pixels();
  bool is_grey = true;
  for (std::size_t at = 0; is_grey && at < rgb.size(); at += 3)
    is_grey = rgb[at] == rgb[at + 1] && rgb[at] == rgb[at + 2];
  is_exact_ = gives_stored_values(image, format, is_grey);
  colour_type_ = is_grey ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB;
  pixel_bytes_ = is_grey ? 1 : 3;
  for (std::size_t at = 0; at < rgb.size(); at += is_grey ? 3 : 1) pixels_.push_back(rgb[at]);
}

void Mask::read_array(Bytes file) {
  const HeldArray array = parse_npy(file);
  const std::optional<PixelLayout> layout = pixel_layout_of(*array.shape);
  if (!layout || layout->channels != 1)
    throw Error("it is an array of " + array.shape->text() + ", and not one id for each pixel");
  width_ = layout->width, height_ = layout->height;
  if (array.shape->type == ElementType())
    return pixels_.assign(array.values.begin(), array.values.end());
  const auto ids = whole_numbers_in(array.shape->type, array.values);
  if (!ids) throw Error("its values are not all whole numbers");
  const auto [least, most] = std::ranges::minmax(*ids);
  if (least < INT32_MIN || most > INT32_MAX) throw Error("its ids take more than 32 bits");
  bits_ = least < 0 || most > UINT16_MAX ? 32 : most > UINT8_MAX ? 16 : 8;
  pixel_bytes_ = bits_ / 8;
  pixels_.reserve(ids->size() * pixel_bytes_);
  for (const std::int64_t id : *ids) {
    for (int shift = bits_ - 8; shift >= 0; shift -= 8)
      pixels_.push_back(static_cast<std::uint8_t>(id >> shift));
  }
}

bool Mask::has_colours() const {
  if (colour_type_ != PNG_COLOR_TYPE_RGB && colour_type_ != PNG_COLOR_TYPE_RGBA) return false;
  const std::size_t band = bits_ / 8;
  for (std::size_t at = 0; at < pixels_.size(); at += pixel_bytes_) {
    if (pixels_[at] != pixels_[at + band] || pixels_[at] != pixels_[at + 2 * band]) return true;
  }
  return false;
}

}  // namespace feedbench
