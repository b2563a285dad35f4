#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>

#include "decode/dc_decoder.h"
#include "decode/progressive_dc.h"
#include "decode/scaled_decoder.h"

namespace feedbench::test {

/// Compares our JPEG decoders with libjpeg-turbo, for the tests and the fuzzer.
class JpegOracle {
 public:
  explicit JpegOracle(Bytes image) {
    info_.err = errors_.manager();
    try {
      errors_.guard([&] {
        jpeg_create_decompress(&info_);
        jpeg_mem_src(&info_, image.data(), image.size());
        jpeg_read_header(&info_, TRUE);
      });
      loaded_ = frame_.load(info_);
      has_progressive_planes_ = progressive_.decode(image, info_, progressive_planes_);
      if (loaded_ || has_progressive_planes_)
        errors_.guard([&] { coefficients_ = jpeg_read_coefficients(&info_); });
    } catch (const Error&) {
      coefficients_ = nullptr;
    }
  }
  JpegOracle(const JpegOracle&) = delete;
  ~JpegOracle() { jpeg_destroy_decompress(&info_); }

  /// The largest difference from libjpeg's DC values; 999 if libjpeg refuses the file; unset if we
  /// do.
  std::optional<int> dc_error(int streams) {
    const auto decoder = std::make_unique<baseline::DcDecoder>(streams);
    Planes planes;
    if (!loaded_ || !decoder->decode(frame_, planes)) return std::nullopt;
    return largest_error(planes, dc_difference);
  }

  /// The same of a progressive file. Also unset where libjpeg finds a flaw, which may lie in an AC
  /// scan.
  std::optional<int> progressive_dc_error() {
    if (!has_progressive_planes_ || !is_flawless()) return std::nullopt;
    return largest_error(progressive_planes_, dc_difference);
  }

  /// The same against the textbook IDCT of libjpeg's coefficients, averaged down to our planes'
  /// size.
  std::optional<int> scaled_error(unsigned divisor) {
    const auto decoder = std::make_unique<baseline::ScaledDecoder>();
    Planes planes;
    if (!loaded_ || !decoder->decode(frame_, divisor, {0, 1e6}, {0, 1e6}, planes))
      return std::nullopt;
    return largest_error(planes, [this](const JCOEF* block, const UINT16* quantisers,
                                        const Plane& plane, std::size_t x, std::size_t y) {
      const baseline::Frame::Component& component = frame_.components[component_];
      const auto across = static_cast<std::size_t>(
                              std::lround(plane.scale_x * static_cast<double>(frame_.mcu_width))) /
                          component.blocks_across;
      const auto down = static_cast<std::size_t>(
                            std::lround(plane.scale_y * static_cast<double>(frame_.mcu_height))) /
                        component.blocks_down;
      // One pixel of each block, and another in each, keeps this quick.
      const std::size_t column = (x + 3 * y) % across;
      const std::size_t row = (y + x / 2) % down;
      double level = 128;
      double magnitude = 0;
      for (std::size_t i = 0; i < 64; ++i) {
        if (block[i] == 0) continue;
        level += block[i] * static_cast<double>(quantisers[i]) * basis(i % 8, column, across) *
                 basis(i / 8, row, down);
        magnitude += std::abs(block[i] * static_cast<double>(quantisers[i]));
      }
      const int ours = plane.pixels[(y * down + row) * plane.stride + x * across + column];
      return magnitude > 1e6
                 ? 0
                 : std::abs(ours - static_cast<int>(std::lround(
                                       std::clamp(level, 0.0, 255.0))));  // Past float's precision.
    });
  }

 private:
  static int dc_difference(const JCOEF* block, const UINT16* quantisers, const Plane& plane,
                           std::size_t x, std::size_t y) {
    return std::abs(plane.pixels[y * plane.stride + x] -
                    std::clamp(((block[0] * quantisers[0] + 4) >> 3) + 128, 0, 255));
  }

  bool is_flawless() const { return coefficients_ != nullptr && errors_.warning().empty(); }

  static double basis(std::size_t frequency, std::size_t pixel, std::size_t pixels) {
    const std::size_t merged = 8 / pixels;
    double sum = 0;
    for (std::size_t i = pixel * merged; i < (pixel + 1) * merged; ++i)
      sum += std::cos(static_cast<double>((2 * i + 1) * frequency) * M_PI / 16);
    return sum / static_cast<double>(merged) * (frequency == 0 ? std::sqrt(0.125) : 0.5);
  }

  template <class BlockError>
  int largest_error(const Planes& planes, BlockError error_of) {
    if (!is_flawless()) return 999;
    int largest = 0;
    for (component_ = 0; component_ < static_cast<std::size_t>(info_.num_components);
         ++component_) {
      const jpeg_component_info& component = info_.comp_info[component_];
      for (JDIMENSION y = 0; y < component.height_in_blocks; ++y) {
        JBLOCKARRAY row = info_.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&info_),
                                                        coefficients_[component_], y, 1, FALSE);
        for (JDIMENSION x = 0; x < component.width_in_blocks; ++x) {
          largest = std::max(largest, error_of(row[0][x], component.quant_table->quantval,
                                               planes.plane[component_], x, y));
        }
      }
    }
    return largest;
  }

  JpegErrors errors_;
  jpeg_decompress_struct info_{};
  baseline::Frame frame_;
  bool loaded_ = false;
  baseline::ProgressiveDcDecoder progressive_;
  Planes progressive_planes_;
  bool has_progressive_planes_ = false;
  jvirt_barray_ptr* coefficients_ = nullptr;
  std::size_t component_ = 0;
};

}  // namespace feedbench::test
