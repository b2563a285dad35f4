#include "loader/clip_queue.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace feedbench {

ClipQueue::ClipQueue(std::span<const std::unique_ptr<GroupDecoder>> players,
                     std::span<const Unit> units, std::size_t clip, std::uint64_t reach)
    : players_(players), units_(units), clip_(clip), reach_(reach), seats_(players.size()) {}

void ClipQueue::add(Frame frame) {
  const bool is_last = (frame.entry.position + 1) % clip_ == 0;
  gathering_.push_back(std::move(frame));
  if (is_last) end_clip();
}

void ClipQueue::end_clip() {
  if (gathering_.empty()) return;
  Group& group = groups_[gathering_[0].entry.record->owner.get()];
  group.clips.push_back(std::exchange(gathering_, {}));
  ++waiting_clips_;
}

std::size_t ClipQueue::possible_visits() const {
  if (empty()) return 0;
  return static_cast<std::size_t>(std::count_if(
      groups_.begin(), groups_.end(), [](const auto& one) { return one.second.can_be_visited(); }));
}

ClipQueue::Visit ClipQueue::begin_visit() {
  const auto due = [](const Group& group) {
    return group.can_be_visited() ? group.clips[0][0].entry.position : kUnlimited;
  };
  auto& [id, group] = *std::min_element(groups_.begin(), groups_.end(), [&](auto& a, auto& b) {
    return due(a.second) < due(b.second);
  });
  const std::size_t seat = take_seat(id, group.clips[0][0].entry.record->unit);
  Visit visit{id, seat, players_[seat].get()};
  for (const std::uint64_t last = due(group) + reach_; due(group) <= last;
       group.clips.pop_front()) {
    visit.frames += group.clips[0].size();
    visit.clips.push_back(std::move(group.clips[0]));
  }
  std::sort(visit.clips.begin(), visit.clips.end(), [](const Clip& a, const Clip& b) {
    return a[0].entry.record->offset < b[0].entry.record->offset;
  });
  waiting_clips_ -= visit.clips.size();
  group.is_visited = true;
  return visit;
}

// Its own, or else the free one that was used last, or else the one that has been idle longest.
std::size_t ClipQueue::take_seat(const void* group, std::uint32_t unit) {
  const auto cost = [&](const Seat& seat) {
    return std::tuple(seat.is_taken, seat.group != group, seat.group != nullptr,
                      seat.group != nullptr ? seat.last_visit : visits_ - seat.last_visit);
  };
  const auto seat =
      std::min_element(seats_.begin(), seats_.end(),
                       [&](const Seat& a, const Seat& b) { return cost(a) < cost(b); });
  *seat = {group, seat->group == group ? seat->frames_left : units_[unit].records, ++visits_, true};
  return static_cast<std::size_t>(seat - seats_.begin());
}

void ClipQueue::end_visit(const Visit& visit) {
  Seat& seat = seats_[visit.seat];
  seat.is_taken = false;
  seat.frames_left -= std::min(seat.frames_left, visit.frames);
  if (seat.frames_left == 0) seat.group = nullptr;
  Group& group = groups_.at(visit.group);
  group.is_visited = false;
  if (group.clips.empty()) groups_.erase(visit.group);
}

}  // namespace feedbench
