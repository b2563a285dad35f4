#include "suite/video/copies.h"

#include <fmt/format.h>

#include <filesystem>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/random.h"
#include "feedbench/host/page_cache.h"
#include "feedbench/prepare/video_copier.h"

namespace feedbench {
namespace {

// Closer keyframes take much room, and save little.
constexpr std::size_t kClosestKeyframes = 8;
// Of one file, so that several are seen.
constexpr std::uint64_t kFramesPerFile = 1000;
// A few seconds of a pass over small frames.
constexpr std::uint64_t kMostCopiedFrames = 50000;
constexpr std::uint64_t kMostCopiedFiles = 1000;

// The starts of the files that have `fewest_frames`, in a random order of the files.
Plan starts_of_files(std::span<const Unit> units, std::uint64_t fewest_frames) {
  std::vector<std::vector<std::uint32_t>> starts;
  for (std::uint32_t first = 0, end = 0; first < units.size(); first = end) {
    std::vector<std::uint32_t> start;
    std::uint64_t frames = 0;
    for (; end < units.size() && units[end].file == units[first].file; ++end) {
      if (frames >= std::max(kFramesPerFile, fewest_frames)) continue;
      start.push_back(end);
      frames += units[end].records;
    }
    if (frames >= fewest_frames) starts.push_back(std::move(start));
  }
  Random(0).shuffle(starts);
  Plan plan;
  for (const auto& start : starts) plan.units.insert(plan.units.end(), start.begin(), start.end());
  return plan;
}

}  // namespace

int close_keyframe_interval(const GroupFacts& facts) {
  constexpr std::size_t kLongest = 1 << 20;
  const std::size_t span = std::min(facts.clip * facts.frame_step, kLongest);
  return static_cast<int>(divide_up(kClosestKeyframes, span) * span);
}

std::shared_ptr<const Reader> write_video_copies(const VideoSet& videos,
                                                 const LoaderOptions& loading,
                                                 const std::string& folder, const WorkLimit& limit,
                                                 Conversion& made) {
  const GroupFacts& facts = videos.facts();
  const std::uint64_t clip_frames = (facts.clip - 1) * facts.frame_step + 1;
  const std::shared_ptr<const Reader> source = videos.with_every_frame();
  std::filesystem::create_directory(folder);
  FileTable files;
  const auto new_path = [&] {
    files.add(folder + "/", fmt::format("{}.mp4", files.size()));
    return files.path(files.size() - 1);
  };

  made.resized = made.packed = true;
  made.shorter_side = shorter_side_of_copies(loading.transform);
  VideoCopier copier(*source, made.keyframe_interval, false,
                     [&](std::uint32_t /*file*/) { return new_path(); });
  Loader loader(source, recoding_options(*source, loading, Recoding::ycbcr, made.shorter_side));
  const Instant start = Clock::now();
  loader.start(starts_of_files(source->units(), clip_frames));
  std::uint64_t frames = 0;
  const auto group = static_cast<std::uint64_t>(made.keyframe_interval);
  // It ends with a whole group, since the keyframe weighs most.
  for (; frames < clip_frames || frames % group != 0 || seconds_since(start) < limit.seconds;
       ++frames) {
    const std::optional<Batch> batch = loader.next();
    if (!batch) break;
    copier.add(batch->samples[0]);
  }
  copier.finish();
  if (frames == 0)
    throw UsageError(source->path(0) + ": neither this nor any other sample can be loaded");
  const double samples = ratio(frames, facts.frame_step);
  made.seconds_per_image = seconds_since(start) / samples;
  made.bytes_per_image = static_cast<double>(copier.bytes()) / samples;

  const std::size_t distinct_files = files.size();
  const std::uint64_t rounds = std::max<std::uint64_t>(
      std::min({divide_up(kMostCopiedFrames, frames),
                limit.samples / (frames / facts.frame_step + 1) + 1, limit.bytes / copier.bytes(),
                kMostCopiedFiles / distinct_files}),
      1);
  for (std::size_t i = distinct_files; i < rounds * distinct_files; ++i)
    std::filesystem::copy_file(files.path(i % distinct_files), new_path());
  flush_file_system(folder);

  std::vector<std::string> unwanted_notes;
  const ShardOptions options{.limits = loading.limits,
                             .frame_step = static_cast<int>(facts.frame_step),
                             .clip = static_cast<int>(facts.clip)};
  std::shared_ptr<const Reader> copies =
      video_format().open(std::move(files), options, unwanted_notes);
  made.images = total_records(copies->units()).value_or(0);
  made.distinct_images = made.images / rounds;
  return copies;
}

}  // namespace feedbench
