#include "feedbench/readers/video.h"

#include <set>

#include "feedbench/core/file.h"
#include "feedbench/core/random.h"
#include "feedbench/loader/loader.h"
#include "feedbench/readers/dataset.h"
#include "support/catch.h"
#include "support/fixtures.h"
#include "support/video.h"

namespace feedbench::test {
namespace {

constexpr int kVideoSide = 48;
constexpr int kVideoFrames = 60;

// A ramp from left to right, which `rise` lifts in each frame.
void write_ramps(const std::string& path, int rise) {
  const auto writer = make_video_writer(path, {kVideoSide, kVideoSide, 25, 10});
  for (int frame = 0; frame < kVideoFrames; ++frame) {
    std::string planes(kVideoSide * kVideoSide * 3 / 2, '\x80');
    for (int i = 0; i < kVideoSide * kVideoSide; ++i)
      planes[i] = static_cast<char>(30 + i % kVideoSide + rise * frame);
    writer->add(as_bytes(planes));
  }
  writer->finish(false);
}

struct LoadedFrame {
  std::string key;
  std::string pixels;
  ImageFrame place;

  bool operator==(const LoadedFrame&) const = default;
};

std::vector<LoadedFrame> load_frames(const Dataset& data, LoaderOptions options,
                                     const PlanOptions& plan = {}) {
  options.transform.width = options.transform.height = 8;
  options.skip_bad_samples = true;
  Loader loader(data.reader, std::move(options));
  loader.start(plan);
  std::vector<LoadedFrame> frames;
  while (const auto batch = loader.next()) {
    for (std::size_t i = 0; i < batch->size(); ++i) {
      const Sample& sample = batch->samples[i];
      frames.push_back({data.reader->key(sample.unit, sample.offset),
                        std::string(as_text(batch->image(i))), sample.decoded.frame});
    }
  }
  return frames;
}

}  // namespace

TEST_CASE("one plan gives the same clips whatever the threads and batches", "[loader]") {
  if (skips_video()) return;
  const Folder folder;
  write_ramps(folder.path() + "/a.mp4", 1);
  write_ramps(folder.path() + "/b.mp4", 2);
  const Dataset data = open_dataset({folder.path()}, {.frame_step = 2, .clip = 3});
  for (const std::size_t buffer : {0, 12, 1000}) {
    const Transform crop{.fit = Fit::random_crop};
    const auto frames =
        load_frames(data, {.transform = crop, .threads = 1, .shuffle_buffer = buffer});
    REQUIRE(frames.size() == kVideoFrames);
    std::set<double> crops;
    for (std::size_t i = 0; i < frames.size(); ++i) {
      CHECK(frames[i].place == frames[i / 3 * 3].place);
      crops.insert(frames[i].place.left + frames[i].place.width);
    }
    CHECK(crops.size() > 10);
    CHECK(frames == load_frames(data, {.batch_size = 1,
                                       .transform = crop,
                                       .threads = 6,
                                       .engine = "sync",
                                       .prefetch = 1,
                                       .shuffle_buffer = buffer}));
    CHECK(frames ==
          load_frames(
              data, {.batch_size = 7, .transform = crop, .threads = 3, .shuffle_buffer = buffer}));
  }
  Loader abandoned(data.reader, {.batch_size = 3, .threads = 4});
  abandoned.start();
  CHECK(abandoned.next());
}

TEST_CASE("a video with bytes changed anywhere loads whole clips, or is refused", "[loader]") {
  if (skips_video()) return;
  const Folder folder;
  const std::string path = folder.path() + "/a.mp4";
  write_ramps(path, 2);
  const std::string sound = read_text(path).value_or("");
  Random random(1);
  int incomplete = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::string bytes = sound;
    for (int i = 0; i < 4; ++i)
      bytes[random.below(bytes.size())] = static_cast<char>(random.next());
    write_file(path, as_bytes(bytes));
    try {
      const Dataset data = open_dataset({path}, {.limits = {.max_pixels = 1 << 20}, .clip = 4});
      const std::size_t frames = load_frames(data, {.batch_size = 5, .threads = 2}).size();
      CHECK(frames % 4 == 0);
      incomplete += frames < kVideoFrames ? 1 : 0;
    } catch (const UsageError& error) {
      CHECK_THAT(error.what(), says("a.mp4"));
    }
  }
  CHECK(incomplete > 5);
}

}  // namespace feedbench::test
