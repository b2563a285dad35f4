#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "feedbench/core/clock.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/limits.h"
#include "feedbench/core/names.h"
#include "feedbench/core/record.h"
#include "feedbench/decode/transform.h"

namespace feedbench {

/// What a decoder learned about one image.
struct Decoded {
  ImageFormat format = ImageFormat::unknown;
  int width = 0;  ///< As stored, before turning and resizing.
  int height = 0;
  std::string warning;     ///< The image was decoded, but something is off.
  Duration resize_time{};  ///< The part of the call that went to resizing and normalising.
  std::string attachment;  ///< Any bytes that should reach the consumer with this sample.
  ImageFrame frame;        ///< Where it was placed, so that boxes can follow.
  int output_width = 0;    ///< What it became. 0: the Transform's.
  int output_height = 0;
  /// If set, these are the sample's fields from now on, in place of the record's.
  std::shared_ptr<const Extras> extras;
  int orientation = 1;      ///< EXIF's, whether or not it was applied.
  std::vector<Warp> warps;  ///< What followed the placing, in order, so that a mask can follow.
  /// Of a sample that is an array and no image. It has no values if those are in its slot.
  HeldArray array;
};

/// Turns encoded images into tensors. The loader makes one per decode thread, so it needs no locks.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// Fills `slot`, the image's part of the batch, as the Transform says. All randomness must come
  /// from `seed`. Throws Error, with the reason alone, for an image that cannot be decoded; any
  /// other exception ends the epoch.
  virtual Decoded decode(const Record& record, std::uint64_t seed,
                         std::span<std::uint8_t> slot) = 0;

  /// False if `decode` leaves `slot` alone. Batches then have no tensor.
  virtual bool writes_pixels() const { return true; }
  /// False if it does not look at Record::picture. A video's frames are then not decoded.
  virtual bool needs_pictures() const { return true; }
};

using DecoderFactory = std::function<std::unique_ptr<Decoder>(const Transform&, const Limits&)>;

enum class DecoderKind : std::uint8_t {
  turbo,   ///< Ours: JPEG at the smallest scale that covers the output, and no OpenCV.
  opencv,  ///< A full decode and cv::resize.
  none,    ///< Nothing, which leaves only I/O.
  plain,   ///< The same work as `opencv`, in every build: libjpeg or libpng, and an area resize.
};
template <>
struct NamesOf<DecoderKind> {
  static constexpr std::array kNames = {"turbo", "opencv", "none", "plain"};
};

/// Throws UsageError unless `name` is that of a DecoderKind which this build has.
DecoderFactory decoder_named(const std::string& name);

/// False for "none" alone: any other name, yours too, stands for a decoder.
inline bool decodes_images(std::string_view name) {
  return find_named<DecoderKind>(name) != DecoderKind::none;
}

/// For samples that are arrays and no images. It copies one of the `usual` shape into its slot, and
/// any other into Decoded::array.
std::unique_ptr<Decoder> make_array_copier(std::optional<ArrayShape> usual);

/// Decodes one image at a time into interleaved RGB bytes of its own, as `turbo` does. One thread
/// uses it at a time.
class RgbDecoder {
 public:
  /// With a `shorter_side`, each image keeps its shape and shrinks until that is its shorter side;
  /// it is never enlarged. With 0 the transform's size and fit hold. Throws UsageError.
  RgbDecoder(Transform transform, const Limits& limits, int shorter_side);
  ~RgbDecoder();

  /// Throws Error, as Decoder::decode does.
  Decoded decode(const Record& record, std::uint64_t seed);

  /// Of the latest image, until the next.
  Bytes pixels() const;
  int width() const;
  int height() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The SIMD instruction set that the kernels use on this CPU, such as "AVX2".
std::string simd_target();

/// OpenCV's version; empty in a build without it.
std::string opencv_version();
/// Empty if the `opencv` decoder can run. The first call loads OpenCV.
std::string why_no_opencv();
std::string libjpeg_turbo_version();

}  // namespace feedbench
