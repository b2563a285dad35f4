#include "suite/camera_bank.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/mutex.h"
#include "feedbench/core/parallel.h"

namespace feedbench {
namespace {

constexpr std::size_t kMostStretches = 8;
constexpr std::size_t kFramesPerStretch = 600;
constexpr std::uint64_t kBytesPerStretch = 32 << 20;
// Multiples of it never bunch up, so the cameras' keyframes do not come together.
constexpr double kGoldenShare = 0.618034;
// For the threads to start.
constexpr Duration kLeadIn = std::chrono::milliseconds(10);

// From the middle of a few files, since many begin with a title.
std::vector<std::uint32_t> units_to_play(std::span<const Unit> units) {
  std::vector<std::vector<std::uint32_t>> files;
  for (std::uint32_t i = 0; i < units.size(); ++i) {
    if (units[i].size == 0) continue;
    if (files.empty() || units[files.back()[0]].file != units[i].file) files.emplace_back();
    files.back().push_back(i);
  }
  std::vector<std::uint32_t> chosen;
  for (std::size_t file = 0; file < files.size(); file += divide_up(files.size(), kMostStretches)) {
    const std::vector<std::uint32_t>& of_file = files[file];
    const std::size_t count =
        std::min(of_file.size(), divide_up(kFramesPerStretch, units[of_file[0]].records));
    std::uint64_t bytes = 0;
    for (const std::uint32_t unit :
         std::span(of_file).subspan((of_file.size() - count) / 2, count)) {
      if (bytes < kBytesPerStretch) chosen.push_back(unit);
      bytes += units[unit].size;
    }
  }
  return chosen;
}

}  // namespace

Record CameraBank::Camera::take_frame() {
  Record record = (*footage)[next++ % footage->size()];
  GroupDecoder::Work unwanted;
  player->play(record, unwanted);
  return record;
}

CameraBank::CameraBank(const Reader& reader, const LoaderOptions& options)
    : clock_(*options.clock), held_(reader.groups()->in_memory(units_to_play(reader.units()))) {
  const std::span<const Unit> units = held_->units();
  if (units.empty()) throw UsageError(reader.path(0) + ": it has no frames to play");
  Buffer unused;
  for (std::uint32_t unit = 0; unit < units.size(); ++unit) {
    if (unit == 0 || units[unit].file != units[unit - 1].file) footage_.emplace_back();
    std::vector<Record>& frames = footage_.back();
    held_->unpack(unit, held_->supply(unit, unused), frames);
    for (Record& frame : std::span(frames).last(units[unit].records)) frame.unit = unit;
  }
  const DecoderFactory make =
      options.make_decoder ? options.make_decoder : decoder_named(options.decoder);
  for (int i = 0; i < options.threads; ++i) {
    workers_.emplace_back().decoder = make(options.transform, options.limits);
    workers_.back().tensor.resize(options.transform.image_bytes());
  }
}

void CameraBank::add_cameras(std::size_t count) {
  const std::size_t first = cameras_.size();
  for (std::size_t number = first; number < count; ++number) {
    const std::vector<Record>& frames = footage_[number % footage_.size()];
    const double start = std::fmod(static_cast<double>(number) * kGoldenShare, 1) *
                         static_cast<double>(std::min(frames.size(), kFramesPerStretch));
    cameras_.push_back(
        {&frames, static_cast<std::size_t>(start), held_->groups()->make_player(true)});
  }
  parallel_for(cameras_.size() - first, static_cast<int>(workers_.size()),
               [&](std::size_t i) { cameras_[first + i].take_frame(); });
}

std::vector<PlayedFrame> CameraBank::play(const Play& play) {
  const auto count = static_cast<std::size_t>(play.cameras);
  add_cameras(count);
  const auto turns = count * static_cast<std::size_t>(std::ceil(play.seconds / play.period));
  Mutex mutex;  // Guards these three. Turn T is that of camera T % count.
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> next_turns;
  std::vector<PlayedFrame> played;
  bool is_hopeless = false;
  for (std::size_t turn = 0; turn < count; ++turn) next_turns.push(turn);
  const Instant start = clock_.now() + kLeadIn;

  parallel_for(workers_.size(), static_cast<int>(workers_.size()), [&](std::size_t i) {
    Worker& worker = workers_[i];
    const MutexLock lock(mutex);
    while (!next_turns.empty() && !is_hopeless) {
      const std::size_t turn = next_turns.top();
      next_turns.pop();
      PlayedFrame frame{play.period * ratio(turn, count)};
      bool is_good = false;
      {
        const MutexUnlock unlocked(mutex);
        clock_.sleep_until(start + from_seconds(frame.due));
        frame.begun = clock_.seconds_since(start);
        const Record record = cameras_[turn % count].take_frame();
        if ((is_good = !record.defect))
          frame.resizing = to_seconds(
              worker.decoder->decode(record, turn, {worker.tensor.data(), worker.tensor.size()})
                  .resize_time);
        frame.ready = clock_.seconds_since(start);
      }
      if (is_good) played.push_back(frame);
      if (frame.begun - frame.due > play.hopeless_delay) is_hopeless = true;
      if (turn + count < turns) next_turns.push(turn + count);
    }
  });
  return played;
}

}  // namespace feedbench
