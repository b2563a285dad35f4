#include "readers/formats/video/ffmpeg/frame.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace feedbench::video {
namespace {

// Without a word, BT.601: as FFmpeg's own conversion, and so PyAV and torchcodec.
std::pair<float, float> weights_of(AVColorSpace space) {
  switch (space) {
    case AVCOL_SPC_BT709:
      return {0.2126F, 0.0722F};
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
      return {0.2627F, 0.0593F};
    case AVCOL_SPC_SMPTE240M:
      return {0.212F, 0.087F};
    default:
      return {Picture().red_weight, Picture().blue_weight};
  }
}

void narrow_row(const std::uint16_t* values, std::size_t width, int bits, std::uint8_t* out) {
  if (bits <= 8) {
    for (std::size_t x = 0; x < width; ++x)
      out[x] = static_cast<std::uint8_t>(values[x] * 255 / ((1 << bits) - 1));
    return;
  }
  const int half = 1 << (bits - 9);
  for (std::size_t x = 0; x < width; ++x)
    out[x] = static_cast<std::uint8_t>(std::min((values[x] + half) >> (bits - 8), 255));
}

void narrow_plane(const AVFrame& frame, const AVPixFmtDescriptor& format, int component, int width,
                  int height, std::uint8_t* out) {
  const AVComponentDescriptor& place = format.comp[component];
  const bool is_plain = place.depth > 8 && place.step == 2 && place.offset == 0 &&
                        place.shift == 0 && (format.flags & AV_PIX_FMT_FLAG_BE) == 0;
  std::array<const std::uint8_t*, 4> planes{};
  std::copy_n(frame.data, planes.size(), planes.begin());
  std::vector<std::uint16_t> row(static_cast<std::size_t>(width));
  for (int y = 0; y < height; ++y, out += width) {
    const std::uint16_t* values = row.data();
    if (is_plain) {
      values = reinterpret_cast<const std::uint16_t*>(
          frame.data[place.plane] + std::ptrdiff_t{y} * frame.linesize[place.plane]);
    } else {
      ffmpeg().av_read_image_line2(row.data(), planes.data(), frame.linesize, &format, 0, y,
                                   component, width, 0, sizeof(std::uint16_t));
    }
    narrow_row(values, row.size(), place.depth, out);
  }
}

}  // namespace

Picture FfmpegFrame::picture(Buffer& scratch) const {
  constexpr std::uint64_t kUnsupported =
      AV_PIX_FMT_FLAG_PAL | AV_PIX_FMT_FLAG_BAYER | AV_PIX_FMT_FLAG_FLOAT | AV_PIX_FMT_FLAG_HWACCEL;
  const AVFrame& frame = *frame_;
  const AVPixFmtDescriptor* format =
      ffmpeg().av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
  if (format == nullptr || (format->flags & kUnsupported) != 0 || format->comp[0].depth > 16) {
    throw Damage(std::string("its pixel format is not supported: ") +
                 (format != nullptr ? format->name : "none"));
  }
  Picture picture{.colour = format->nb_components < 3                    ? Colour::grey
                            : (format->flags & AV_PIX_FMT_FLAG_RGB) != 0 ? Colour::rgb
                                                                         : Colour::ycbcr,
                  .width = frame.width,
                  .height = frame.height,
                  .chroma_shift_x = format->log2_chroma_w,
                  .chroma_shift_y = format->log2_chroma_h,
                  .is_full_range = frame.color_range == AVCOL_RANGE_JPEG};
  std::tie(picture.red_weight, picture.blue_weight) = weights_of(frame.colorspace);
  const std::size_t pixels = static_cast<std::size_t>(frame.width) * frame.height;
  for (int c = 0; c < (picture.colour == Colour::grey ? 1 : 3); ++c) {
    const AVComponentDescriptor& place = format->comp[c];
    if (place.depth == 8 && place.step == 1 && frame.linesize[place.plane] > 0) {
      picture.planes[c] = frame.data[place.plane];
      picture.strides[c] = static_cast<std::size_t>(frame.linesize[place.plane]);
      continue;
    }
    const int width = picture.width_of(c);
    const int height = picture.height_of(c);
    scratch.resize(3 * pixels);
    narrow_plane(frame, *format, c, width, height, scratch.data() + c * pixels);
    picture.planes[c] = scratch.data() + c * pixels;
    picture.strides[c] = static_cast<std::size_t>(width);
  }
  return picture;
}

}  // namespace feedbench::video
