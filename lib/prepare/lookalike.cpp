#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "feedbench/core/clock.h"
#include "feedbench/decode/jpeg_encoder.h"
#include "feedbench/decode/raster_encoder.h"
#include "feedbench/prepare/painter.h"
#include "feedbench/prepare/synthetic.h"

namespace feedbench {
namespace {

// The rest is padding, which can only be added.
constexpr double kAimedShare = 0.97;
constexpr double kLeastShare = 0.9;
// The grain is found on a tile, and the image repeats a strip.
constexpr int kTileSide = 160;
constexpr int kStripRows = 512;
constexpr float kLeastDetail = 0.002F;
constexpr float kMostDetail = 8;
constexpr int kHalvings = 9;

class Lookalike {
 public:
  Lookalike(const SampleKind& kind, std::uint64_t seed)
      : kind_(kind), codec_(codec_like(kind)), seed_(seed) {}

  std::string make() const {
    if (codec_ == "pnm") return encode(kind_.width, kind_.height, 1);
    const int width = std::min(kind_.width, kTileSide);
    const int height = std::min(kind_.height, kTileSide);
    const double header = codec_ == "jpeg" ? 600 : 60;
    const double aim = kAimedShare * kind_.bytes;
    double tile_bytes = (aim - header) * ratio(width * height, kind_.pixels());
    for (int attempts = 2;; --attempts) {
      std::string image =
          encode(kind_.width, kind_.height, detail_for(width, height, header + tile_bytes));
      const auto bytes = static_cast<double>(image.size());
      if (attempts == 1 || (bytes <= kind_.bytes && bytes >= kLeastShare * kind_.bytes))
        return image;
      tile_bytes *= ratio(aim - header, bytes - header);
    }
  }

 private:
  float detail_for(int width, int height, double bytes) const {
    float low = kLeastDetail;
    float high = kMostDetail;
    for (int i = 0; i < kHalvings; ++i) {
      const float middle = std::sqrt(low * high);
      (static_cast<double>(encode(width, height, middle).size()) > bytes ? high : low) = middle;
    }
    return low;
  }

  // What photos of so many bits per pixel are usually saved with.
  int quality() const {
    const double bits = ratio(8 * kind_.bytes, kind_.pixels());
    return bits < 0.6 ? 70 : bits < 1.5 ? 85 : bits < 3 ? 92 : bits < 8 ? 96 : 100;
  }

  std::string encode(int width, int height, float detail) const {
    Random random(seed_);
    std::vector<std::uint8_t> pixels =
        paint_photo(width, std::min(height, kStripRows),
                    {.detail = detail, .contrast = std::min(10 * detail, 1.0F)}, random);
    const std::size_t strip = pixels.size();
    pixels.resize(std::size_t{3} * width * height);
    for (std::size_t at = strip; at < pixels.size(); at += strip)
      std::copy_n(pixels.data(), std::min(strip, pixels.size() - at), &pixels[at]);
    if (codec_ == "webp") return encode_webp(pixels, width, height, quality(), kind_.lossless);
    if (codec_ == "jpeg")
      return encode_jpeg(pixels, width, height,
                         {quality(), kind_.chroma_step_x, kind_.chroma_step_y, kind_.progressive, 0,
                          kind_.channels == 1});
    const int channels = codec_ == "png" ? kind_.channels : kind_.channels < 3 ? 1 : 3;
    std::string stored;
    for (std::size_t at = 0; at < pixels.size(); at += 3) {
      stored += as_text(Bytes(pixels).subspan(at, channels < 3 ? 1 : 3));
      if (channels % 2 == 0) stored += '\xFF';
    }
    if (codec_ == "png") return encode_png(as_bytes(stored), width, height, channels);
    return fmt::format("P{} {} {} 255\n", channels == 1 ? 5 : 6, width, height) + stored;
  }

  const SampleKind& kind_;
  std::string codec_;
  std::uint64_t seed_;
};

}  // namespace

std::string codec_like(const SampleKind& kind) {
  if (kind.codec == "jpeg" || kind.codec == "png" || kind.codec == "webp") return kind.codec;
  return kind.bytes >= (kind.channels < 3 ? 1 : 3) * kind.pixels() ? "pnm" : "png";
}

std::string make_image_like(const SampleKind& kind, std::uint64_t seed) {
  return Lookalike(kind, seed).make();
}

}  // namespace feedbench
