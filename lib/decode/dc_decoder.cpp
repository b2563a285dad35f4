#include "decode/dc_decoder.h"

#include <algorithm>

namespace feedbench::baseline {

bool DcDecoder::decode(const Frame& frame, Planes& planes) {
  std::vector<const Tables*> block_tables;
  for (const Frame::Component& component : frame.components) {
    if (component.quantisers->quantval[0] > 4096) return false;
    block_tables.insert(block_tables.end(), component.blocks_across * component.blocks_down,
                        &tables_[component.table_owner]);
  }
  if (!frame.assign(tables_) || !scan_.locate_blocks(frame, block_tables, streams_)) return false;

  for (std::size_t c = 0, first_block = 0; c < frame.components.size(); ++c) {
    const Frame::Component& component = frame.components[c];
    const std::size_t stride = frame.mcus_across * component.blocks_across;
    pixels_[c].resize(0);
    pixels_[c].resize(stride * frame.mcus_down * component.blocks_down);
    planes.plane[c] =
        frame.plane(pixels_[c].data(), stride, component.blocks_across, component.blocks_down);
    if (!fill_plane(frame, c, first_block, block_tables.size())) return false;
    first_block += component.blocks_across * component.blocks_down;
  }
  return true;
}

bool DcDecoder::fill_plane(const Frame& frame, std::size_t c, std::size_t first_block,
                           std::size_t blocks_per_mcu) {
  const Frame::Component component = frame.components[c];
  const Code& code = tables_[component.table_owner].codes.dc;
  const std::uint8_t* const data = frame.data.data();
  const std::size_t mcus_across = frame.mcus_across;
  const std::size_t stride = mcus_across * component.blocks_across;
  const std::size_t blocks = component.blocks_across * component.blocks_down;
  const std::int64_t quantiser = component.quantisers->quantval[0];
  std::array<std::size_t, D_MAX_BLOCKS_IN_MCU> places{};
  for (std::size_t i = 0; i < blocks; ++i)
    places[i] = i / component.blocks_across * stride + i % component.blocks_across;

  const std::uint32_t* starts = scan_.block_starts() + first_block;
  const std::size_t interval = frame.restart_interval > 0 ? frame.restart_interval : frame.mcus();
  std::size_t until_restart = interval;
  std::int64_t prediction = 0;
  DcLevels levels;
  for (std::size_t row = 0; row < frame.mcus_down; ++row) {
    std::uint8_t* out = pixels_[c].data() + row * component.blocks_down * stride;
    for (std::size_t mcu = 0; mcu < mcus_across;
         ++mcu, starts += blocks_per_mcu, out += component.blocks_across) {
      for (std::size_t i = 0; i < blocks; ++i) {
        const std::uint64_t bits = peek(data, starts[i]);
        const Symbol symbol = code.decode(bits);
        prediction += coefficient(bits << symbol.length, symbol.value);
        out[places[i]] = levels.of(prediction, quantiser);
      }
      if (--until_restart == 0) prediction = 0, until_restart = interval;
    }
  }
  return levels.are_sane();
}

}  // namespace feedbench::baseline
