#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "feedbench/core/text.h"
#include "prepare/output.h"

namespace feedbench {
namespace {

// All before `position` in the plan is safely stored, but for the `holes`.
struct Progress {
  std::uint64_t position = 0;
  std::uint64_t samples = 0;
  std::uint64_t shards = 0;
  std::vector<std::uint32_t> holes;  // Files that were skipped.

  static Progress parse(const std::string& text, std::size_t units) {
    std::vector<std::uint64_t> numbers;
    for (const std::string_view field : split(text))
      numbers.push_back(parse_number<std::uint64_t>(field).value_or(0));
    numbers.resize(std::max<std::size_t>(numbers.size(), 3));
    Progress progress{numbers[0], numbers[1], numbers[2], {numbers.begin() + 3, numbers.end()}};
    std::erase_if(progress.holes, [&](std::uint32_t unit) { return unit >= units; });
    return progress;
  }

  std::string text() const {
    return fmt::format("{} {} {}\n{}", position, samples, shards, fmt::join(holes, "\n"));
  }
};

class ShardOutput final : public Output {
 public:
  explicit ShardOutput(const ConversionJob& job)
      : job_(job),
        plan_(make_plan(job.reader.units(),
                        {.shuffle = job.options.shuffle, .seed = job.options.seed})),
        progress_(Progress::parse(job.destination.progress(), plan_.units.size())) {
    for (std::uint64_t i = 0; i < progress_.shards; ++i) {
      if (!is_whole(shard_path(i))) progress_ = {};  // Somebody removed one: start again.
    }
  }

  std::vector<bool> stored_units() const override {
    std::vector<bool> stored(plan_.units.size(),
                             !job_.has_file_per_sample() && progress_.position > 0);
    if (!job_.has_file_per_sample()) return stored;
    for (std::size_t i = 0; i < files_done(); ++i) stored[plan_.units[i]] = true;
    for (const std::uint32_t unit : progress_.holes) stored[unit] = false;
    return stored;
  }

  std::uint64_t stored_samples() const override { return progress_.samples; }

  Plan begin(double expected_samples) override {
    if (const int shards = job_.options.fewest_shards.value_or(1); shards > 1)
      most_samples_ =
          static_cast<std::uint64_t>(std::max(std::ceil(expected_samples / shards), 1.0));
    if (job_.has_file_per_sample()) {
      plan_.units.erase(plan_.units.begin(),
                        plan_.units.begin() + static_cast<std::ptrdiff_t>(files_done()));
      retried_ = std::exchange(progress_.holes, {});
      plan_.units.insert(plan_.units.begin(), retried_.begin(), retried_.end());
    } else {
      plan_.resume_at = progress_.position;
    }
    return plan_;
  }

  void add(Sample& sample, std::int64_t label) override {
    if (!shard_) shard_ = format_of(job_.options.format).make_writer(shard_path(progress_.shards));
    Extras extras = sample.extras ? *sample.extras : Extras();
    if (job_.options.resize &&
        sniff_image(as_bytes(sample.decoded.attachment)) == ImageFormat::jpeg)
      extras.image_field = as_jpeg(extras.image_field);
    shard_->add_with_extras(job_.reader.key(sample.unit, sample.offset),
                            as_bytes(sample.decoded.attachment), label, extras);
    ++progress_.samples;
    if (job_.has_file_per_sample()) {
      while (next_ < sample.position) pass_file(false);
      pass_file(true);
    } else {
      progress_.position = sample.position + 1;
    }
    if (++in_shard_ >= most_samples_ || shard_->size_bytes() >= job_.options.shard_bytes) save();
  }

  void finish() override {
    while (job_.has_file_per_sample() && next_ < plan_.units.size()) pass_file(false);
    save();
  }

 private:
  static std::string as_jpeg(const std::string& field) {
    const std::string extension = extension_of("." + field);
    if (extension == "jpg" || extension == "jpeg") return field;
    return has_image_extension("." + field)
               ? field.substr(0, field.size() - extension.size()) + "jpg"
               : field;
  }

  std::size_t files_done() const {
    return std::min<std::size_t>(progress_.position, plan_.units.size());
  }

  std::string shard_path(std::uint64_t number) const {
    return job_.destination.path_of(
        fmt::format("shard-{:05}.{}", number, name_of(job_.options.format)));
  }

  void pass_file(bool is_stored) {
    if (!is_stored) progress_.holes.push_back(plan_.units[next_]);
    if (next_++ >= retried_.size()) ++progress_.position;
  }

  void save() {
    if (shard_) {
      shard_->finish(true);
      shard_.reset();
      in_shard_ = 0;
      ++progress_.shards;
    }
    Progress saved = progress_;
    for (std::size_t i = next_; i < retried_.size(); ++i) saved.holes.push_back(retried_[i]);
    job_.destination.save_progress(saved.text());
  }

  const ConversionJob& job_;
  Plan plan_;
  Progress progress_;
  std::vector<std::uint32_t> retried_;  // The plan starts with these.
  std::size_t next_ = 0;                // In the plan, for files.
  std::unique_ptr<ShardWriter> shard_;
  std::uint64_t in_shard_ = 0;
  std::uint64_t most_samples_ = kUnlimited;
};

}  // namespace

std::unique_ptr<Output> make_shard_output(const ConversionJob& job) {
  return std::make_unique<ShardOutput>(job);
}

}  // namespace feedbench
