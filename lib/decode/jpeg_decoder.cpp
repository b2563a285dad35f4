#include "decode/jpeg_decoder.h"

#include <algorithm>
#include <cmath>

#include "feedbench/decode/decoder.h"
#include "feedbench/decode/image_header.h"

namespace feedbench {
namespace {

// The pixels that a block becomes along each side.
template <class HasBlocks>
int block_size(const HasBlocks& component) {
#if JPEG_LIB_VERSION >= 70
  return component.DCT_v_scaled_size;
#else
  return component.DCT_scaled_size;
#endif
}

// Other scales have no SIMD IDCT, and are slower than the next larger one here.
unsigned scale_divisor(const jpeg_decompress_struct& info, const Placement& place) {
  // With chroma as coarse as 4:1:1, its DC values alone would blur the colours.
  const unsigned most = std::max(info.max_h_samp_factor, info.max_v_samp_factor) > 2 ? 4 : 8;
  unsigned divisor = 1;
  while (divisor < most && 2 * divisor <= place.shrink()) divisor *= 2;
  return divisor;
}

std::optional<Colour> planar_colour(const jpeg_decompress_struct& info) {
  if (info.Ss != 0 && info.progressive_mode == 0)
    return std::nullopt;  // Lossless has no raw output.
  if (info.jpeg_color_space == JCS_YCbCr) return Colour::ycbcr;
  if (info.jpeg_color_space == JCS_GRAYSCALE) return Colour::grey;
  return std::nullopt;
}

}  // namespace

std::string libjpeg_turbo_version() {
  constexpr int kNumber = LIBJPEG_TURBO_VERSION_NUMBER;
  return std::to_string(kNumber / 1000000) + "." + std::to_string(kNumber / 1000 % 1000) + "." +
         std::to_string(kNumber % 1000);
}

void JpegDecoder::read_header(Bytes image) {
  errors_.read_header(info_, image);
  info_.scale_num = 1;
}

std::string JpegDecoder::verify(Bytes image) {
  read_header(image);
  info_.scale_denom = 8;
  read_converted();
  return warning();
}

Planes JpegDecoder::decode(Bytes image, const Placement& place) {
  read_header(image);
  info_.scale_denom = scale_divisor(info_, place);
  const std::optional<Colour> colour = planar_colour(info_);
  if (!colour) return read_converted();
  Planes planes;
  if (!decode_ourselves(image, place, planes)) planes = read_raw(image, place);
  planes.colour = *colour;
  return planes;
}

Planes JpegDecoder::decode_plainly(Bytes image, Raster& raster) {
  read_header(image);
  if (info_.num_components == 4) return read_converted();
  info_.out_color_space = JCS_RGB;
  errors_.guard([&] { jpeg_start_decompress(&info_); });
  raster.start(static_cast<int>(info_.output_width), static_cast<int>(info_.output_height),
               Colour::rgb);
  // Pillow and OpenCV get new memory for each image, and a large one pays for its page faults.
  const std::size_t row_bytes = std::size_t{3} * info_.output_width;
  const std::size_t bytes = row_bytes * info_.output_height;
  const auto pixels = std::make_unique_for_overwrite<std::uint8_t[]>(bytes + Buffer::kSlack);
  while (info_.output_scanline < info_.output_height) {
    JSAMPROW row = &pixels[row_bytes * info_.output_scanline];
    errors_.guard([&] { jpeg_read_scanlines(&info_, &row, 1); });
  }
  errors_.guard([&] { jpeg_finish_decompress(&info_); });
  raster.put({pixels.get(), bytes}, 3, 0, 0);  // Its rows follow each other without a gap.
  return raster.planes();
}

bool JpegDecoder::decode_ourselves(Bytes image, const Placement& place, Planes& planes) {
  const bool needs_only_dc = info_.scale_denom == 8;
  if (info_.progressive_mode != 0)
    return needs_only_dc && progressive_decoder_.decode(image, info_, planes);
  if (!frame_.load(info_)) return false;
  return needs_only_dc
             ? dc_decoder_.decode(frame_, planes)
             : scaled_decoder_.decode(frame_, info_.scale_denom, place.x, place.y, planes);
}

// Without upsampling or colour conversion: both are cheaper after the resize.
Planes JpegDecoder::read_raw(Bytes image, const Placement& place) {
  info_.raw_data_out = TRUE;
  errors_.guard([&] { jpeg_start_decompress(&info_); });
  const auto count = static_cast<std::size_t>(info_.num_components);
  Planes planes;
  std::array<std::size_t, 3> rows_per_band{};
  for (std::size_t c = 0; c < count; ++c) {
    const jpeg_component_info& component = info_.comp_info[c];
    const int size = block_size(component);
    const std::size_t stride =
        (std::size_t{component.width_in_blocks} * static_cast<std::size_t>(size) + 63) / 64 * 64;
    rows_per_band[c] =
        static_cast<std::size_t>(component.v_samp_factor) * static_cast<std::size_t>(size);
    pixels_[c].resize(0);
    pixels_[c].resize(stride * rows_per_band[c] * info_.total_iMCU_rows);
    planes.plane[c] = {pixels_[c].data(),
                       stride,
                       static_cast<int>(component.downsampled_width),
                       static_cast<int>(component.downsampled_height),
                       component.h_samp_factor * size / (8.0 * info_.max_h_samp_factor),
                       component.v_samp_factor * size / (8.0 * info_.max_v_samp_factor)};
  }

  // Bands above the crop skip their IDCT, and those below are not decoded at all.
  const double band_height = 8.0 * info_.max_v_samp_factor;
  const auto first_band = static_cast<JDIMENSION>(std::max(place.y.begin, 0.0) / band_height);
  const auto end_band = std::min(static_cast<JDIMENSION>(std::ceil(place.y.end() / band_height)),
                                 info_.total_iMCU_rows);
  constexpr JDIMENSION kMaxRows = MAX_SAMP_FACTOR * 2 * DCTSIZE;
  std::array<std::array<JSAMPROW, kMaxRows>, 3> rows{};
  std::array<JSAMPARRAY, 3> bands = {rows[0].data(), rows[1].data(), rows[2].data()};
  errors_.guard([&] {
    for (JDIMENSION band = 0; band < end_band; ++band) {
      for (std::size_t c = 0; c < count; ++c) {
        info_.comp_info[c].component_needed = band >= first_band ? TRUE : FALSE;
        for (std::size_t row = 0; row < rows_per_band[c]; ++row) {
          rows[c][row] =
              pixels_[c].data() + (band * rows_per_band[c] + row) * planes.plane[c].stride;
        }
      }
      jpeg_read_raw_data(&info_, bands.data(), kMaxRows);
    }
    if (end_band == info_.total_iMCU_rows) jpeg_finish_decompress(&info_);
  });
  if (end_band < info_.total_iMCU_rows && !jpeg_is_complete(image))
    throw Error(JpegErrors::kCutShort);
  return planes;
}

Planes JpegDecoder::read_converted() {
  const bool has_black = info_.num_components == 4;
  info_.out_color_space = has_black                   ? JCS_CMYK
                          : info_.num_components == 1 ? JCS_GRAYSCALE
                                                      : JCS_RGB;
  errors_.guard([&] { jpeg_start_decompress(&info_); });
  const std::size_t width = info_.output_width;
  const std::size_t plane_size = width * info_.output_height;
  const auto channels = static_cast<std::size_t>(info_.output_components);
  pixels_[0].resize(3 * plane_size);
  pixels_[1].resize(channels * width);
  errors_.guard([&] {
    for (std::uint8_t* out = pixels_[0].data(); info_.output_scanline < info_.output_height;
         out += width) {
      JSAMPROW row = pixels_[1].data();
      jpeg_read_scanlines(&info_, &row, 1);
      for (std::size_t x = 0; x < width; ++x, row += channels) {
        // Like Pillow, take CMYK to be stored inverted, as Photoshop does.
        const int light = has_black ? row[3] : 255;
        for (std::size_t c = 0; c < 3; ++c) {
          out[c * plane_size + x] =
              static_cast<std::uint8_t>((row[channels == 1 ? 0 : c] * light + 127) / 255);
        }
      }
    }
    jpeg_finish_decompress(&info_);
  });
  // libjpeg does not scale lossless images.
  const double scale =
      info_.output_width == info_.image_width && info_.output_height == info_.image_height
          ? 1
          : 1.0 / info_.scale_denom;
  return rgb_planes(pixels_[0].data(), static_cast<int>(width),
                    static_cast<int>(info_.output_height), scale);
}

}  // namespace feedbench
