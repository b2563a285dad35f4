#include "loader/group_policy.h"

#include <algorithm>

#include "feedbench/core/arithmetic.h"
#include "feedbench/host/machine.h"

namespace feedbench {
namespace {

// As many groups are mixed as have their players in this much memory.
constexpr std::uint64_t kBytesForLanes = 256 << 20;
constexpr std::uint64_t kFewestLanes = 4;
constexpr std::uint64_t kMostLanes = 32;
// With a shuffle buffer a player seldom meets its group again.
constexpr std::size_t kPlayersPerThread = 2;
// Frames that are decoded ahead of their turn take at most this.
constexpr double kAheadBytesPerThread = 160 << 20;
constexpr double kAheadMemoryShare = 1.0 / 8;

}  // namespace

GroupPolicy::GroupPolicy(const Reader& reader, const LoaderOptions& options,
                         std::size_t image_bytes, bool may_deepen)
    : facts_(reader.groups()->facts()),
      threads_(static_cast<std::size_t>(options.threads)),
      shuffle_buffer_(options.shuffle_buffer),
      lanes_(std::clamp(kBytesForLanes / facts_.player_bytes(), kFewestLanes, kMostLanes)),
      pending_(options.prefetch),
      deep_batches_(options.prefetch) {
  if (!may_deepen) return;
  const std::size_t batch = options.batch_size;
  pending_ = std::max(pending_, 2 + divide_up(2 * threads_ * clip(), batch));
  std::size_t longest_group = 0;
  for (const Unit& unit : reader.units())
    longest_group = std::max<std::size_t>(longest_group, unit.records);
  // Without a tensor, a frame waits as an attachment, which may be a whole picture.
  const std::uint64_t frame_bytes =
      image_bytes > 0 ? image_bytes : facts_.largest_pixels * 3 / 2 + 1;
  const double room = std::min(kAheadBytesPerThread * static_cast<double>(threads_),
                               kAheadMemoryShare * usable_memory_bytes());
  const auto affordable = static_cast<std::size_t>(ratio(room, frame_bytes * batch));
  deep_batches_ = std::max(
      pending_, std::min(2 + divide_up((threads_ - 1) * longest_group, batch), affordable));
}

std::size_t GroupPolicy::players() const {
  return shuffle_buffer_ > 0 ? kPlayersPerThread * threads_ : lanes_ + threads_;
}

std::size_t GroupPolicy::batches_for(const Plan& plan) const {
  const bool spans_enough = shuffle_buffer_ > 0 || (plan.mixes_groups && 2 * threads_ <= lanes_);
  return spans_enough ? pending_ : deep_batches_;
}

std::optional<ClipMixer> GroupPolicy::mixer_for(const Plan& plan) const {
  const std::uint64_t seed = mix_seed(plan.seed, plan.units.empty() ? 0 : plan.units[0]);
  if (shuffle_buffer_ > 0) return ClipMixer(clip(), divide_up(shuffle_buffer_, clip()), true, seed);
  if (plan.mixes_groups) return ClipMixer(clip(), lanes_, false, seed);
  return std::nullopt;
}

}  // namespace feedbench
