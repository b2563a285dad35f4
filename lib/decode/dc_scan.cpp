#include "decode/dc_scan.h"

#include <algorithm>
#include <utility>

namespace feedbench::baseline {
namespace {

using Stream = Scan::Stream;
using Node = Scan::Node;

// Streams check their stop only this often, and may run that far into the padding.
constexpr int kStepsPerRound = 256;
static_assert(4 * (kStepsPerRound + 4) <= kPaddingBytes);

// A table entry for the one symbol at the top of `bits`. An invalid one ends the block.
[[gnu::noinline]] unsigned one_symbol(std::uint64_t bits, unsigned state, const Node& node,
                                      bool& invalid) {
  const bool is_dc = state == kBlockStart;
  const Symbol symbol = (is_dc ? node.tables->codes.dc : node.tables->codes.ac).decode(bits);
  const unsigned advance = is_dc ? 1 : advance_of(symbol.value);
  invalid = symbol.length == 0 || (is_dc && symbol.value > kMaxDcBits) ||
            ((state + advance) & kOvershoot) != 0;
  return invalid ? kEndOfBlock << 6 | 17 : advance << 6 | (symbol.length + (symbol.value & 15U));
}

// One look-up. The end of a block cannot be predicted, so it is handled without a branch.
[[gnu::always_inline]] inline bool step(const std::uint8_t* data, Stream& stream,
                                        Stream& original) {
  const std::uint64_t bits = peek(data, stream.position);
  unsigned entry = stream.node->table[bits >> (64 - kLookupBits)];
  unsigned state = stream.state + (entry >> 6);
  if ((state & kOvershoot) != 0) [[unlikely]] {
    bool invalid = false;
    entry = one_symbol(bits, stream.state, *stream.node, invalid);
    state = stream.state + (entry >> 6);
    if (invalid) original.fault = stream.block;
  }
  stream.position += entry & 63;
  const std::size_t over = state >= kBlockEnd ? 1 : 0;
  stream.block[1] = static_cast<std::uint32_t>(stream.position);
  stream.block += over;
  stream.node = stream.node->next[over];
  stream.state = kBlockStart + ((state - kBlockStart) & static_cast<unsigned>(over - 1));
  return stream.block != original.last_block;
}

bool is_running(const Stream& stream) {
  return stream.block != stream.last_block && stream.position < stream.stop;
}

// Steps the streams in turn until one of them has to stop.
template <std::size_t... kIndex>
[[gnu::always_inline]] inline void interleave(const std::uint8_t* data, Stream* streams,
                                              std::index_sequence<kIndex...> /*unused*/) {
  std::array<Stream, sizeof...(kIndex)> local = {streams[kIndex]...};
  bool more = true;
  while (more && ((local[kIndex].position < streams[kIndex].stop) && ...)) {
    for (int i = 0; more && i < kStepsPerRound; ++i)
      more = (step(data, local[kIndex], streams[kIndex]) && ...);
  }
  ((streams[kIndex].position = local[kIndex].position, streams[kIndex].state = local[kIndex].state,
    streams[kIndex].node = local[kIndex].node, streams[kIndex].block = local[kIndex].block),
   ...);
}

[[gnu::always_inline]] inline void run_some(const std::uint8_t* data, std::span<Stream> streams) {
  switch (streams.size()) {
    case 1:
      return interleave(data, streams.data(), std::make_index_sequence<1>());
    case 2:
      return interleave(data, streams.data(), std::make_index_sequence<2>());
    case 3:
      return interleave(data, streams.data(), std::make_index_sequence<3>());
    default:
      return interleave(data, streams.data(), std::make_index_sequence<Scan::kMaxStreams>());
  }
}

#ifdef __x86_64__
[[gnu::target("bmi2")]] void run_with_bmi2(const std::uint8_t* data, std::span<Stream> streams) {
  run_some(data, streams);
}
#endif

// Every stream must be running.
void run(const std::uint8_t* data, std::span<Stream> streams) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("bmi2")) return run_with_bmi2(data, streams);
#endif
  run_some(data, streams);
}

}  // namespace

std::uint32_t* Scan::starts(std::size_t stream) {
  return reinterpret_cast<std::uint32_t*>(starts_[stream].data());
}

Stream Scan::stream_at(std::uint64_t position, std::uint32_t* block, std::size_t blocks,
                       std::uint64_t stop) const {
  *block = static_cast<std::uint32_t>(position);
  return {position, kBlockStart, nodes_.data(), block, block + blocks, stop, nullptr};
}

bool Scan::scan_intervals(std::size_t blocks_per_interval, std::size_t count) {
  const std::size_t intervals = frame_->interval_ends.size();
  const auto begin_of = [&](std::size_t interval) {
    return interval == 0 ? 0 : frame_->interval_ends[interval - 1];
  };
  std::size_t next = 0;
  const auto start_next = [&] {
    const std::size_t first_block = next * blocks_per_interval;
    const Stream stream = stream_at(begin_of(next), starts(0) + first_block,
                                    std::min(blocks_per_interval, blocks_ - first_block),
                                    frame_->interval_ends[next] + 1);
    ++next;
    return stream;
  };
  std::vector<Stream> streams;
  while (next < intervals && streams.size() < count) streams.push_back(start_next());
  while (!streams.empty()) {
    run(data(), streams);
    for (std::size_t i = streams.size(); i-- > 0;) {
      Stream& stream = streams[i];
      if (is_running(stream)) continue;
      if (stream.block != stream.last_block || stream.fault != nullptr ||
          !ends_at(stream.position, stream.stop - 1))
        return false;
      // Its last store went to where the next interval's first block starts.
      *stream.block = static_cast<std::uint32_t>(stream.stop - 1);
      if (next < intervals) {
        stream = start_next();
      } else {
        streams.erase(streams.begin() + static_cast<std::ptrdiff_t>(i));
      }
    }
  }
  return true;
}

// Moves `leader`, whose results are true, on until it meets `follower`, and then to where that
// ended.
void Scan::take_over(Stream& leader, const Stream& follower, const std::uint32_t* follower_starts) {
  const std::size_t blocks_per_mcu = nodes_.size() / 2;
  const std::uint32_t* met = follower.fault != nullptr ? follower.fault + 1 : follower_starts;
  std::uint32_t* const last_block = leader.last_block;
  while (leader.block != last_block && leader.position < leader.stop) {
    leader.last_block = leader.block + 1;
    run(data(), {&leader, 1});
    leader.last_block = last_block;
    while (met <= follower.block && *met < *leader.block) ++met;
    if (met > follower.block) return;
    if (*met != *leader.block || leader.state != kBlockStart ||
        static_cast<std::size_t>(met - follower_starts) % blocks_per_mcu !=
            static_cast<std::size_t>(leader.block - starts(0)) % blocks_per_mcu) {
      continue;
    }
    const std::ptrdiff_t blocks = std::min(follower.block - met, last_block - leader.block);
    std::copy_n(met, blocks + 1, leader.block);
    leader.block += blocks;
    leader.position = *leader.block;
    leader.node = &nodes_[static_cast<std::size_t>(leader.block - starts(0)) % blocks_per_mcu * 2];
    return;
  }
}

bool Scan::scan_blindly(std::size_t count) {
  // Followers stop well short of the end: the padding after it would count as a fault of theirs.
  const std::uint64_t shared_bits =
      end_bits() - std::min<std::uint64_t>(end_bits(), kPaddingBytes * 8);
  std::vector<Stream> streams;
  for (std::size_t i = 0; i < count; ++i) {
    starts_[i].resize((blocks_ + 2) * sizeof(std::uint32_t));
    streams.push_back(
        stream_at(shared_bits * i / count, starts(i), blocks_, shared_bits * (i + 1) / count));
  }
  while (true) {
    const auto stopped = std::stable_partition(streams.begin(), streams.end(), is_running);
    if (stopped == streams.begin()) break;
    run(data(), {streams.begin(), stopped});
  }
  std::sort(streams.begin(), streams.end(),
            [](const Stream& a, const Stream& b) { return a.stop < b.stop; });

  Stream& leader = streams[0];
  leader.stop = end_bits() + 1;
  for (std::size_t i = 1; i < count; ++i) take_over(leader, streams[i], starts(i));
  if (is_running(leader)) run(data(), {&leader, 1});
  return leader.block == leader.last_block && leader.fault == nullptr &&
         ends_at(leader.position, end_bits());
}

bool Scan::locate_blocks(const Frame& frame, std::span<const Tables* const> tables, int streams) {
  frame_ = &frame;
  blocks_ = frame.mcus() * tables.size();
  nodes_.resize(2 * tables.size());
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const std::array<const Node*, 2> next = {&nodes_[2 * i + 1],
                                             &nodes_[(2 * i + 2) % nodes_.size()]};
    nodes_[2 * i] = {tables[i]->at_start.data(), next, tables[i]};
    nodes_[2 * i + 1] = {tables[i]->inside.data(), next, tables[i]};
  }
  for (Buffer& buffer : starts_) buffer.resize(0);
  starts_[0].resize((blocks_ + 2) * sizeof(std::uint32_t));
  const auto count = static_cast<std::size_t>(std::clamp(streams, 1, kMaxStreams));
  if (frame_->interval_ends.size() > 1)
    return scan_intervals(frame.restart_interval * tables.size(), count);
  return scan_blindly(end_bits() < kPaddingBytes * 16 ? 1 : count);
}

}  // namespace feedbench::baseline
