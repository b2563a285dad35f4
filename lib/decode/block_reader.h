#pragma once

#include "decode/block_streams.h"

namespace feedbench::baseline {

/// Gives the coefficients of a frame's MCUs in order, decoding a few hundred at a time.
///
/// With short restart intervals, each stream takes one. Otherwise all but the first start blindly:
/// Huffman codes soon fall into step, and a stream's results count from where the one before it
/// arrives in the same state.
class BlockReader {
 public:
  static constexpr std::size_t kMostTaken = 16;

  /// It reads little past the first `wanted_mcus`. False if the frame's codes are unusable.
  bool start(const Frame& frame, std::size_t wanted_mcus);

  /// The next MCUs, laid out as a Cursor's, until the next call. Empty if the scan has a flaw.
  std::span<std::int16_t* const> take(std::size_t count);

 private:
  void keep_untaken();
  bool read_intervals();
  bool read_blindly();
  void run(std::size_t count, bool are_blind);
  void append(std::int16_t* first, const std::int16_t* end);
  bool finish(BlockStream& stream, std::int16_t* first);
  std::size_t interval_end() const;

  const Frame* frame_ = nullptr;
  StreamStepper stepper_;
  std::array<BlockStream, StreamStepper::kMostStreams> streams_;

  std::size_t wanted_mcus_ = 0;
  std::size_t interval_mcus_ = 0;
  std::size_t interval_ = 0;
  std::size_t read_mcus_ = 0;
  std::uint64_t position_ = 0;
  std::array<std::int16_t, 3> predictions_{};

  std::vector<std::int16_t*> ready_;
  std::size_t taken_ = 0;
  std::vector<std::int16_t> kept_;
};

}  // namespace feedbench::baseline
