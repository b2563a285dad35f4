#include "decode/scaled_decoder.h"

#include <algorithm>
#include <cmath>

#include "decode/block_groups.h"

namespace feedbench::baseline {

void ScaledDecoder::lay_out(const Frame& frame, unsigned divisor, Planes& planes) {
  for (std::size_t c = 0; c < frame.components.size(); ++c) {
    const Frame::Component& component = frame.components[c];
    Output& output = outputs_[c];
    // Subsampled chroma is shrunk less, so that it keeps what detail it has.
    output.across = std::min<std::size_t>(frame.mcu_width / component.blocks_across / divisor, 8);
    output.down = std::min<std::size_t>(frame.mcu_height / component.blocks_down / divisor, 8);
    output.stride = divide_up(frame.mcus_across * component.blocks_across, kGroupBlocks) *
                    kGroupBlocks * output.across;
    output.multipliers =
        make_multipliers(component.quantisers->quantval, output.across, output.down);
    output.pixels.resize(0);
    output.pixels.resize(output.stride * frame.mcus_down * component.blocks_down * output.down);
    planes.plane[c] =
        frame.plane(output.pixels.data(), output.stride, component.blocks_across * output.across,
                    component.blocks_down * output.down);
  }
}

void ScaledDecoder::transform_run(const Frame& frame, std::size_t row, std::size_t column,
                                  std::span<std::int16_t* const> mcus) {
  for_each_group(
      frame, mcus, [&](const BlockGroup& group, std::size_t c, std::size_t x, std::size_t y) {
        const Frame::Component& component = frame.components[c];
        Output& output = outputs_[c];
        std::uint8_t* const out = output.pixels.data() +
                                  (row * component.blocks_down + y) * output.down * output.stride +
                                  (column * component.blocks_across + x) * output.across;
        inverse_dct(group, output.multipliers, output.across, output.down, out, output.stride);
      });
}

bool ScaledDecoder::decode(const Frame& frame, unsigned divisor, const Extent& x, const Extent& y,
                           Planes& planes) {
  static_assert(kGroupBlocks <= BlockReader::kMostTaken);
  const auto rows = std::min(frame.mcus_down,
                             static_cast<std::size_t>(std::ceil(ratio(y.end(), frame.mcu_height))));
  if (!reader_.start(frame, rows * frame.mcus_across)) return false;
  lay_out(frame, divisor, planes);
  const auto overlaps = [](const Extent& wanted, std::size_t begin, std::size_t end) {
    return static_cast<double>(begin) < wanted.end() && static_cast<double>(end) > wanted.begin;
  };
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < frame.mcus_across; column += kGroupBlocks) {
      const auto mcus = reader_.take(std::min(kGroupBlocks, frame.mcus_across - column));
      if (mcus.empty()) return false;
      if (overlaps(y, row * frame.mcu_height, (row + 1) * frame.mcu_height) &&
          overlaps(x, column * frame.mcu_width, (column + mcus.size()) * frame.mcu_width))
        transform_run(frame, row, column, mcus);
    }
  }
  return true;
}

}  // namespace feedbench::baseline
