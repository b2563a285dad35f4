#include "feedbench/decode/decoder.h"

#include "decode/jpeg_decoder.h"
#include "decode/opencv.h"
#include "decode/resampler.h"
#include "feedbench/decode/image_header.h"

namespace feedbench {
namespace {

class NoDecoder final : public Decoder {
 public:
  Decoded decode(const Record& /*record*/, std::uint64_t /*seed*/,
                 std::span<std::uint8_t> /*slot*/) override {
    return {};
  }
  bool writes_pixels() const override { return false; }
};

class ImageDecoder final : public Decoder {
 public:
  ImageDecoder(const Transform& transform, const Limits& limits, bool opencv_only)
      : resampler_(transform), limits_(limits), opencv_only_(opencv_only) {
    transform.validate();
  }

  Decoded decode(const Record& record, std::uint64_t seed, std::span<std::uint8_t> slot) override {
    const Transform& transform = resampler_.transform();
    if (slot.size() < transform.image_bytes())
      throw std::invalid_argument("the slot is smaller than the transform's image");
    const bool is_pixels = record.pixel_width > 0;
    const ImageHeader header =
        is_pixels ? ImageHeader{ImageFormat::unknown, record.pixel_width, record.pixel_height}
                  : inspect_image(record.image, limits_);
    const bool is_jpeg = header.format == ImageFormat::jpeg;
    Decoded decoded;
    decoded.format = header.format;
    decoded.width = header.width;
    decoded.height = header.height;
    Placement place = place_image(header.width, header.height, header.orientation, transform, seed);

    std::optional<Planes> planes;
    if (is_pixels) {
      planes = rgb_planes(record.image.data(), header.width, header.height);
    } else if (is_jpeg && !opencv_only_) {
      planes = jpeg_.decode(record.image, place);
      decoded.warning = jpeg_.warning();
    } else {
      if (is_jpeg && !jpeg_is_complete(record.image)) throw Error(JpegErrors::kCutShort);
      opencv_.decode(record.image, transform.upright && !is_jpeg);
      place = place_image(opencv_.width(), opencv_.height(), header.orientation, transform, seed);
    }

    const Instant decoded_at = Clock::now();
    if (!planes && opencv_only_) opencv_.resize(place);
    resampler_.write(planes ? *planes : opencv_.planes(), place, slot.data());
    decoded.resize_time = Clock::now() - decoded_at;
    return decoded;
  }

 private:
  Resampler resampler_;
  Limits limits_;
  bool opencv_only_;
  JpegDecoder jpeg_;
  OpenCvImage opencv_;
};

}  // namespace

DecoderFactory decoder_named(const std::string& name) {
  const auto kind = parse_named<DecoderKind>("decoder", name);
  if (kind == DecoderKind::none)
    return [](const Transform&, const Limits&) { return std::make_unique<NoDecoder>(); };
  if (kind == DecoderKind::opencv && opencv_version().empty())
    throw UsageError("this build leaves out OpenCV: use the turbo decoder");
  return [opencv_only = kind == DecoderKind::opencv](const Transform& transform,
                                                     const Limits& limits) {
    return std::make_unique<ImageDecoder>(transform, limits, opencv_only);
  };
}

}  // namespace feedbench
