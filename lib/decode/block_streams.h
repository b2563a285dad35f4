#pragma once

#include <span>
#include <vector>

#include "decode/frame.h"
#include "decode/pair_table.h"

namespace feedbench::baseline {

/// Where a stream is. Its MCUs follow one another, each block with 64 coefficients in zigzag order.
struct Cursor {
  std::uint64_t position = 0;  ///< In bits.
  std::int16_t* mcu = nullptr;
  std::size_t at = 0;  ///< The next coefficient's place in `mcu`.
};

/// One of several readers of a scan that take turns on a thread, with the memory that it fills.
struct BlockStream : Cursor {
  /// It stops once it has filled this many blocks.
  static constexpr std::size_t kMostBlocks = 3072;

  void start(std::uint64_t first_bit, std::uint64_t stop_bit);
  std::int16_t* first_mcu() { return reinterpret_cast<std::int16_t*>(memory.data()); }
  bool is_running() const { return position < stop && mcu < full; }

  std::uint64_t stop = 0;       ///< It stops at the first look-up from this bit on.
  std::uint64_t fault_end = 0;  ///< Past the first bit of its latest invalid code; 0 for none.
  std::vector<Cursor> trail;    ///< Places where it has been, in order.
  Buffer memory;
  std::int16_t* zeroed = nullptr;  ///< The end of the memory that has been cleared.
  const std::int16_t* full = nullptr;
};

/// Decodes the Huffman codes of a frame's blocks.
///
/// A look-up depends on the one before it, and the end of a block cannot be predicted. So a step
/// has no branch for that, and several streams take turns to keep the CPU busy.
class StreamStepper {
 public:
  static constexpr std::size_t kMostStreams = 3;

  StreamStepper() = default;
  StreamStepper(const StreamStepper&) = delete;
  StreamStepper& operator=(const StreamStepper&) = delete;

  /// False if the frame's codes are unusable.
  bool assign(const Frame& frame);

  /// Steps the streams, which are all running, until one is not.
  void run(std::span<BlockStream* const> streams) const;
  /// Steps to the end of the stream's MCU, whatever its stop.
  void finish_mcu(BlockStream& stream) const;

  /// In coefficients.
  std::size_t mcu_size() const { return mcu_size_; }

 private:
  friend struct StreamSteps;

  // A round's steps may each pass a block.
  static constexpr std::size_t kStepsPerRound = 48;
  static constexpr std::size_t kBlocksInReach = D_MAX_BLOCKS_IN_MCU + kStepsPerRound;

  std::array<PairTable, 3> tables_;
  std::vector<std::size_t> owners_;  // Of the tables of an MCU's blocks.
  // For each block that Cursor::at may reach in a round, and for each of its values.
  std::array<const PairTable*, kBlocksInReach> table_of_block_{};
  std::array<const PairTable::Entry*, 64 * kBlocksInReach> entries_at_{};
  std::size_t mcu_size_ = 0;
  const std::uint8_t* data_ = nullptr;
};

}  // namespace feedbench::baseline
