#include "feedbench/decode/decoder.h"

#include <cmath>

#include "decode/area_resize.h"
#include "decode/jpeg_decoder.h"
#include "decode/memory_share.h"
#include "decode/opencv/image.h"
#include "decode/raster/formats.h"
#include "decode/step_writer.h"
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
  bool needs_pictures() const override { return false; }
};

// `transform` at the size that an upright image of `width` x `height` shrinks to.
Transform shrunk_to_shorter_side(Transform transform, int shorter_side, int width, int height) {
  const double scale = std::min({1.0, ratio(shorter_side, std::min(width, height)),
                                 ratio(Transform::kLargestSide, std::max(width, height))});
  transform.width = std::max(1, static_cast<int>(std::lround(scale * width)));
  transform.height = std::max(1, static_cast<int>(std::lround(scale * height)));
  transform.fit = Fit::stretch;
  return transform;
}

void decode_raster(Bytes image, const ImageHeader& header, const Extent& rows, Raster& raster) {
  switch (header.format) {
    case ImageFormat::png:
      if (!decode_plain_png(image, header, raster)) decode_png_with_libpng(image, header, raster);
      return;
    case ImageFormat::webp:
      return decode_webp(image, header, rows, raster);
    case ImageFormat::tiff:
      return decode_tiff(image, header, raster);
    case ImageFormat::bmp:
      return decode_bmp(image, header, raster);
    case ImageFormat::avif:
      return decode_avif(image, header, raster);
    default:
      return decode_pnm(image, header, raster);
  }
}

}  // namespace

// It borrows the values, unless their channels have to be parted.
Planes planes_of(const PixelLayout& layout, Bytes values, Raster& raster) {
  if (layout.channels == 1)
    return {Colour::grey,
            {Plane{values.data(), values.size() / layout.height, layout.width, layout.height}}};
  if (layout.is_planar) return rgb_planes(values.data(), layout.width, layout.height);
  raster.start(layout.width, layout.height, Colour::rgb);
  raster.put(values, layout.channels, 0, 0);  // Its rows follow each other without a gap.
  return raster.planes();
}

class ImageDecoder final : public Decoder {
 public:
  ImageDecoder(const Transform& transform, const Limits& limits, DecoderKind kind,
               int shorter_side = 0)
      : resampler_(std::make_unique<Resampler>(transform)),
        limits_(limits),
        kind_(kind),
        shorter_side_(shorter_side) {
    transform.validate();
    if (kind != DecoderKind::turbo && transform.interpolation() != Interpolation::bilinear)
      throw UsageError(std::string("the ") + name_of(kind) + " decoder resizes only bilinearly");
    if (StepWriter::is_needed_for(transform)) step_writer_.emplace(transform);
  }

  /// With a shorter side, its size is the latest image's.
  const Transform& transform() const { return resampler_->transform(); }

  Decoded decode(const Record& record, std::uint64_t seed, std::span<std::uint8_t> slot) override {
    if (slot.size() < transform().image_bytes())
      throw std::invalid_argument("the slot is smaller than the transform's image");
    return decode_into(record, seed, [&] { return slot.data(); });
  }

  /// Calls `get_slot` once the output's size is known.
  template <class GetSlot>
  Decoded decode_into(const Record& record, std::uint64_t seed, const GetSlot& get_slot) {
    const ImageHeader header = header_of(record);
    const MemoryShare memory(header, record.is_encoded() && (kind_ != DecoderKind::turbo ||
                                                             header.format != ImageFormat::jpeg));
    if (!memory.is_scarce()) return decode_with(codecs_, record, header, seed, get_slot);
    Codecs short_lived(transform().bits);
    return decode_with(short_lived, record, header, seed, get_slot);
  }

 private:
  // They keep their buffers from image to image.
  struct Codecs {
    explicit Codecs(int bits) : raster(bits) {}

    JpegDecoder jpeg;
    Raster raster;
    OpenCvImage opencv;
    AreaResize area;
  };

  ImageHeader header_of(const Record& record) const {
    if (const Picture* picture = record.picture) {
      return {.format = ImageFormat::video,
              .width = picture->width,
              .height = picture->height,
              .orientation = picture->orientation};
    }
    if (const auto* planes = record.planes())
      return {ImageFormat::unknown, planes->width, planes->height};
    if (const Record::Array* array = record.array()) {
      if (!array->is_image)
        throw Error("it is an array of " + array->shape->text() + ", and no image");
      const PixelLayout layout = pixel_layout_of(*array->shape).value_or(PixelLayout());
      return {ImageFormat::array, layout.width, layout.height};
    }
    return inspect_image(record.image, limits_);
  }

  template <class GetSlot>
  Decoded decode_with(Codecs& codecs, const Record& record, const ImageHeader& header,
                      std::uint64_t seed, const GetSlot& get_slot) {
    const bool is_jpeg = header.format == ImageFormat::jpeg;
    Decoded decoded{header.format, header.width, header.height};
    Placement place = place_at_size(header.width, header.height, header.orientation, seed);

    std::optional<Planes> planes;
    if (record.picture != nullptr) {
      planes = planes_of(*record.picture);
      if (record.picture->is_repeat)
        decoded.warning = "frames without a picture of their own repeat the one before";
    } else if (record.planes() != nullptr) {
      planes = rgb_planes(record.image.data(), header.width, header.height);
    } else if (const Record::Array* array = record.array()) {
      planes = planes_of(pixel_layout_of(*array->shape).value_or(PixelLayout()), record.image,
                         codecs.raster);
    } else if (kind_ == DecoderKind::plain && is_jpeg) {
      planes = codecs.jpeg.decode_plainly(record.image, codecs.raster);
      decoded.warning = codecs.jpeg.warning();
    } else if (kind_ == DecoderKind::plain && header.format == ImageFormat::png) {
      decode_png_with_libpng(record.image, header, codecs.raster);
      planes = codecs.raster.planes();
      decoded.warning = codecs.raster.warning();
    } else if (is_jpeg && kind_ == DecoderKind::turbo) {
      if (transform().verifies && (header.progressive || place.y.end() < header.height))
        decoded.warning = codecs.jpeg.verify(record.image);
      planes = codecs.jpeg.decode(record.image, place);
      if (decoded.warning.empty()) decoded.warning = codecs.jpeg.warning();
    } else if (kind_ != DecoderKind::opencv ||
               header.format == ImageFormat::avif) {  // Few builds of OpenCV read it.
      const Extent rows =
          transform().verifies ? Extent{0, static_cast<double>(header.height)} : place.y;
      decode_raster(record.image, header, rows, codecs.raster);
      planes = codecs.raster.planes();
      decoded.warning = codecs.raster.warning();
    } else {
      if (is_jpeg && !jpeg_is_complete(record.image)) throw Error(JpegErrors::kCutShort);
      decoded.warning = codecs.opencv.decode(record.image, header, transform().bits);
      place =
          place_at_size(codecs.opencv.width(), codecs.opencv.height(), header.orientation, seed);
    }

    decoded.frame = place.frame;
    decoded.orientation = header.orientation;
    decoded.output_width = transform().width;
    decoded.output_height = transform().height;
    const Instant decoded_at = Clock::now();
    if (planes && kind_ == DecoderKind::plain) planes = codecs.area.shrink(*planes, place);
    if (!planes) codecs.opencv.resize(place);
    if (!planes) planes = codecs.opencv.planes();
    if (step_writer_) {
      decoded.warps = step_writer_->write(*planes, place, seed, get_slot());
    } else {
      resampler_->write(*planes, place, get_slot());
    }
    decoded.resize_time = Clock::now() - decoded_at;
    return decoded;
  }

  Placement place_at_size(int width, int height, int orientation, std::uint64_t seed) {
    if (shorter_side_ > 0) {
      Transform sized = shrunk_to_shorter_side(transform(), shorter_side_, width, height);
      if (sized.upright && orientation >= 5) std::swap(sized.width, sized.height);
      if (sized.width != transform().width || sized.height != transform().height ||
          sized.fit != transform().fit)
        resampler_ = std::make_unique<Resampler>(sized);
    }
    return place_image(width, height, orientation, transform(), seed);
  }

  std::unique_ptr<Resampler> resampler_;
  std::optional<StepWriter> step_writer_;
  Limits limits_;
  DecoderKind kind_;
  int shorter_side_;
  Codecs codecs_{transform().bits};
};

struct RgbDecoder::State {
  State(const Transform& transform, const Limits& limits, int shorter_side)
      : decoder(transform, limits, DecoderKind::turbo, shorter_side) {}

  ImageDecoder decoder;
  Buffer pixels;
};

RgbDecoder::RgbDecoder(Transform transform, const Limits& limits, int shorter_side) {
  if (shorter_side < 0 || shorter_side > Transform::kLargestSide)
    throw UsageError("the shorter side must be from 1 to 16384");
  if (shorter_side > 0 && !transform.steps.empty())
    throw UsageError("steps need one size for all images, and so no shorter side");
  transform.type = DataType::uint8;
  transform.layout = Layout::nhwc;
  state_ = std::make_unique<State>(transform, limits, shorter_side);
}

RgbDecoder::~RgbDecoder() = default;

Decoded RgbDecoder::decode(const Record& record, std::uint64_t seed) {
  return state_->decoder.decode_into(record, seed, [this] {
    state_->pixels.resize(state_->decoder.transform().image_bytes());
    return state_->pixels.data();
  });
}

Bytes RgbDecoder::pixels() const { return state_->pixels.bytes(); }
int RgbDecoder::width() const { return state_->decoder.transform().width; }
int RgbDecoder::height() const { return state_->decoder.transform().height; }

DecoderFactory decoder_named(const std::string& name) {
  const auto kind = parse_named<DecoderKind>("decoder", name);
  if (kind == DecoderKind::none)
    return [](const Transform&, const Limits&) { return std::make_unique<NoDecoder>(); };
  if (kind == DecoderKind::opencv && !why_no_opencv().empty()) throw UsageError(why_no_opencv());
  return [kind](const Transform& transform, const Limits& limits) {
    return std::make_unique<ImageDecoder>(transform, limits, kind);
  };
}

}  // namespace feedbench
