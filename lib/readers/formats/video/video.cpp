#include "feedbench/readers/video.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "readers/folder_walk.h"
#include "readers/formats/video/video_reader.h"

namespace feedbench::video {
namespace {

constexpr int kLargestChoice = 1 << 16;

std::string_view top_folder_of(const std::string& key) {
  return std::string_view(key).substr(0, key.find('/') + 1);
}

// As for images: the sorted top folders, empty ones included.
std::vector<std::string> label_by_folder(const Store& store, FileTable& files) {
  std::set<std::string> roots;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string key = files.key(i);
    const std::string path = files.path(i);
    if (!top_folder_of(key).empty()) roots.insert(path.substr(0, path.size() - key.size()));
  }
  std::set<std::string> names;
  for (const std::string& root : roots) {
    for (std::string& name : subfolders_of(store, root)) names.insert(std::move(name));
  }
  std::vector<std::string> classes(names.begin(), names.end());
  for (std::size_t i = 0; i < files.size(); ++i) {
    const std::string key = files.key(i);
    const std::string_view top = top_folder_of(key);
    if (top.empty()) continue;
    files.set_label(
        i, std::lower_bound(classes.begin(), classes.end(), top.substr(0, top.size() - 1)) -
               classes.begin());
  }
  return classes;
}

Track track_of(const ShardBytes& file, const Limits& limits) {
  try {
    return index_video(file, limits);
  } catch (const Damage& damage) {
    return {.loss = file.explain(damage)};
  }
}

void add_notes(const Videos& videos, const ShardOptions& options, std::vector<std::string>& notes) {
  const auto note = [&](const auto& test, const std::string& text) {
    std::vector<std::string> keys;
    for (std::size_t i = 0; i < videos.tracks.size(); ++i) {
      if (test(videos.tracks[i])) keys.push_back(videos.files.key(i));
    }
    if (!keys.empty()) notes.push_back(fmt::format("{}: {}.", text, quoted_names(keys, 3)));
  };
  note([](const Track& track) { return track.has_other_videos; },
       "Of several video streams in a file, only the main one is read");
  note([](const Track& track) { return track.frames_without_key > 0; },
       "Frames before a file's first keyframe cannot be decoded, and are left out");
  const auto span = static_cast<std::size_t>(options.clip - 1) * options.frame_step + 1;
  note([&](const Track& track) { return !track.frames.empty() && track.frames.size() < span; },
       fmt::format("A clip takes {} frames, so shorter videos give none", span));
  if (videos.classes.size() == 1 && std::ranges::count(videos.files.key(0), '/') > 1) {
    notes.push_back(fmt::format(
        "All videos lie in {}, so they have one label. If its folders are classes or splits, give "
        "it as the data.",
        quoted_name(videos.classes[0])));
  }
}

std::shared_ptr<const Reader> open_videos(FileTable files, ShardOptions options,
                                          std::vector<std::string>& notes) {
  if (std::min(options.frame_step, options.clip) < 1 ||
      std::max(options.frame_step, options.clip) > kLargestChoice)
    throw UsageError(fmt::format("frame_step and clip must be from 1 to {}", kLargestChoice));
  if (!options.image_key.empty() || !options.label_key.empty())
    throw UsageError(files.path(0) + ": videos have no keys: their labels come from their folders");
  if (!options.store) options.store = store_of(files.path(0));
  auto videos = std::make_shared<Videos>();
  videos->classes = label_by_folder(*options.store, files);
  videos->tracks.resize(files.size());
  parallel_for(files.size(), waiting_threads(), [&](std::size_t i) {
    videos->tracks[i] = track_of(ShardBytes(options.store, files.path(i)), options.limits);
  });
  videos->files = std::move(files);
  add_notes(*videos, options, notes);
  auto reader = std::make_shared<VideoReader>(videos, options);
  if (reader->units().empty()) {
    throw UsageError(fmt::format("{}: no video is long enough for one clip: lower {}",
                                 videos->files.path(0),
                                 option_name("clip or frame_step", "--clip or --frame-step")));
  }
  return reader;
}

}  // namespace
}  // namespace feedbench::video

namespace feedbench {

Format video_format() {
  return {.name = "video",
          .title = "video",
          .name_marks = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".flv", ".mts", ".m2ts"},
          .recognise = [](Bytes head) { return video::container_of(head).has_value(); },
          .open = video::open_videos,
          .gives_way = true,
          .is_video = true};
}

}  // namespace feedbench
