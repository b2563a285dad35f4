#include "readers/formats/video/player.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace feedbench::video {
namespace {

// A frame waits for those that were decoded up to this many packets before it.
constexpr std::uint32_t kFarthestLookAhead = 16;

std::string damaged_frames(std::size_t first, std::size_t last) {
  return first == last ? fmt::format("frame {} is damaged", first)
                       : fmt::format("frames {} to {} are damaged", first, last);
}

}  // namespace

Picture Player::play(const Request& request) {
  const Track& track = request.track;
  if (std::exchange(track_, &track) != &track) {
    run_.reset(), suspects_.clear(), breaks_.clear();
    may_pass_over_ = true;
  }
  const std::uint32_t packet = track.frames[request.frame];
  const std::uint32_t order = track.packets[packet].order;
  const std::uint32_t nearest_key = track.keyframe_for(order);
  for (std::uint32_t key = nearest_key;;) {
    if (const std::string* loss = loss_of(nearest_key, packet)) throw Damage(*loss);
    // Taken out, so that an exception ends it.
    const bool goes_on = can_go_on(key, packet);
    std::optional<Run> old = std::exchange(run_, std::nullopt);
    if (old && !goes_on && !old->is_drained) frames_decoded_ += codec_->drain().outputs.size();
    if (!goes_on) old.reset();
    Run run = old ? std::move(*old) : start_at(key);
    if (!decode_up_to(run, request)) continue;

    const Run& done = run_.emplace(std::move(run));
    if (suspects_.contains(packet)) break;
    const auto found = done.pictures.begin();
    const bool has_picture = found != done.pictures.end() && found->first == order;
    // Some keyframes only begin a recovery, and some frames after one need what came before it.
    if (!has_picture && done.key == nearest_key && nearest_key > 0) {
      key = track.keyframe_for(track.packets[nearest_key].order - 1);
      continue;
    }
    if (found == done.pictures.end() || found->first > order ||
        (done.output < order && !done.has_reached_end))
      break;
    Picture picture = found->second->picture(scratch_);
    picture.orientation = track.orientation;
    picture.is_repeat = !has_picture;
    return picture;
  }
  throw Damage(damaged_frames(request.frame, request.frame));
}

bool Player::can_go_on(std::uint32_t key, std::uint32_t packet) const {
  if (!run_ || run_->asked >= track_->packets[packet].order) return false;
  return run_->key <= key && key <= run_->next_packet &&
         (!run_->is_drained || packet < run_->next_packet);
}

Player::Run Player::start_at(std::uint32_t key) {
  codec_->reset(*track_);
  return {key, key};
}

// A codec tells of a flaw only when the picture comes out, and B-frames come out before the ones
// that they depend on.
std::int64_t Player::order_that_settles(std::uint32_t packet) const {
  std::uint32_t order = track_->packets[packet].order;
  for (std::uint32_t back = 1; !is_live_ && back <= std::min(packet, kFarthestLookAhead); ++back)
    order = std::max(order, track_->packets[packet - back].order);
  return order;
}

const std::string* Player::loss_of(std::uint32_t key, std::uint32_t packet) const {
  for (auto one = breaks_.lower_bound(key); one != breaks_.end() && one->first <= packet; ++one) {
    if (track_->packets[one->first].order >= track_->packets[key].order) return &one->second;
  }
  return nullptr;
}

bool Player::is_wanted(const Run& run, const Request& request, std::uint32_t packet) const {
  if (suspects_.contains(packet)) return false;
  if (!may_pass_over_ || !track_->has_times) return true;
  const Packet& stored = track_->packets[packet];
  return !stored.is_hidden && stored.order >= run.asked &&
         (request.frame_step == 1 || track_->frame_of(packet) % request.frame_step == 0);
}

bool Player::decode_up_to(Run& run, const Request& request) {
  const std::uint32_t packet = track_->frames[request.frame];
  run.asked = track_->packets[packet].order;
  const std::int64_t settled = order_that_settles(packet);
  const std::size_t end = track_->has_times ? request.last_packet + 1 : track_->packets.size();
  while (true) {
    while (run.pictures.size() > 1 && std::next(run.pictures.begin())->first <= run.asked)
      run.pictures.erase(run.pictures.begin());
    if (run.output >= settled || run.is_drained) return true;
    run.has_reached_end = run.next_packet >= end;
    run.is_drained = run.has_reached_end || loss_of(run.key, run.next_packet) != nullptr;
    if (!(run.is_drained ? take(run, codec_->drain()) : send_next(run, request))) return false;
  }
}

bool Player::send_next(Run& run, const Request& request) {
  const std::uint32_t number = run.next_packet++;
  const Packet& packet = track_->packets[number];
  Bytes bytes = request.fetch(number);
  if (cell_bytes(track_->container) > 0) {
    gather_packet(track_->container, bytes, packet.size, gathered_);
    bytes = as_bytes(gathered_);
  }
  if (packet.is_damaged || bytes.size() < packet.size) {
    if (packet.order < track_->packets[run.key].order) return true;
    return give_up_from(number), false;
  }
  const bool wanted = is_wanted(run, request, number);
  Codec::Reply reply = codec_->send(bytes, number, packet.is_key != 0, wanted);
  if (suspects_.contains(number)) {
    reply.has_failed = reply.has_failed || reply.has_complained;
  } else if (run.has_passed_over = run.has_passed_over || !wanted;
             run.has_passed_over && reply.has_complained) {
    // What was passed over may have been needed after all, or its damage hidden.
    return may_pass_over_ = false;
  }
  return take(run, std::move(reply));
}

bool Player::take(Run& run, Codec::Reply reply) {
  frames_decoded_ += reply.outputs.size();
  if (reply.has_failed && run.next_packet > run.key && !bears_fault(run, run.next_packet - 1))
    return false;
  for (Codec::Output& output : reply.outputs) {
    const bool is_known = output.packet >= run.key && output.packet < run.next_packet;
    const auto packet = is_known ? static_cast<std::uint32_t>(output.packet) : run.next_packet - 1;
    if ((output.is_flawed || suspects_.contains(packet)) && !bears_fault(run, packet)) return false;
    std::int64_t order = track_->packets[packet].order;
    if (!track_->has_times) {
      if (run.is_drained && !run.has_reached_end) continue;
      const std::int64_t by_delay = std::int64_t{run.next_packet} - 1 - reply.delay;
      order = std::max({run.is_drained ? 0 : by_delay, run.output + 1, std::int64_t{run.key}});
    } else if (!is_known || order < track_->packets[run.key].order) {
      continue;
    }
    run.output = std::max(run.output, order);
    run.pictures[order] = std::move(output.frame);
  }
  return true;
}

bool Player::bears_fault(const Run& run, std::uint32_t packet) {
  // Those that are shown before the run's keyframe lack what they depend on.
  if (track_->packets[packet].order < track_->packets[run.key].order) return true;
  if (!track_->has_times || !suspects_.insert(packet).second) give_up_from(packet);
  return false;
}

void Player::give_up_from(std::uint32_t packet) {
  const Track& track = *track_;
  const std::uint32_t key = track.keyframe_for(track.packets[packet].order);
  const auto next_key = std::upper_bound(track.keyframes.begin(), track.keyframes.end(), key);
  const std::size_t end =
      next_key != track.keyframes.end() ? track.frame_of(*next_key) : track.frames.size();
  std::size_t first = track.frame_of(key);
  while (first + 1 < end && track.frames[first] < packet) ++first;
  breaks_.emplace(packet, damaged_frames(first, std::max(end, first + 1) - 1));
}

}  // namespace feedbench::video
