#include "feedbench/decode/mask.h"

#include <cmath>
#include <set>

#include "decode/byte_order.h"
#include "decode/memory_share.h"
#include "decode/raster/libpng.h"
#include "feedbench/decode/decoder.h"
#include "feedbench/decode/image_header.h"

namespace feedbench {
namespace {

// Digits and drawings have more values than this, at their soft edges.
constexpr std::size_t kMostValuesOfMask = 48;
constexpr double kLeastShareInAreas = 0.75;
constexpr std::uint8_t kPaddingId = 255;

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

bool is_stored_without_loss(ImageFormat format) {
  return format != ImageFormat::jpeg && format != ImageFormat::webp &&
         format != ImageFormat::unknown;
}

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

class PngWriter {
 public:
  PngWriter() {
    png_set_write_fn(
        png, &bytes,
        [](png_structp writing, png_bytep data, std::size_t size) {
          static_cast<std::string*>(png_get_io_ptr(writing))->append(data, data + size);
        },
        [](png_structp) {});
  }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;
  ~PngWriter() { png_destroy_write_struct(&png, &info); }

  // A failure jumps out of `calls`, so they must hold nothing with a destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (info == nullptr) throw std::bad_alloc();
    if (setjmp(png_jmpbuf(png)) != 0) throw Error("its mask cannot be written");
    calls();
  }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  std::string bytes;
};

}  // namespace

Mask::Mask(Bytes image, const Limits& limits) { read(image, limits, false); }

std::optional<Mask> Mask::if_it_looks_like_one(Bytes image, const Limits& limits) {
  try {
    if (Mask mask; is_stored_without_loss(sniff_image(image)) && mask.read(image, limits, true))
      return mask;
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
    if (!read_png(image, only_few_values)) return false;
  }
  ValueCount values(pixel_bytes_);
  for (int y = 0; only_few_values && y < height_; ++y) {
    if (!values.add(row(y))) return false;
  }
  return !only_few_values || values.is_of_a_mask();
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

std::string Mask::moved_to(const ImageFrame& frame, int width, int height, int orientation) const {
  std::vector<std::uint8_t> padding(pixel_bytes_, kPaddingId);
  for (std::size_t high = 0; bits_ == 16 && high < padding.size(); high += 2) padding[high] = 0;
  std::vector<std::uint8_t> moved;
  bool is_padded = false;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const Point at =
          to_stored(frame.from_output({(x + 0.5) / width, (y + 0.5) / height}), orientation);
      // A centre that falls on a border belongs to the later pixel.
      const double column = std::floor(at.x * width_ + 1e-9);
      const double line = std::floor(at.y * height_ + 1e-9);
      const bool is_inside = column >= 0 && column < width_ && line >= 0 && line < height_;
      const Bytes pixel =
          is_inside ? row(static_cast<std::size_t>(line))
                          .subspan(static_cast<std::size_t>(column) * pixel_bytes_, pixel_bytes_)
                    : Bytes(padding);
      moved.insert(moved.end(), pixel.begin(), pixel.end());
      is_padded = is_padded || !is_inside;
    }
  }
  const int bits = is_padded ? std::max(bits_, 8) : bits_;
  std::vector<png_color> colours;
  for (std::size_t at = 0; at < palette_.size(); at += 3)
    colours.push_back({palette_[at], palette_[at + 1], palette_[at + 2]});
  if (!colours.empty()) colours.resize(std::size_t{1} << bits);

  PngWriter writer;
  writer.guard([&] {
    png_set_IHDR(writer.png, writer.info, width, height, bits, colour_type_, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (!colours.empty())
      png_set_PLTE(writer.png, writer.info, colours.data(), static_cast<int>(colours.size()));
    png_write_info(writer.png, writer.info);
    png_set_packing(writer.png);
    for (int y = 0; y < height; ++y) png_write_row(writer.png, &moved[y * pixel_bytes_ * width]);
    png_write_end(writer.png, nullptr);
  });
  return std::move(writer.bytes);
}

}  // namespace feedbench
