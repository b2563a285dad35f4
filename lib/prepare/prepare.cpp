#include "feedbench/prepare/prepare.h"

#include <fmt/format.h>

#include <filesystem>
#include <set>

#include "feedbench/core/mutex.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "feedbench/prepare/recode.h"
#include "feedbench/prepare/scratch.h"
#include "feedbench/readers/arrays.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/scan.h"
#include "feedbench/readers/video.h"
#include "prepare/field_mover.h"
#include "prepare/stamps.h"

namespace feedbench {
namespace {

// Enough for eight workers on each of two GPUs.
constexpr int kUsualFewestShards = 16;
constexpr std::uint64_t kSizedSamples = 64;
constexpr std::uint64_t kSizedArrayBytes = 64 << 20;
// Smaller streams are counted, so that their shards come out even.
constexpr double kCountedBytes = 256 << 20;
// Of bare planes: less than most videos get.
constexpr double kUsualVideoCompression = 20;

// A file that is not there, or can never be a sample, is a bad one. Any other may be read next
// time.
bool may_pass(int read_error) {
  return read_error != 0 && read_error != ENOENT && read_error != ENOTDIR && read_error != ELOOP &&
         read_error != EFBIG && read_error != ESPIPE && read_error != EISDIR;
}

void require_fitting_arrays(const Reader& source, const Format& format,
                            const PrepareOptions& options) {
  const ArrayFacts* arrays = source.arrays();
  if (format.holds_arrays() && (arrays == nullptr || options.resize || options.shorter_side > 0))
    throw UsageError(fmt::format("{}: only arrays can be written as {}, and they keep their size",
                                 source.path(0), format.name));
  if (!format.holds_arrays() && arrays != nullptr && !arrays->are_images)
    throw UsageError(source.path(0) +
                     ": its arrays are no images, so they can only be written as npy or hdf5");
}

class Converter {
 public:
  Converter(const Dataset& source, const std::string& destination, PrepareOptions options)
      : source_(source),
        options_(std::move(options)),
        makes_video_(format_of(options_.format).is_video),
        makes_arrays_(format_of(options_.format).holds_arrays()),
        loading_(recoding_options(*source.reader, options_.loader,
                                  makes_video_      ? Recoding::ycbcr
                                  : makes_arrays_   ? Recoding::keep
                                  : options_.resize ? Recoding::resize
                                                    : Recoding::keep_if_good,
                                  options_.shorter_side)),
        destination_(checked(destination), recipe_of(source, options_)),
        old_stamps_(destination_.has_output() ? destination_.stamps() : std::nullopt) {
    if (destination_.has_output() && !old_stamps_)
      throw UsageError(destination +
                       ": it has no record of what its source was like, so it can be read but not "
                       "continued; give a new or empty folder");
    if (options_.resize && !makes_video_)
      loading_ = with_moving_fields(std::move(loading_), source);
    if (!options_.drop_fields) reader_ = source.reader->with_fields({});
    if (!reader_) reader_ = source.reader;
  }

  Prepared run() {
    const ConversionJob job{source_, *reader_, options_, destination_};
    const std::unique_ptr<Output> output = makes_video_    ? make_video_output(job)
                                           : makes_arrays_ ? make_array_output(job)
                                           : options_.format == DatasetFormat::files
                                               ? make_file_output(job)
                                               : make_shard_output(job);
    result_.already_there = output->stored_samples();
    const auto stamps = stamps_of(job);
    if (old_stamps_) require_same_source(stamps, output->stored_units());
    const double samples = require_space();

    destination_.mark_unfinished();
    destination_.save_stamps(stamps);
    convert(output->begin(samples), *output);
    output->finish();
    result_.bytes = output->written_bytes().value_or(result_.bytes);
    write_classes();
    if (result_.unread == 0) destination_.mark_finished();
    add_notes();
    return result_;
  }

 private:
  // So that a wrong option leaves nothing behind.
  std::string checked(const std::string& destination) const {
    const Loader unused(source_.reader, loading_);
    return destination;
  }

  void require_same_source(const std::vector<std::uint64_t>& stamps,
                           const std::vector<bool>& stored) const {
    for (std::size_t unit = 0; unit < stamps.size(); ++unit) {
      if (!stored[unit] ||
          (old_stamps_ && unit < old_stamps_->size() && (*old_stamps_)[unit] == stamps[unit]))
        continue;
      throw UsageError(fmt::format(
          "{}: it was prepared from other data: the size, time, label or fields of {} are not "
          "what they were; give a new or empty folder",
          destination_.path_of(""), reader_->path(unit)));
    }
  }

  // Returns the source's samples, or an estimate.
  double require_space() {
    Plan plan = make_plan(reader_->units());
    const ArrayFacts* arrays = source_.reader->arrays();
    plan.records =
        arrays == nullptr
            ? kSizedSamples
            : std::clamp<std::uint64_t>(kSizedArrayBytes / arrays->largest_bytes, 1, kSizedSamples);
    LoaderOptions quiet = loading_;
    quiet.skip_bad_samples = true;
    quiet.on_problem = nullptr;
    Loader trial(reader_, quiet);
    trial.start(std::move(plan));
    double bytes = 0;
    const double overhead = format_of(options_.format).written_overhead_bytes;
    while (const auto batch = trial.next()) {
      const Sample& sample = batch->samples[0];
      bytes += static_cast<double>(sample.decoded.attachment.size()) + overhead;
      if (!sample.extras) continue;
      for (const SampleField& field : sample.extras->fields) {
        for (const auto& file : field.as_files())
          bytes += static_cast<double>(file.second.size()) + overhead / 2;
      }
    }
    if (makes_video_) bytes /= kUsualVideoCompression;
    const Stats stats = trial.stats();
    double shard_bytes = 0;
    for (const Unit& unit : reader_->units()) shard_bytes += static_cast<double>(unit.size);
    auto counted = total_records(reader_->units());
    if (!counted && shard_bytes <= kCountedBytes)
      counted = total_records(count_records(*source_.reader, *store_of(*source_.reader)));
    const double samples =
        counted ? static_cast<double>(*counted)
                : ratio(shard_bytes * static_cast<double>(stats.images), stats.encoded_bytes);
    destination_.require_space((samples - static_cast<double>(result_.already_there)) *
                               ratio(bytes, stats.images));
    return samples;
  }

  void convert(Plan plan, Output& output) {
    LoaderOptions loading = loading_;
    if (options_.shuffle && options_.format != DatasetFormat::files && !makes_arrays_)
      loading.shuffle_buffer = source_.suited_shuffle_buffer;
    std::set<std::string> lost(source_.empty_shards.begin(), source_.empty_shards.end());
    loading.on_problem = [&](const Problem& problem) {
      // A shard's records have no names under which they could be fetched later.
      if (may_pass(problem.read_error) && source_.format != DatasetFormat::files)
        throw Error(describe(problem) + "; the same command goes on from there");
      if (problem.is_loss) lost.insert(problem.path);
      result_.unread += may_pass(problem.read_error) ? 1 : 0;
      if (loading_.on_problem) loading_.on_problem(problem);
    };
    Loader loader(reader_, loading);
    loader.start(std::move(plan));
    while (auto batch = loader.next()) {
      Sample& sample = batch->samples[0];
      ++result_.written;
      result_.bytes += sample.decoded.attachment.size();
      masks_ +=
          options_.resize && sniff_image(as_bytes(sample.decoded.attachment)) == ImageFormat::png
              ? 1
              : 0;
      if (sample.extras) {
        for (const SampleField& field : sample.extras->fields) fields_.insert(field.name);
      }
      output.add(sample, batch->labels[0]);
      if (options_.on_progress) options_.on_progress(result_.already_there + result_.written);
    }
    result_.skipped = loader.stats().skipped;
    result_.lost_files = lost.size();
  }

  // A YOLO set has them in its YAML.
  void write_classes() const {
    if (source_.classes.empty() || (source_.yolo && options_.format == DatasetFormat::files))
      return;
    std::string lines;
    for (std::string name : source_.classes) {
      std::replace(name.begin(), name.end(), '\n', ' ');
      lines += name + "\n";
    }
    write_file(destination_.path_of(kClassList), as_bytes(lines));
  }

  void add_notes() {
    std::vector<std::string>& notes = result_.notes;
    if (makes_video_)
      notes.emplace_back("The copies hold only the pictures, evenly spaced in time, and no sound.");
    if (source_.yolo && options_.format == DatasetFormat::files && !options_.drop_fields) {
      notes.emplace_back("The copy is a YOLO set: train on its data.yaml.");
    } else if (!fields_.empty()) {
      notes.push_back(fmt::format(
          "The fields {} were carried along{}.", quoted_names({fields_.begin(), fields_.end()}),
          options_.resize ? ", and any masks and boxes fit the copies" : ""));
    }
    if (masks_ > 0)
      notes.push_back(fmt::format(
          "{} images look like masks, so they were resized by nearest and stay PNGs.", masks_));
    if (source_.ignored > 0 && !source_.labels_are_listed && source_.format == DatasetFormat::files)
      notes.push_back(
          fmt::format("Of the {} entries that are no images, only those that are named as one's "
                      "fields are copied.",
                      source_.ignored));
  }

  const Dataset& source_;
  PrepareOptions options_;
  bool makes_video_;
  bool makes_arrays_;
  LoaderOptions loading_;
  Destination destination_;
  std::optional<std::vector<std::uint64_t>> old_stamps_;
  std::shared_ptr<const Reader> reader_;
  std::set<std::string> fields_;
  std::uint64_t masks_ = 0;
  Prepared result_;
};

}  // namespace

bool can_prepare(DatasetFormat format) {
  return format == DatasetFormat::files || format_of(format).make_writer ||
         format_of(format).holds_arrays() || format_of(format).is_video;
}

Prepared prepare(const Dataset& source, const std::string& destination,
                 const PrepareOptions& options) {
  if (is_inside(destination, source.folders) || is_inside(destination, source.listed_folders))
    throw UsageError(destination + ": it lies inside the data set, which is never written to");
  const Format& format = format_of(options.format);
  if (format.is_video) {
    if (videos_of(*source.reader) == nullptr)
      throw UsageError(source.reader->path(0) + ": only videos can be written as videos");
    if (const std::string why = why_no_video_writer(); !why.empty()) throw UsageError(why);
  } else if (!can_prepare(options.format)) {
    throw UsageError(format.title + " shards can be read, but not written");
  } else if (options.keyframe_interval != 0) {
    throw UsageError(option_name("keyframe_interval", "--keyframes") +
                     " is only for the video format");
  }
  require_fitting_arrays(*source.reader, format, options);
  PrepareOptions complete = options;
  // Frames have no bytes to keep, so they keep their size.
  if (source.reader->groups() != nullptr && !options.resize && options.shorter_side == 0 &&
      options.format != DatasetFormat::files)
    complete.shorter_side = Transform::kLargestSide;
  complete.resize =
      options.resize || complete.shorter_side > 0 || options.format == DatasetFormat::files;
  if (!options.fewest_shards && options.shard_bytes == PrepareOptions().shard_bytes)
    complete.fewest_shards = kUsualFewestShards;
  try {
    return Converter(source, destination, std::move(complete)).run();
  } catch (const UnmovableField& why) {
    throw UsageError(fmt::format("{}: {}, so it cannot be resized. Pack it as it is, or give {}.",
                                 source.reader->path(0), why.what(),
                                 option_name("drop_fields", "--drop-fields")));
  }
}

Prepared write_synthetic_set(const std::string& destination, SyntheticKind kind,
                             std::uint64_t count, std::uint64_t seed,
                             const std::function<void(std::uint64_t)>& on_progress) {
  const Destination folder(destination, fmt::format("feedbench synthetic 1\nkind {} seed {}\n",
                                                    static_cast<int>(kind), seed));
  const auto path_of = [&](std::uint64_t i) { return folder.path_of(fmt::format("{:07}.jpg", i)); };
  Prepared result;
  for (std::uint64_t i = 0; i < count && std::filesystem::exists(path_of(i)); ++i)
    ++result.already_there;
  folder.require_space(static_cast<double>(count - result.already_there) *
                       (kind == SyntheticKind::camera ? 6e6 : 1.2e5));
  Mutex mutex;  // Guards `result` and `on_progress`.
  parallel_for(count - result.already_there, default_threads(), [&](std::size_t i) {
    const std::uint64_t number = result.already_there + i;
    const std::string image = make_synthetic_jpeg(kind, mix_seed(seed, number));
    write_file(path_of(number), as_bytes(image));
    const MutexLock lock(mutex);
    ++result.written;
    result.bytes += image.size();
    if (on_progress) on_progress(result.already_there + result.written);
  });
  return result;
}

}  // namespace feedbench
