#include <fmt/format.h>

#include <filesystem>
#include <map>
#include <set>

#include "feedbench/prepare/video_copier.h"
#include "prepare/output.h"

namespace feedbench {
namespace {

// A copy keeps its path under the source. A name that is not an MP4's gains ".mp4".
class VideoOutput final : public Output {
 public:
  explicit VideoOutput(const ConversionJob& job)
      : job_(job),
        copier_(job.reader, job.options.keyframe_interval, true,
                [this](std::uint32_t file) { return with_its_folder(paths_.at(file)); }) {
    std::set<std::string> names;
    for (const Unit& unit : job.reader.units()) {
      if (!paths_.contains(unit.file)) {
        std::string name = videos_of(job.reader)->file(unit.file).key;
        if (extension_of(name) != "mp4") name += ".mp4";
        if (!names.insert(name).second) name += fmt::format(".{}.mp4", unit.file);
        paths_[unit.file] = job.destination.path_of(name);
      }
      stored_.push_back(job.destination.has_output() && is_whole(paths_[unit.file]));
      stored_samples_ += stored_.back() ? unit.records : 0;
    }
  }

  std::vector<bool> stored_units() const override { return stored_; }
  std::uint64_t stored_samples() const override { return stored_samples_; }

  Plan begin(double /*expected_samples*/) override {
    // Empty ones too, or the labels of later classes would shift.
    for (const std::string& name : job_.source.classes)
      std::filesystem::create_directories(job_.destination.path_of(name));
    Plan plan = make_plan(job_.reader.units(), {.shuffle = false});
    std::erase_if(plan.units, [&](std::uint32_t unit) { return stored_[unit]; });
    return plan;
  }

  void add(Sample& sample, std::int64_t /*label*/) override { copier_.add(sample); }
  void finish() override { copier_.finish(); }
  std::optional<std::uint64_t> written_bytes() const override { return copier_.bytes(); }

 private:
  static std::string with_its_folder(const std::filesystem::path& path) {
    std::error_code reported_by_the_write;
    std::filesystem::create_directories(path.parent_path(), reported_by_the_write);
    return path;
  }

  const ConversionJob& job_;
  std::map<std::uint32_t, std::string> paths_;
  std::vector<bool> stored_;
  std::uint64_t stored_samples_ = 0;
  VideoCopier copier_;
};

}  // namespace

std::unique_ptr<Output> make_video_output(const ConversionJob& job) {
  return std::make_unique<VideoOutput>(job);
}

}  // namespace feedbench
