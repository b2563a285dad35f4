#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <vector>

#include "feedbench/core/file.h"
#include "feedbench/decode/jpeg_encoder.h"
#include "feedbench/loader/loader.h"
#include "feedbench/readers/dataset.h"

namespace feedbench::test {

/// A folder that goes away with its contents.
class Folder {
 public:
  explicit Folder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  Folder(const Folder&) = delete;
  ~Folder();

  std::string path(const std::string& name = "") const { return path_ + "/" + name; }
  /// Makes the folders above it too, and returns its path.
  std::string write(const std::string& name, std::string_view content) const;

 private:
  std::string path_;
};

/// For tests that try each byte of a file. The sanitizers' builds are not optimised, and an
/// emulator is slow to start threads, so there they take every 13th.
#if !defined(__OPTIMIZE__) || defined(FEEDBENCH_EMULATED)
inline constexpr std::size_t kByteStep = 13;
#else
inline constexpr std::size_t kByteStep = 1;
#endif

/// Time passes only when somebody sleeps, or spends some.
class TestClock final : public TimeSource {
 public:
  Instant now() const override { return Instant(Duration(ticks_)); }
  void sleep_until(Instant instant) override {
    const Duration::rep wanted = instant.time_since_epoch().count();
    for (Duration::rep seen = ticks_;
         seen < wanted && !ticks_.compare_exchange_weak(seen, wanted);) {
    }
  }
  void spend(Duration duration) { ticks_ += duration.count(); }

 private:
  std::atomic<Duration::rep> ticks_ = 1;
};

/// A textured picture that differs for every seed.
std::vector<std::uint8_t> picture(int width, int height, std::uint64_t seed, int noise = 40);
std::string jpeg(std::uint64_t seed, int width = 24, int height = 16,
                 const JpegOptions& options = {});

/// `image` with an EXIF block that holds this orientation.
std::string with_orientation(const std::string& image, int orientation);

std::string deflate_as(std::string_view bytes, bool gzip);
std::string tar_of(const std::vector<std::pair<std::string, std::string>>& members,
                   bool pax = false);
/// Records of `jpeg(i)` with label i.
std::string tfrecord_of(int count);

struct Epoch {
  std::vector<std::string> keys;
  std::vector<std::int64_t> labels;
  std::vector<std::size_t> batch_sizes;
  std::vector<std::uint64_t> positions;
  std::string tensors;
  std::vector<Problem> problems;
  Stats stats;
};

/// Small uint8 images in batches of 4, with bad samples skipped.
LoaderOptions small_options();
Epoch load(const std::shared_ptr<const Reader>& reader, LoaderOptions options, const Plan& plan);
/// Leaves shards without an index as they are.
inline const ShardOptions kAsStreams{.builds_indexes = false};
/// Unshuffled.
Epoch load(const std::string& path, const LoaderOptions& options = small_options(),
           const ShardOptions& shards = kAsStreams);

/// Those that run here. A missing io_uring is said aloud.
std::vector<std::string> engines();

}  // namespace feedbench::test
