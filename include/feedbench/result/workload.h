#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

/// A job as plain data, with no name and no pixel of the user's. docs/workloads.md defines each
/// field.
namespace feedbench {

/// Samples that are alike.
struct SampleKind {
  static constexpr const char* kOpaque = "none";

  double share = 1;  ///< Of all samples. The shares need not add up to 1.
  double bytes = 0;
  double deviation_bytes = 0;   ///< Only opaque samples have one.
  std::string codec = kOpaque;  ///< An ImageFormat's name, or "pixels".
  int width = 0;
  int height = 0;
  int channels = 3;
  int chroma_step_x = 2;  ///< As in JpegOptions.
  int chroma_step_y = 2;
  bool progressive = false;
  bool lossless = false;  ///< Of a WebP.

  bool is_opaque() const { return codec == kOpaque; }
  double pixels() const { return static_cast<double>(width) * height; }
  bool operator==(const SampleKind&) const = default;
};

struct WorkloadData {
  std::string like;  ///< A SyntheticKind, whose images are taken in place of `sizes`.
  std::vector<SampleKind> sizes;
  std::uint64_t samples = 0;        ///< Of the real set. A run makes only as many as it needs.
  std::string container = "files";  ///< A Format's name.
  double samples_per_file = 1;
  bool indexed = true;  ///< Else each shard is read from its start to its end.
  bool gzip = false;

  // Of frames that are decoded in groups.
  double keyframe_interval = 0;
  int frame_step = 1;
  int clip = 1;
  double mask_bytes = 0;  ///< Of each image's mask, on average; 0 without masks.

  double mean_bytes() const;
  bool has_images() const { return !like.empty() || !sizes.at(0).is_opaque(); }
  bool operator==(const WorkloadData&) const = default;
};

/// What one accelerator takes.
struct TrainingStep {
  int batch = 0;
  double step_ms = 0;

  bool operator==(const TrainingStep&) const = default;
};

/// How the data is loaded and measured: the flags of `run`. 0 and empty mean its defaults.
struct WorkloadSettings {
  std::vector<std::string> readers;
  std::vector<int> batches;
  std::string decoder = "turbo";
  std::string engine = "auto";
  int threads = 0;
  int depth = 0;
  std::uint64_t shuffle_buffer = 0;
  double cpu_ms_per_image = 0;  ///< Of another loader. Each decode is drawn out to that.

  int width = 256;
  int height = 256;
  std::string fit = "stretch";
  std::string dtype = "float32";
  std::string layout = "nchw";
  double crop_share = 1;
  std::string augment;
  bool upright = true;
  int bits = 16;
  std::vector<double> mean;
  std::vector<double> deviation;

  std::string accelerator;  ///< A preset's key. Without one, the next two give the step.
  double step_ms = 0;
  double step_images_per_s = 0;
  int accelerators = 1;
  int streams = 0;
  double fps = 30;
  double stream_seconds = 3;
  double checkpoint_bytes = 0;
  double checkpoint_every_seconds = 0;

  std::string cache = "cold";
  std::uint64_t samples_per_pass = 0;
  int repetitions = 3;
  double seconds = 0;
  std::uint64_t seed = 0;
  bool probe = true;
  bool only_probe = false;  ///< It came from `probe`, and loads nothing.
  bool write = false;
  double sustain_seconds = 0;
  int ranks = 1;
};

struct Workload {
  // Only a preset has these three.
  std::string name;
  std::string model;   ///< Such as "ResNet-50".
  std::string source;  ///< Where its figures come from.

  std::optional<WorkloadData> data;  ///< Unset if no sample was seen.
  std::map<std::string, TrainingStep> accelerators;
  WorkloadSettings settings;
};

/// A few kinds that stand for `samples`, of which each is one that was seen.
std::vector<SampleKind> summarise_samples(const std::vector<SampleKind>& samples);

/// Throws UsageError, which names the key, for a figure that no run could use.
void check_workload(const Workload& workload);

}  // namespace feedbench
