#pragma once

#include <vector>

#include "decode/huffman.h"
#include "decode/planes.h"
#include "feedbench/core/arithmetic.h"

namespace feedbench::baseline {

/// Zeros after a frame's data: more than one MCU of any content can consume.
inline constexpr std::size_t kPaddingBytes = 3072;

/// A baseline JPEG with one interleaved scan, ready for entropy decoding.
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

  /// `info` has read the header from memory, and no more. False for any other kind of JPEG, and for
  /// one whose restart and end markers are not exactly where they belong.
  bool load(const jpeg_decompress_struct& info);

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

 private:
  bool unstuff(Bytes scan);
};

/// An interval's last block must end in its last byte.
inline bool ends_at(std::uint64_t position, std::uint64_t end) {
  return position <= end && position + 8 > end;
}

}  // namespace feedbench::baseline
