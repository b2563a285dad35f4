#include "readers/formats/video/track.h"

#include <algorithm>
#include <numeric>

namespace feedbench::video {
namespace {

// The most that H.264 and HEVC allow.
constexpr std::size_t kDeepestReordering = 16;
// Other streams' cells lie between those of a packet.
constexpr std::uint64_t kMostForeignBytes = 4 << 20;

}  // namespace

void Track::arrange(std::vector<std::int64_t> times) {
  has_times = !times.empty();
  const auto first_key =
      std::find_if(packets.begin(), packets.end(), [](const Packet& one) { return one.is_key; });
  frames_without_key = static_cast<std::size_t>(
      std::count_if(packets.begin(), first_key, [](const Packet& one) { return !one.is_hidden; }));
  if (has_times) times.erase(times.begin(), times.begin() + (first_key - packets.begin()));
  packets.erase(packets.begin(), first_key);
  packets.shrink_to_fit();

  for (std::uint32_t i = 0; i < packets.size(); ++i) {
    if (packets[i].is_key) keyframes.push_back(i);
  }
  frames.resize(packets.size());
  std::iota(frames.begin(), frames.end(), 0U);
  // From keyframe to keyframe, since times may jump back where recordings were joined.
  for (std::size_t i = 0; has_times && i < keyframes.size(); ++i) {
    std::stable_sort(frames.begin() + keyframes[i],
                     i + 1 < keyframes.size() ? frames.begin() + keyframes[i + 1] : frames.end(),
                     [&](std::uint32_t a, std::uint32_t b) { return times[a] < times[b]; });
  }
  for (std::uint32_t order = 0; order < frames.size(); ++order)
    packets[frames[order]].order = order;

  for (auto packet = packets.begin(); packet != packets.end(); ++packet) {
    const auto from =
        packet - std::min<std::ptrdiff_t>(packet - packets.begin(), kDeepestReordering);
    const auto ahead = std::count_if(
        from, packet, [&](const Packet& earlier) { return earlier.order > packet->order; });
    reorder_depth = std::max(reorder_depth, static_cast<int>(ahead));
    if (packet->order < packets[0].order && !packet->is_hidden)
      packet->is_hidden = 1, ++frames_without_key;
  }
  std::erase_if(frames, [&](std::uint32_t packet) { return packets[packet].is_hidden; });
}

std::uint32_t Track::keyframe_for(std::uint32_t order) const {
  return *std::prev(std::partition_point(keyframes.begin() + 1, keyframes.end(),
                                         [&](auto key) { return packets[key].order <= order; }));
}

std::uint64_t Track::extent_of(std::uint32_t packet) const {
  const Packet& stored = packets[packet];
  if (cell_bytes(container) == 0) return stored.size;
  const bool has_next = packet + 1 < packets.size() && packets[packet + 1].offset > stored.offset;
  const std::uint64_t end = has_next ? packets[packet + 1].offset : file_bytes;
  return std::min(end - std::min(end, stored.offset),
                  std::uint64_t{2} * stored.size + kMostForeignBytes);
}

std::size_t Track::frame_of(std::uint32_t packet) const {
  const auto is_earlier = [&](auto other) { return packets[other].order < packets[packet].order; };
  return static_cast<std::size_t>(std::partition_point(frames.begin(), frames.end(), is_earlier) -
                                  frames.begin());
}

}  // namespace feedbench::video
