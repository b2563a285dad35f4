#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "feedbench/core/random.h"
#include "loader/entry.h"

namespace feedbench {

/// Draws whole clips at random from a number of lanes, each of which keeps its order. A lane is a
/// unit, so that each frame is still decoded once; or one clip, which makes it a shuffle buffer.
class ClipMixer {
 public:
  ClipMixer(std::size_t clip, std::size_t lanes, bool has_lane_per_clip, std::uint64_t seed)
      : clip_(clip), most_lanes_(lanes), has_lane_per_clip_(has_lane_per_clip), random_(seed) {}

  template <class Release>
  void push(Entry entry, const Release& release) {
    if (!filling_.empty() &&
        (has_lane_per_clip_ ? filling_.size() == clip_
                            : filling_.back().record->unit != entry.record->unit)) {
      end_lane();
      while (lanes_.size() >= most_lanes_) draw(release);
    }
    filling_.push_back(std::move(entry));
  }

  /// No more will be pushed.
  template <class Release>
  void close(const Release& release) {
    // A clip that is cut short comes last, so that the others keep their places.
    const auto cut = filling_.end() - static_cast<std::ptrdiff_t>(filling_.size() % clip_);
    Entries rest(std::make_move_iterator(cut), std::make_move_iterator(filling_.end()));
    filling_.erase(cut, filling_.end());
    if (!filling_.empty()) end_lane();
    while (!lanes_.empty()) draw(release);
    for (Entry& entry : rest) release(std::move(entry));
  }

 private:
  void end_lane() {
    std::reverse(filling_.begin(), filling_.end());
    lanes_.push_back(std::exchange(filling_, {}));
  }

  template <class Release>
  void draw(const Release& release) {
    Entries& lane = lanes_[random_.below(lanes_.size())];
    for (std::size_t i = 0; i < clip_ && !lane.empty(); ++i, lane.pop_back())
      release(std::move(lane.back()));
    if (!lane.empty()) return;
    lane.swap(lanes_.back());
    lanes_.pop_back();
  }

  std::size_t clip_;
  std::size_t most_lanes_;
  bool has_lane_per_clip_;
  Random random_;
  Entries filling_;
  std::vector<Entries> lanes_;  // Each with its next record last.
};

}  // namespace feedbench
