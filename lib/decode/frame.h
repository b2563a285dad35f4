#pragma once

#include <algorithm>
#include <vector>

#include "decode/huffman.h"
#include "decode/planes.h"
#include "feedbench/core/arithmetic.h"

namespace feedbench::baseline {

/// Zeros after a frame's data: more than one MCU of any content can consume.
inline constexpr std::size_t kPaddingBytes = 3072;

/// A JPEG and one of its scans, ready for entropy decoding.
struct Frame {
  struct Component {
    std::size_t blocks_across = 1;  ///< In one MCU.
    std::size_t blocks_down = 1;
    const JQUANT_TBL* quantisers = nullptr;
    const JHUFF_TBL* dc_table = nullptr;
    const JHUFF_TBL* ac_table = nullptr;
    /// The first component with the same codes. Sharing its tables keeps them in the L1 cache.
    std::size_t table_owner = 0;
  };

  /// `info` has read the header from memory, and no more. False unless it is baseline with one
  /// interleaved scan, whose restart and end markers are exactly where they belong.
  bool load(const jpeg_decompress_struct& info);

  /// The first step of that: the sizes and quantisers, of any grey or three-colour Huffman JPEG.
  bool load_layout(const jpeg_decompress_struct& info);
  /// The second: the scan of `scan_mcus` that `rest` starts with. Returns the marker that ends it;
  /// 0 if none does, or if its restart markers do not fit `restart_interval`.
  int load_scan(Bytes rest, std::size_t scan_mcus);

  /// Brings `tables`, one per component, up to date with the codes. False if those are unusable.
  template <class Tables>
  bool assign(std::array<Tables, 3>& tables) const {
    for (const Component& component : components) {
      Tables& owned = tables[component.table_owner];
      const Codes::Change change = owned.codes.assign(*component.dc_table, *component.ac_table);
      if (change == Codes::Change::unusable) return false;
      if (change == Codes::Change::changed) owned.build();
    }
    return true;
  }

  std::size_t mcus() const { return mcus_across * mcus_down; }

  /// A plane in which each MCU is `across` by `down` pixels.
  Plane plane(const std::uint8_t* pixels, std::size_t stride, std::size_t across,
              std::size_t down) const;

  std::vector<Component> components;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t mcu_width = 0;
  std::size_t mcu_height = 0;
  std::size_t mcus_across = 0;
  std::size_t mcus_down = 0;
  std::size_t restart_interval = 0;  ///< In MCUs; 0 for none.

  Buffer data;                               ///< The scan without stuffing and markers.
  std::vector<std::uint64_t> interval_ends;  ///< In bits.
};

/// The pixels that libjpeg's 1 x 1 IDCT makes of DC coefficients.
class DcLevels {
 public:
  std::uint8_t of(std::int64_t coefficient, std::int64_t quantiser) {
    const std::int64_t level = (coefficient * quantiser + 4) >> 3;
    seen_ |= static_cast<std::uint64_t>(level + 512);
    return static_cast<std::uint8_t>(std::clamp<std::int64_t>(level + 128, 0, 255));
  }

  /// Beyond this libjpeg wraps around, and no real picture goes there.
  bool are_sane() const { return seen_ < 1024; }

 private:
  std::uint64_t seen_ = 0;
};

/// An interval's last block must end in its last byte.
inline bool ends_at(std::uint64_t position, std::uint64_t end) {
  return position <= end && position + 8 > end;
}

}  // namespace feedbench::baseline
