#pragma once

#include <span>

#include "decode/frame.h"
#include "decode/idct.h"

namespace feedbench::baseline {

/// From each MCU, the kAcross blocks that start at coefficient `first`.
template <std::size_t kAcross>
BlockGroup blocks_of(const std::int16_t* const* mcus, std::size_t first) {
  BlockGroup group;
  for (std::size_t i = 0; i < kGroupBlocks; ++i)
    group[i] = mcus[i / kAcross] + first + 64 * (i % kAcross);
  return group;
}

/// Calls `each(group, component, x, y)` for the blocks of up to kGroupBlocks neighbouring MCUs. The
/// place counts in that component's blocks. A short group is filled up with repeats.
template <class Each>
void for_each_group(const Frame& frame, std::span<std::int16_t* const> mcus, const Each& each) {
  BlockGroup padded;
  std::fill(std::copy(mcus.begin(), mcus.end(), padded.begin()), padded.end(), mcus[0]);
  std::size_t first_block = 0;
  for (std::size_t c = 0; c < frame.components.size(); ++c) {
    const std::size_t across = frame.components[c].blocks_across;
    const auto group_of = across == 1 ? blocks_of<1> : across == 2 ? blocks_of<2> : blocks_of<4>;
    for (std::size_t y = 0; y < frame.components[c].blocks_down; ++y, first_block += across) {
      for (std::size_t mcu = 0; mcu < mcus.size(); mcu += kGroupBlocks / across)
        each(group_of(&padded[mcu], 64 * first_block), c, mcu * across, y);
    }
  }
}

}  // namespace feedbench::baseline
