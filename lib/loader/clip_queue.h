#pragma once

#include <unordered_map>

#include "feedbench/readers/groups.h"
#include "loader/pending_batches.h"
#include "loader/record_queue.h"

namespace feedbench {

/// Clips that have their slots, and wait to be decoded. Each group is visited by one
/// thread at a time, with the player that it had before if that is still its own. Not thread-safe.
class ClipQueue {
 public:
  struct Frame {
    Entry entry;
    PendingBatches::Claim claim;
  };
  using Clip = std::vector<Frame>;

  struct Visit {
    const void* group;
    std::size_t seat;
    GroupDecoder* player;
    std::vector<Clip> clips;  ///< In their group's order.
    std::size_t frames = 0;
  };

  /// There are at least as many `players` as threads. A visit takes the clips up to `reach`
  /// positions past its first.
  ClipQueue(std::span<const std::unique_ptr<GroupDecoder>> players, std::span<const Unit> units,
            std::size_t clip, std::uint64_t reach);

  void add(Frame frame);
  /// Whether the latest clip lacks frames.
  bool is_gathering() const { return !gathering_.empty(); }
  /// Takes that clip as it is.
  void end_clip();

  bool empty() const { return waiting_clips_ == 0; }
  std::size_t possible_visits() const;
  /// To the group that is needed first, of those that nobody visits.
  Visit begin_visit();
  void end_visit(const Visit& visit);

 private:
  struct Group {
    std::deque<Clip> clips;
    bool is_visited = false;

    bool can_be_visited() const { return !is_visited && !clips.empty(); }
  };

  struct Seat {
    const void* group = nullptr;
    std::size_t frames_left = 0;
    std::uint64_t last_visit = 0;
    bool is_taken = false;
  };

  std::size_t take_seat(const void* group, std::uint32_t unit);

  std::span<const std::unique_ptr<GroupDecoder>> players_;
  std::span<const Unit> units_;
  std::size_t clip_;
  std::uint64_t reach_;
  Clip gathering_;
  // By the owner of their bytes, since a plan may have a unit twice.
  std::unordered_map<const void*, Group> groups_;
  std::size_t waiting_clips_ = 0;
  std::vector<Seat> seats_;  // Of each player.
  std::uint64_t visits_ = 0;
};

}  // namespace feedbench
