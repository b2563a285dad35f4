#include "feedbench/prepare/recode.h"

#include "feedbench/core/parallel.h"
#include "feedbench/decode/image_header.h"
#include "feedbench/decode/jpeg_encoder.h"
#include "feedbench/host/machine.h"

namespace feedbench {
namespace {

// A tenth of the memory is for waiting attachments, if they are a camera's files.
constexpr double kMemoryPerPrefetchedImage = 100e6;

Transform without_random_crop(Transform transform) {
  if (transform.fit == Fit::random_crop) transform.fit = Fit::stretch;
  return transform;
}

class JpegRecoder final : public Decoder {
 public:
  JpegRecoder(const Transform& transform, const Limits& limits, int shorter_side)
      : decoder_(without_random_crop(transform), limits, shorter_side),
        limits_(limits),
        keeps_shape_(shorter_side > 0) {}

  Decoded decode(const Record& record, std::uint64_t seed,
                 std::span<std::uint8_t> /*slot*/) override {
    Decoded decoded = decoder_.decode(record, seed);
    const bool is_as_wanted = keeps_shape_ && decoded.format == ImageFormat::jpeg &&
                              decoded.warning.empty() && decoded.width == decoder_.width() &&
                              decoded.height == decoder_.height() &&
                              inspect_image(record.image, limits_).orientation == 1;
    decoded.attachment = is_as_wanted
                             ? std::string(as_text(record.image))
                             : encode_jpeg(decoder_.pixels(), decoder_.width(), decoder_.height());
    return decoded;
  }

  bool writes_pixels() const override { return false; }

 private:
  RgbDecoder decoder_;
  Limits limits_;
  bool keeps_shape_;
};

// Attaches the sample's own bytes, or its planes.
class Attacher final : public Decoder {
 public:
  Attacher(Transform transform, const Limits& limits, Recoding recoding)
      : as_pixels_(recoding == Recoding::pixels) {
    transform.type = DataType::uint8;
    transform.layout = Layout::nchw;
    pixels_.resize(transform.image_bytes());
    const DecoderKind kind = recoding == Recoding::keep ? DecoderKind::none : DecoderKind::turbo;
    decoder_ = decoder_named(name_of(kind))(without_random_crop(transform), limits);
  }

  Decoded decode(const Record& record, std::uint64_t seed,
                 std::span<std::uint8_t> /*slot*/) override {
    Decoded decoded = decoder_->decode(record, seed, {pixels_.data(), pixels_.size()});
    decoded.attachment = as_text(as_pixels_ ? pixels_.bytes() : record.image);
    return decoded;
  }

  bool writes_pixels() const override { return false; }

 private:
  bool as_pixels_;
  Buffer pixels_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace

int shorter_side_of_copies(const Transform& transform) {
  if (transform.fit != Fit::crop && transform.fit != Fit::random_crop) return 0;
  return std::min(shorter_side_for_crop(std::max(transform.width, transform.height)),
                  Transform::kLargestSide);
}

LoaderOptions recoding_options(LoaderOptions options, Recoding recoding) {
  return recoding_options(std::move(options), recoding, 0);
}

LoaderOptions recoding_options(LoaderOptions options, Recoding recoding, int shorter_side) {
  options.make_decoder = [=](const Transform& transform,
                             const Limits& limits) -> std::unique_ptr<Decoder> {
    if (recoding == Recoding::resize)
      return std::make_unique<JpegRecoder>(transform, limits, shorter_side);
    return std::make_unique<Attacher>(transform, limits, recoding);
  };
  // Single images spread best over the threads, and keep few attachments in memory.
  options.batch_size = 1;
  const auto threads =
      static_cast<std::size_t>(options.threads > 0 ? options.threads : default_threads());
  options.prefetch =
      std::clamp(static_cast<std::size_t>(usable_memory_bytes() / kMemoryPerPrefetchedImage),
                 threads, 8 * threads);
  options.drop_last = false;
  options.shuffle_buffer = 0;
  options.trace = false;
  return options;
}

}  // namespace feedbench
