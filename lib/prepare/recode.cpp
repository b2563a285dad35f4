#include "feedbench/prepare/recode.h"

#include <cstring>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/parallel.h"
#include "feedbench/decode/image_header.h"
#include "feedbench/decode/jpeg_encoder.h"
#include "feedbench/decode/raster_encoder.h"
#include "feedbench/host/machine.h"

namespace feedbench {
namespace {

// A tenth of the memory is for waiting attachments, if they are a camera's files.
constexpr double kMemoryPerPrefetchedImage = 100e6;

Transform without_chance(Transform transform) {
  if (transform.fit == Fit::random_crop) transform.fit = Fit::stretch;
  transform.steps.clear();
  return transform;
}

// BT.601 in limited range, as sixteen-bit fractions. An odd last column or row is left out.
std::string as_ycbcr420(Bytes rgb, std::size_t stride, std::size_t width, std::size_t height) {
  const auto level = [](int sum, int bits) {
    return static_cast<char>((sum + (1 << (bits - 1))) >> bits);
  };
  std::string planes(width * height * 3 / 2, '\0');
  char* cb = &planes[width * height];
  char* cr = cb + width * height / 4;
  for (std::size_t top = 0; top < height; top += 2) {
    for (std::size_t left = 0; left < width; left += 2) {
      std::array<int, 3> sum{};
      for (std::size_t corner = 0; corner < 4; ++corner) {
        const std::size_t x = left + corner % 2;
        const std::size_t y = top + corner / 2;
        const std::uint8_t* pixel = &rgb[y * stride + 3 * x];
        planes[y * width + x] =
            level(16829 * pixel[0] + 33039 * pixel[1] + 6416 * pixel[2] + (16 << 16), 16);
        for (std::size_t c = 0; c < 3; ++c) sum[c] += pixel[c];
      }
      *cb++ = level(-9714 * sum[0] - 19070 * sum[1] + 28784 * sum[2] + (128 << 18), 18);
      *cr++ = level(28784 * sum[0] - 24103 * sum[1] - 4681 * sum[2] + (128 << 18), 18);
    }
  }
  return planes;
}

class RgbAttacher final : public Decoder {
 public:
  RgbAttacher(const Transform& transform, const Limits& limits, Recoding recoding, int shorter_side)
      : decoder_(recoding == Recoding::rgb ? transform : without_chance(transform), limits,
                 shorter_side),
        limits_(limits),
        recoding_(recoding),
        keeps_shape_(shorter_side > 0) {}

  Decoded decode(const Record& record, std::uint64_t seed,
                 std::span<std::uint8_t> /*slot*/) override {
    Decoded decoded = decoder_.decode(record, seed);
    const int width = decoder_.width();
    const int height = decoder_.height();
    if (recoding_ == Recoding::rgb) {
      decoded.attachment = as_text(decoder_.pixels());
    } else if (recoding_ == Recoding::ycbcr) {
      decoded.width = width / 2 * 2, decoded.height = height / 2 * 2;
      if (decoded.width == 0 || decoded.height == 0)
        throw Error("a video needs 2 x 2 pixels or more");
      decoded.attachment =
          as_ycbcr420(decoder_.pixels(), std::size_t{3} * width, decoded.width, decoded.height);
    } else if (keeps_shape_ && decoded.format == ImageFormat::jpeg && decoded.warning.empty() &&
               decoded.width == width && decoded.height == height &&
               inspect_image(record.image, limits_).orientation == 1) {
      decoded.attachment = as_text(record.image);
    } else {
      decoded.attachment = encode_jpeg(decoder_.pixels(), width, height);
    }
    return decoded;
  }

  bool writes_pixels() const override { return false; }

 private:
  RgbDecoder decoder_;
  Limits limits_;
  Recoding recoding_;
  bool keeps_shape_;
};

// Pixels that were stored without a format, in one that loses nothing and that every library reads.
std::string as_bmp(const Record& record) {
  constexpr std::uint32_t kHeaderBytes = 54;
  const auto width = static_cast<std::uint32_t>(record.planes()->width);
  const auto height = static_cast<std::uint32_t>(record.planes()->height);
  const std::size_t row_bytes = divide_up(std::size_t{3} * width, 4) * 4;
  const std::size_t plane = std::size_t{width} * height;
  std::string bmp = "BM";
  bmp.resize(kHeaderBytes + row_bytes * height);
  // The file's size, nothing, where the pixels start, the header's size, and 1 plane of 24 bits.
  const std::array<std::uint32_t, 7> header = {
      static_cast<std::uint32_t>(bmp.size()), 0, kHeaderBytes, 40, width, height, 1 | 24 << 16};
  std::memcpy(&bmp[2], header.data(), sizeof header);
  for (std::size_t y = 0; y < height; ++y) {
    char* row = &bmp[kHeaderBytes + (height - 1 - y) * row_bytes];
    for (std::size_t i = 0; i < std::size_t{3} * width; ++i)
      row[i] = static_cast<char>(record.image[(2 - i % 3) * plane + y * width + i / 3]);
  }
  return bmp;
}

std::string as_png(const Record::Array& array, Bytes values) {
  const PixelLayout layout = pixel_layout_of(*array.shape).value_or(PixelLayout());
  std::vector<std::uint8_t> pixels(values.begin(), values.end());
  const std::size_t plane = values.size() / layout.channels;
  for (std::size_t i = 0; layout.is_planar && i < pixels.size(); ++i)
    pixels[i] = values[i % layout.channels * plane + i / layout.channels];
  return encode_png(pixels, layout.width, layout.height, layout.channels);
}

// Attaches the sample's own bytes, or its planes.
class Attacher final : public Decoder {
 public:
  Attacher(Transform transform, const Limits& limits, Recoding recoding) : recoding_(recoding) {
    transform.type = DataType::uint8;
    transform.layout = Layout::nchw;
    transform.verifies = recoding == Recoding::keep_if_good;
    pixels_.resize(transform.image_bytes());
    const DecoderKind kind = recoding == Recoding::keep ? DecoderKind::none : DecoderKind::turbo;
    decoder_ = decoder_named(name_of(kind))(without_chance(transform), limits);
  }

  Decoded decode(const Record& record, std::uint64_t seed,
                 std::span<std::uint8_t> /*slot*/) override {
    Decoded decoded = decoder_->decode(record, seed, {pixels_.data(), pixels_.size()});
    decoded.attachment = as_text(recoding_ == Recoding::pixels ? pixels_.bytes() : record.image);
    if (record.planes() != nullptr && recoding_ == Recoding::keep_if_good)
      decoded.attachment = as_bmp(record);
    if (const Record::Array* array = record.array();
        array != nullptr && recoding_ == Recoding::keep_if_good) {
      decoded.attachment = as_png(*array, record.image);
    } else if (array != nullptr && recoding_ == Recoding::keep) {
      decoded.array.shape = array->shape;
    }
    if (const auto* planes = record.planes(); planes != nullptr && recoding_ == Recoding::keep)
      decoded.width = planes->width, decoded.height = planes->height;
    return decoded;
  }

  bool writes_pixels() const override { return false; }
  bool needs_pictures() const override { return decoder_->needs_pictures(); }

 private:
  Recoding recoding_;
  Buffer pixels_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace

int shorter_side_of_copies(const Transform& transform) {
  if (transform.fit != Fit::crop && transform.fit != Fit::random_crop &&
      transform.geometry() == nullptr)
    return 0;
  const int side = std::max(transform.width, transform.height);
  return std::clamp(static_cast<int>(side / transform.crop_share),
                    std::min(shorter_side_for_crop(side), Transform::kLargestSide),
                    Transform::kLargestSide);
}

DecoderFactory recoder(Recoding recoding, int shorter_side) {
  return [=](const Transform& transform, const Limits& limits) -> std::unique_ptr<Decoder> {
    if (recoding == Recoding::resize || recoding == Recoding::rgb || recoding == Recoding::ycbcr)
      return std::make_unique<RgbAttacher>(transform, limits, recoding, shorter_side);
    return std::make_unique<Attacher>(transform, limits, recoding);
  };
}

LoaderOptions recoding_options(const Reader& reader, LoaderOptions options, Recoding recoding,
                               int shorter_side) {
  options.make_decoder = recoder(recoding, shorter_side);
  // Single images spread best over the threads, and keep few attachments in memory.
  options.batch_size = 1;
  const auto threads =
      static_cast<std::size_t>(options.threads > 0 ? options.threads : default_threads());
  // An array may be of any size, which the loader knows.
  options.prefetch =
      reader.arrays() != nullptr
          ? 0
          : std::clamp(static_cast<std::size_t>(usable_memory_bytes() / kMemoryPerPrefetchedImage),
                       threads, 8 * threads);
  options.drop_last = false;
  options.shuffle_buffer = 0;
  options.trace = false;
  return options;
}

}  // namespace feedbench
