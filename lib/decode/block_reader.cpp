#include "decode/block_reader.h"

#include <algorithm>
#include <utility>

namespace feedbench::baseline {
namespace {

// Few enough that all streams' blocks stay in the L2 cache, and that a flat stretch still fits.
constexpr std::size_t kUsualStreamBlocks = BlockStream::kMostBlocks / 4;
// A blind stream with less than this would hardly have fallen into step.
constexpr std::uint64_t kShortestBlindBits = 4096;

// Up to seven bits of padding follow an interval's last code.
std::uint64_t before_padding(std::uint64_t end_bit) {
  return end_bit - std::min<std::uint64_t>(end_bit, 7);
}

// The first place of `ahead` from where `behind` is on; null if it has none.
const Cursor* next_place(const BlockStream& behind, const BlockStream& ahead) {
  const auto place =
      std::partition_point(ahead.trail.begin(), ahead.trail.end(),
                           [&](const Cursor& been) { return been.position < behind.position; });
  return place != ahead.trail.end() ? &*place : nullptr;
}

bool has_met(const BlockStream& behind, const Cursor* place) {
  return place != nullptr && place->position == behind.position && place->at == behind.at;
}

// Has `behind` go on to the next place where it may meet `ahead`, unless it has just done so.
void chase(BlockStream& behind, const BlockStream& ahead) {
  const Cursor* place = next_place(behind, ahead);
  if (place != nullptr && !has_met(behind, place))
    behind.stop = std::max(place->position, behind.position + 1);
}

}  // namespace

bool BlockReader::start(const Frame& frame, std::size_t wanted_mcus) {
  frame_ = &frame;
  wanted_mcus_ = wanted_mcus;
  interval_mcus_ = frame.interval_ends.size() > 1 ? frame.restart_interval : frame.mcus();
  interval_ = read_mcus_ = position_ = taken_ = 0;
  predictions_ = {};
  ready_.clear();
  return stepper_.assign(frame);
}

std::span<std::int16_t* const> BlockReader::take(std::size_t count) {
  const bool has_short_intervals =
      frame_->interval_ends.size() > 1 &&
      interval_mcus_ * stepper_.mcu_size() <= 64 * BlockStream::kMostBlocks;
  while (ready_.size() < taken_ + count) {
    keep_untaken();
    if (!(has_short_intervals ? read_intervals() : read_blindly())) return {};
  }
  taken_ += count;
  return std::span(ready_).subspan(taken_ - count, count);
}

// The streams are about to overwrite them.
void BlockReader::keep_untaken() {
  const std::size_t size = stepper_.mcu_size();
  kept_.resize(std::max(kept_.size(), kMostTaken * size));
  ready_.erase(ready_.begin(),
               ready_.begin() + static_cast<std::ptrdiff_t>(std::exchange(taken_, 0)));
  for (std::size_t i = 0; i < ready_.size(); ++i) {
    std::memmove(&kept_[i * size], ready_[i], size * sizeof(std::int16_t));
    ready_[i] = &kept_[i * size];
  }
}

std::size_t BlockReader::interval_end() const {
  return std::min((interval_ + 1) * interval_mcus_, frame_->mcus());
}

void BlockReader::run(std::size_t count, bool are_blind) {
  while (true) {
    std::array<BlockStream*, StreamStepper::kMostStreams> running{};
    std::size_t size = 0;
    for (std::size_t i = 0; i < count; ++i) {
      BlockStream& stream = streams_[i];
      if (are_blind && i + 1 < count && !stream.is_running()) chase(stream, streams_[i + 1]);
      if (stream.is_running()) running[size++] = &stream;
    }
    if (size == 0) return;
    stepper_.run({running.data(), size});
  }
}

// Each block's first coefficient was a difference so far.
void BlockReader::append(std::int16_t* first, const std::int16_t* end) {
  const std::size_t size = stepper_.mcu_size();
  for (std::int16_t* mcu = first; mcu < end; mcu += size, ++read_mcus_) ready_.push_back(mcu);
  std::int16_t* prediction = predictions_.data();
  std::size_t begin = 0;
  for (const Frame::Component& component : frame_->components) {
    const std::size_t stop = begin + 64 * component.blocks_across * component.blocks_down;
    std::int16_t value = *prediction;
    for (std::int16_t* mcu = first; mcu < end; mcu += size) {
      for (std::size_t at = begin; at < stop; at += 64)
        mcu[at] = value = static_cast<std::int16_t>(value + mcu[at]);
    }
    *prediction++ = value;
    begin = stop;
  }
}

// Takes the stream's MCUs from `first` on, with the one that it is in and any that end the
// interval.
bool BlockReader::finish(BlockStream& stream, std::int16_t* first) {
  const std::uint64_t end_bit = frame_->interval_ends[interval_];
  if (stream.at > 0) stepper_.finish_mcu(stream);
  append(first, stream.mcu);
  while (ends_at(stream.position, end_bit) && read_mcus_ < interval_end()) {
    stepper_.finish_mcu(stream);
    append(stream.mcu - stepper_.mcu_size(), stream.mcu);
  }
  position_ = stream.position;
  if (read_mcus_ < interval_end()) return position_ < end_bit;
  if (read_mcus_ > interval_end() || !ends_at(position_, end_bit)) return false;
  ++interval_;
  position_ = end_bit;
  predictions_ = {};
  return true;
}

bool BlockReader::read_intervals() {
  const std::vector<std::uint64_t>& ends = frame_->interval_ends;
  const std::size_t first = interval_;
  const std::size_t count = std::min(streams_.size(), ends.size() - first);
  for (std::size_t i = 0; i < count; ++i)
    streams_[i].start(i == 0 ? position_ : ends[first + i - 1], before_padding(ends[first + i]));
  run(count, false);
  for (std::size_t i = 0; i < count; ++i) {
    BlockStream& stream = streams_[i];
    if (!finish(stream, stream.first_mcu()) || stream.fault_end > 0 || interval_ != first + i + 1)
      return false;
  }
  return true;
}

bool BlockReader::read_blindly() {
  const std::uint64_t last_bit = before_padding(frame_->interval_ends[interval_]);
  const std::size_t mcus_left = interval_end() - read_mcus_;
  // In even parts, and a little more than is wanted, so that the last part is no sliver.
  const std::size_t wanted = std::min(mcus_left, (wanted_mcus_ - read_mcus_) * 17 / 16 + 1);
  const std::size_t parts =
      divide_up(wanted * stepper_.mcu_size(), 64 * kUsualStreamBlocks * streams_.size());
  const std::uint64_t bits =
      divide_up((last_bit - std::min(position_, last_bit)) * wanted, mcus_left * parts);
  const auto count = std::clamp<std::size_t>(bits / kShortestBlindBits, 1, streams_.size());
  for (std::size_t i = 0; i < count; ++i)
    streams_[i].start(position_ + bits * i / count, position_ + bits * (i + 1) / count);
  run(count, true);

  Cursor from{position_, streams_[0].first_mcu(), 0};
  for (std::size_t i = 0;; ++i) {
    BlockStream& stream = streams_[i];
    const Cursor* place = i + 1 < count ? next_place(stream, streams_[i + 1]) : nullptr;
    if (!has_met(stream, place))
      return finish(stream, from.mcu) && stream.fault_end <= from.position;
    append(from.mcu, stream.mcu);
    if (stream.fault_end > from.position || read_mcus_ >= interval_end()) return false;
    from = *place;
    std::copy_n(stream.mcu, stream.at, from.mcu);
  }
}

}  // namespace feedbench::baseline
