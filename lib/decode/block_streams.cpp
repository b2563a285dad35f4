#include "decode/block_streams.h"

#include <algorithm>
#include <utility>

namespace feedbench::baseline {
namespace {

// Past a stream's last block: for a round, for the few MCUs that end an interval, and for clearing.
constexpr std::size_t kSpareBlocks = 192;
constexpr std::size_t kMostStepBits = 16 + 15;
constexpr std::size_t kClearedAtOnce = 8 * 64;

}  // namespace

struct StreamSteps {
  using Entry = PairTable::Entry;

  // Below a stream's next bits is a 1, which shows how many have been taken.
  [[gnu::always_inline]] static void refill(const StreamStepper& stepper, std::uint64_t& bits,
                                            Cursor& cursor) {
    cursor.position += static_cast<unsigned>(__builtin_ctzll(bits));
    bits = peek(stepper.data_, cursor.position) | 1;
  }

  [[gnu::always_inline]] static void apply(const Entry& entry, std::uint64_t& bits, std::size_t& at,
                                           std::int16_t* mcu) {
    const std::size_t last = at + entry.last_place;
    const unsigned length = entry.length;
    const auto value = static_cast<std::int16_t>((bits >> (-length & 63)) + entry.bias);
    const std::size_t next = (last | entry.rest_of_block) + 1;
    mcu[at + entry.first_place] = entry.first_value;
    mcu[last] = value;
    bits <<= length;
    at = next;
  }

  // Returns the refilled bits. An invalid code ends its block.
  [[gnu::noinline]] static std::uint64_t take_one_symbol(const StreamStepper& stepper,
                                                         std::uint64_t bits, std::size_t at,
                                                         BlockStream& stream) {
    const PairTable& table = *stepper.table_of_block_[at / 64];
    refill(stepper, bits, stream);
    Entry entry = table.one_symbol(bits, at % 64 == 0);
    if (at % 64 + entry.last_place >= 64) {
      stream.fault_end = stream.position + 1;
      entry = {16, 0, 0, 63, 0, 0};
    }
    apply(entry, bits, at, stream.mcu);
    stream.at = at;
    refill(stepper, bits, stream);
    return bits;
  }

  // `bits` and `at` are the stream's, in registers.
  [[gnu::always_inline]] static void step(const StreamStepper& stepper, std::uint64_t& bits,
                                          std::size_t& at, BlockStream& stream) {
    const Entry& entry = stepper.entries_at_[at][bits >> (64 - PairTable::kBits)];
    if (((at + entry.last_place) ^ at) < 64) [[likely]]
      return apply(entry, bits, at, stream.mcu);
    // A long code, or a pair whose second belongs to the next block.
    bits = take_one_symbol(stepper, bits, at, stream);
    at = stream.at;
  }

  [[gnu::always_inline]] static void step_once(const StreamStepper& stepper, BlockStream& stream) {
    std::uint64_t bits = 1;
    refill(stepper, bits, stream);
    step(stepper, bits, stream.at, stream);
    refill(stepper, bits, stream);
  }

  static void clear_ahead(BlockStream& stream) {
    const std::int16_t* end = stream.mcu + stream.at + 64 * (StreamStepper::kStepsPerRound + 1);
    for (; stream.zeroed < end; stream.zeroed += kClearedAtOnce)
      std::fill_n(stream.zeroed, kClearedAtOnce, 0);
  }

  static void end_round(const StreamStepper& stepper, BlockStream& stream) {
    const auto at =
        static_cast<std::uint32_t>(stream.at) % static_cast<std::uint32_t>(stepper.mcu_size_);
    const Cursor place{stream.position, stream.mcu + (stream.at - at), at};
    stream.trail.emplace_back() = static_cast<Cursor&>(stream) = place;
  }

  template <std::size_t... kIndex>
  [[gnu::always_inline]] static void run_round(const StreamStepper& stepper,
                                               BlockStream* const* streams,
                                               std::index_sequence<kIndex...> /*unused*/) {
    const std::array all = {streams[kIndex]...};
    std::array at = {all[kIndex]->at...};
    std::array bits = {(peek(stepper.data_, all[kIndex]->position) | 1)...};
    static_assert(3 * PairTable::kMostLength <= 57);
    for (std::size_t left = StreamStepper::kStepsPerRound; left > 0; left -= 3) {
      (step(stepper, bits[kIndex], at[kIndex], *all[kIndex]), ...);
      (step(stepper, bits[kIndex], at[kIndex], *all[kIndex]), ...);
      (step(stepper, bits[kIndex], at[kIndex], *all[kIndex]), ...);
      (refill(stepper, bits[kIndex], *all[kIndex]), ...);
    }
    ((all[kIndex]->at = at[kIndex]), ...);
  }

  template <std::size_t... kIndex>
  [[gnu::always_inline]] static void interleave(const StreamStepper& stepper,
                                                BlockStream* const* streams,
                                                std::index_sequence<kIndex...> indexes) {
    constexpr std::size_t kSteps = StreamStepper::kStepsPerRound;
    do {
      (clear_ahead(*streams[kIndex]), ...);
      if (((streams[kIndex]->position + kSteps * kMostStepBits < streams[kIndex]->stop) && ...)) {
        run_round(stepper, streams, indexes);
      } else {
        for (std::size_t i = 0;
             i < kSteps && ((streams[kIndex]->position < streams[kIndex]->stop) && ...); ++i)
          (step_once(stepper, *streams[kIndex]), ...);
      }
      (end_round(stepper, *streams[kIndex]), ...);
    } while ((streams[kIndex]->is_running() && ...));
  }

  [[gnu::always_inline]] static void run(const StreamStepper& stepper,
                                         std::span<BlockStream* const> streams) {
    static_assert(StreamStepper::kMostStreams == 3);
    switch (streams.size()) {
      case 1:
        return interleave(stepper, streams.data(), std::make_index_sequence<1>());
      case 2:
        return interleave(stepper, streams.data(), std::make_index_sequence<2>());
      default:
        return interleave(stepper, streams.data(), std::make_index_sequence<3>());
    }
  }

#ifdef __x86_64__
  [[gnu::target("bmi,bmi2")]] static void run_with_bmi2(const StreamStepper& stepper,
                                                        std::span<BlockStream* const> streams) {
    run(stepper, streams);
  }
#endif
};

void BlockStream::start(std::uint64_t first_bit, std::uint64_t stop_bit) {
  memory.resize((kMostBlocks + kSpareBlocks) * 64 * sizeof(std::int16_t));
  static_cast<Cursor&>(*this) = {first_bit, first_mcu(), 0};
  stop = stop_bit;
  fault_end = 0;
  trail.clear();
  zeroed = mcu;
  full = mcu + 64 * kMostBlocks;
}

bool StreamStepper::assign(const Frame& frame) {
  if (!frame.assign(tables_)) return false;
  data_ = frame.data.data();
  std::vector<std::size_t> owners;
  for (const Frame::Component& component : frame.components)
    owners.insert(owners.end(), component.blocks_across * component.blocks_down,
                  component.table_owner);
  if (owners == owners_) return true;
  owners_ = owners;
  mcu_size_ = 64 * owners.size();
  for (std::size_t block = 0; block < table_of_block_.size(); ++block) {
    const PairTable& table = tables_[owners[block % owners.size()]];
    table_of_block_[block] = &table;
    entries_at_[64 * block] = table.at_start.data();
    std::fill_n(&entries_at_[64 * block + 1], 63, table.inside.data());
  }
  return true;
}

void StreamStepper::run(std::span<BlockStream* const> streams) const {
#ifdef __x86_64__
  if (__builtin_cpu_supports("bmi2")) return StreamSteps::run_with_bmi2(*this, streams);
#endif
  StreamSteps::run(*this, streams);
}

void StreamStepper::finish_mcu(BlockStream& stream) const {
  StreamSteps::clear_ahead(stream);
  while (stream.at < mcu_size_) StreamSteps::step_once(*this, stream);
  StreamSteps::end_round(*this, stream);
}

}  // namespace feedbench::baseline
