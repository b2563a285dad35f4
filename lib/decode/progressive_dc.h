#pragma once

#include <optional>

#include "decode/frame.h"

namespace feedbench::baseline {

/// Decodes a progressive JPEG at 1/8 scale, as DcDecoder does a baseline one. Only its DC scans
/// are read, so damage in the others goes unseen.
class ProgressiveDcDecoder {
 public:
  /// `info` has read the header of `image`, and no more. The planes last until the next call. False
  /// for anything unusual or damaged.
  bool decode(Bytes image, const jpeg_decompress_struct& info, Planes& planes);

 private:
  struct Channel {
    std::vector<std::int16_t> values;  // One for each block, row by row.
    std::size_t stride = 0;
    int lowest_bit = -1;  // That the scans have brought so far.
    const Code* code = nullptr;
    std::uint32_t prediction = 0;
    Buffer pixels;
  };

  // Where a block of each MCU goes.
  struct Slot {
    Channel* channel;
    std::size_t offset;
    std::size_t across;
    std::size_t down;
  };

  bool read_tables(Bytes body);
  bool read_scan(const jpeg_decompress_struct& info, Bytes header, Bytes rest);
  bool read_blocks(std::size_t across, std::size_t down, bool refines, int lowest_bit);

  Frame frame_;
  std::array<std::optional<Code>, NUM_HUFF_TBLS> codes_;
  std::array<Channel, 3> channels_;
  std::vector<Slot> slots_;
};

}  // namespace feedbench::baseline
