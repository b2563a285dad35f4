#pragma once

#include <functional>
#include <map>
#include <set>

#include "readers/formats/video/backend.h"

namespace feedbench::video {

/// Gets any frame out of a Codec with the fewest packets, and the same whatever was asked before.
class Player {
 public:
  struct Request {
    const Track& track;
    std::size_t frame;
    std::size_t frame_step;     ///< Only its multiples are ever asked for.
    std::uint32_t last_packet;  ///< Of those that this frame and its neighbours need.
    /// Gives the `Track::extent_of` a packet, or less if the file ends. Valid until the next call.
    std::function<Bytes(std::uint32_t packet)> fetch;
  };

  /// See VideoSet::make_player.
  Player(std::unique_ptr<Codec> codec, bool live) : codec_(std::move(codec)), is_live_(live) {}

  /// Valid until the next call. Throws Damage, and what `fetch` does.
  Picture play(const Request& request);
  std::uint64_t frames_decoded() const { return frames_decoded_; }

 private:
  /// Decoding since one keyframe.
  struct Run {
    std::uint32_t key = 0;
    std::uint32_t next_packet = 0;
    std::int64_t asked = -1;   // The latest orders that were asked for,
    std::int64_t output = -1;  // and that came out.
    bool is_drained = false;
    bool has_reached_end = false;
    bool has_passed_over = false;
    /// By order: the latest up to `asked`, and all after it.
    std::map<std::int64_t, std::unique_ptr<Frame>> pictures;
  };

  bool can_go_on(std::uint32_t key, std::uint32_t packet) const;
  Run start_at(std::uint32_t key);
  std::int64_t order_that_settles(std::uint32_t packet) const;
  const std::string* loss_of(std::uint32_t key, std::uint32_t packet) const;
  bool is_wanted(const Run& run, const Request& request, std::uint32_t packet) const;

  // These return false if they met damage, which ends the run.
  bool decode_up_to(Run& run, const Request& request);
  bool send_next(Run& run, const Request& request);
  bool take(Run& run, Codec::Reply reply);
  bool bears_fault(const Run& run, std::uint32_t packet);
  void give_up_from(std::uint32_t packet);

  std::unique_ptr<Codec> codec_;
  bool is_live_;
  std::uint64_t frames_decoded_ = 0;
  Buffer scratch_;
  std::string gathered_;

  const Track* track_ = nullptr;
  std::optional<Run> run_;
  bool may_pass_over_ = true;
  // A packet that fails is first tried as one that no other depends on. If it is not, all that
  // follow it up to the next keyframe are lost too.
  std::set<std::uint32_t> suspects_;
  std::map<std::uint32_t, std::string> breaks_;
};

}  // namespace feedbench::video
