#include "feedbench/prepare/recode.h"

#include "feedbench/core/parallel.h"
#include "feedbench/decode/jpeg_encoder.h"

namespace feedbench {
namespace {

class Recoder final : public Decoder {
 public:
  Recoder(Transform transform, const Limits& limits, Recoding recoding) : recoding_(recoding) {
    transform.type = DataType::uint8;
    transform.layout = recoding == Recoding::pixels ? Layout::nchw : Layout::nhwc;
    if (transform.fit == Fit::random_crop) transform.fit = Fit::stretch;
    transform_ = transform;
    pixels_.resize(transform.image_bytes());
    decoder_ =
        decoder_named(name_of(recoding == Recoding::keep ? DecoderKind::none : DecoderKind::turbo))(
            transform, limits);
  }

  Decoded decode(const Record& record, std::uint64_t seed,
                 std::span<std::uint8_t> /*slot*/) override {
    Decoded decoded = decoder_->decode(record, seed, {pixels_.data(), pixels_.size()});
    if (recoding_ == Recoding::resize) {
      decoded.attachment = encode_jpeg(pixels_.bytes(), transform_.width, transform_.height);
    } else {
      decoded.attachment = as_text(recoding_ == Recoding::pixels ? pixels_.bytes() : record.image);
    }
    return decoded;
  }

  bool writes_pixels() const override { return false; }

 private:
  Recoding recoding_;
  Transform transform_;
  Buffer pixels_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace

LoaderOptions recoding_options(LoaderOptions options, Recoding recoding) {
  options.make_decoder = [recoding](const Transform& transform, const Limits& limits) {
    return std::make_unique<Recoder>(transform, limits, recoding);
  };
  // Single images spread best over the threads, and keep few attachments in memory.
  options.batch_size = 1;
  options.prefetch =
      8 * static_cast<std::size_t>(options.threads > 0 ? options.threads : default_threads());
  options.drop_last = false;
  options.shuffle_buffer = 0;
  options.trace = false;
  return options;
}

}  // namespace feedbench
