#include "feedbench/prepare/prepare.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <unordered_set>

#include "feedbench/core/mutex.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "feedbench/host/page_cache.h"
#include "feedbench/prepare/recode.h"
#include "feedbench/prepare/scratch.h"
#include "prepare/destination.h"

namespace feedbench {
namespace {

namespace fs = std::filesystem;

std::uint64_t hash_text(std::uint64_t hash, std::string_view text) {
  for (const char c : text)
    hash = (hash ^ static_cast<std::uint8_t>(c)) * 0x100000001B3ULL;  // FNV-1a.
  return mix_seed(hash, text.size());
}

// Everything that decides the output, so that a rerun can tell whether it is the same job.
std::string recipe_of(const Dataset& source, const PrepareOptions& options) {
  std::uint64_t hash = 0;
  const std::span<const Unit> units = source.reader->units();
  for (std::size_t i = 0; i < units.size(); ++i)
    hash = mix_seed(hash_text(hash, source.reader->key(i, units[i].offset)), units[i].size);
  const Transform& transform = options.loader.transform;
  const std::string size =
      options.shorter_side > 0
          ? fmt::format("shorter {} upright={}", options.shorter_side, transform.upright)
      : options.resize ? fmt::format("{}x{} {} upright={}", transform.width, transform.height,
                                     name_of(transform.fit), transform.upright)
                       : "original";
  return fmt::format(
      "feedbench prepared 1\nsource {:016x}\nformat {}\nsize {}\nshards {} shuffle={} seed={}\n",
      hash, name_of(options.format), size, options.shard_bytes, options.shuffle, options.seed);
}

// How far a conversion has come. All before `position` in the plan is safely stored.
struct Progress {
  std::uint64_t position = 0;
  std::uint64_t samples = 0;
  std::uint64_t shards = 0;

  static Progress parse(const std::string& text) {
    const auto fields = split(text);
    const auto at = [&](std::size_t i) {
      return i < fields.size() ? parse_number<std::uint64_t>(fields[i]).value_or(0) : 0;
    };
    return {at(0), at(1), at(2)};
  }
  std::string text() const { return fmt::format("{} {} {}\n", position, samples, shards); }
};

class Converter {
 public:
  Converter(const Dataset& source, const std::string& destination, PrepareOptions options)
      : source_(source),
        reader_(*source.reader),
        options_(std::move(options)),
        loading_(recoding_options(options_.loader,
                                  options_.resize ? Recoding::resize : Recoding::keep_if_good,
                                  options_.shorter_side)),
        loader_(source.reader, loading_),
        destination_(destination, recipe_of(source, options_)) {}

  Prepared run() {
    const bool to_files = options_.format == DatasetFormat::files;
    Plan plan = make_plan(reader_.units(),
                          {.shuffle = options_.shuffle && !to_files, .seed = options_.seed});
    if (to_files && source_.format == DatasetFormat::files) {
      name_copies();
      std::erase_if(plan.units, [&](std::uint32_t unit) {
        return is_whole(destination_.path_of(copy_name(unit)));
      });
      result_.already_there = reader_.units().size() - plan.units.size();
    } else if (!to_files) {
      progress_ = Progress::parse(destination_.progress());
      for (std::uint64_t i = 0; i < progress_.shards; ++i) {
        if (!is_whole(shard_path(i))) progress_ = {};  // Somebody removed one: start again.
      }
      plan.resume_at = progress_.position;
      result_.already_there = progress_.samples;
    }
    require_space();
    loader_.start(std::move(plan));
    to_files ? write_files() : write_shards();
    result_.skipped = loader_.stats().skipped;
    return result_;
  }

 private:
  // After a power cut, a file that was renamed but not flushed is empty.
  static bool is_whole(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 && status.st_size > 0;
  }

  void require_space() {
    Plan plan = make_plan(reader_.units());
    plan.records = 64;
    LoaderOptions quiet = loading_;
    quiet.skip_bad_samples = true;
    quiet.on_problem = nullptr;
    Loader trial(source_.reader, quiet);
    trial.start(std::move(plan));
    double bytes = 0;
    const double overhead = format_of(options_.format).written_overhead_bytes;
    while (const auto batch = trial.next())
      bytes += static_cast<double>(batch->samples[0].decoded.attachment.size()) + overhead;
    const Stats stats = trial.stats();
    double shard_bytes = 0;
    for (const Unit& unit : reader_.units()) shard_bytes += static_cast<double>(unit.size);
    const auto counted = total_records(reader_.units());
    const double samples =
        counted ? static_cast<double>(*counted)
                : ratio(shard_bytes * static_cast<double>(stats.images), stats.encoded_bytes);
    destination_.require_space((samples - static_cast<double>(result_.already_there)) *
                               ratio(bytes, stats.images));
  }

  // A copy keeps its path under the source. A name that is not a JPEG's gains ".jpg".
  std::string plain_name(std::uint32_t unit) const {
    fs::path name;
    for (const fs::path& part : fs::path(reader_.key(unit, {})).relative_path().lexically_normal())
      name /= part == ".." ? "_" : part;
    const std::string extension = extension_of(name.native());
    return name.string() + (extension == "jpg" || extension == "jpeg" ? "" : ".jpg");
  }

  std::string copy_name(std::uint32_t unit) const {
    return plain_name(unit) + (clashes_.contains(unit) ? fmt::format(".{}.jpg", unit) : "");
  }

  void name_copies() {
    std::unordered_set<std::uint64_t> taken;
    for (std::uint32_t unit = 0; unit < reader_.units().size(); ++unit) {
      if (!taken.insert(hash_text(0, plain_name(unit))).second) clashes_.insert(unit);
    }
    // Empty ones too, or the labels of later classes would shift.
    for (const std::string& name : source_.classes)
      fs::create_directories(destination_.path_of(name));
  }

  void write_files() {
    struct Copy {
      std::string path;
      std::string bytes;
    };
    std::vector<Copy> copies;
    const auto write_copies = [&] {
      parallel_for(copies.size(), waiting_threads(), [&](std::size_t i) {
        std::error_code reported_by_the_write;
        fs::create_directories(fs::path(copies[i].path).parent_path(), reported_by_the_write);
        write_file(copies[i].path, as_bytes(copies[i].bytes));
      });
      copies.clear();
    };
    std::string labels;
    while (auto batch = loader_.next()) {
      Sample& sample = batch->samples[0];
      const std::string name = source_.format == DatasetFormat::files
                                   ? copy_name(sample.unit)
                                   : fmt::format("{:09}.jpg", sample.position);
      if (source_.format != DatasetFormat::files)
        labels += fmt::format("{} {}\n", name, batch->labels[0]);
      count(sample);
      copies.push_back({destination_.path_of(name), std::move(sample.decoded.attachment)});
      if (copies.size() == 128) write_copies();
    }
    write_copies();
    if (source_.classes.empty()) write_labels(std::move(labels));
    flush_file_system(destination_.path_of(""));
  }

  // Labels that came from a list or from records have no folders to live in.
  void write_labels(std::string lines) {
    std::vector<Record> records;
    bool any_label = !lines.empty();
    for (std::uint32_t unit = 0;
         source_.format == DatasetFormat::files && unit < reader_.units().size();
         ++unit, records.clear()) {
      reader_.unpack(unit, {}, records);
      any_label = any_label || records[0].label != kNoLabel;
      if (is_whole(destination_.path_of(copy_name(unit))))
        lines += fmt::format("{} {}\n", copy_name(unit), records[0].label);
    }
    if (any_label) write_file(destination_.path_of("labels.txt"), as_bytes(lines));
  }

  std::string shard_path(std::uint64_t number) const {
    return destination_.path_of(fmt::format("shard-{:05}.{}", number, name_of(options_.format)));
  }

  void write_shards() {
    std::unique_ptr<ShardWriter> shard;
    const auto finish_shard = [&] {
      shard->finish(true);
      shard.reset();
      ++progress_.shards;
      destination_.save_progress(progress_.text());
    };
    while (const auto batch = loader_.next()) {
      const Sample& sample = batch->samples[0];
      if (!shard) shard = format_of(options_.format).make_writer(shard_path(progress_.shards));
      shard->add(reader_.key(sample.unit, sample.offset), as_bytes(sample.decoded.attachment),
                 batch->labels[0]);
      progress_.position = batch->position();
      ++progress_.samples;
      count(sample);
      if (shard->size_bytes() >= options_.shard_bytes) finish_shard();
    }
    if (shard) finish_shard();
  }

  void count(const Sample& sample) {
    ++result_.written;
    result_.bytes += sample.decoded.attachment.size();
    if (options_.on_progress) options_.on_progress(result_.already_there + result_.written);
  }

  const Dataset& source_;
  const Reader& reader_;
  PrepareOptions options_;
  LoaderOptions loading_;
  Loader loader_;  // Before the destination, so that a wrong option leaves nothing behind.
  Destination destination_;
  std::unordered_set<std::uint32_t> clashes_;
  Progress progress_;
  Prepared result_;
};

}  // namespace

Prepared prepare(const Dataset& source, const std::string& destination,
                 const PrepareOptions& options) {
  if (is_inside(destination, source.folders))
    throw UsageError(destination + ": it lies inside the data set, which is never written to");
  if (options.format != DatasetFormat::files && !format_of(options.format).make_writer)
    throw UsageError(format_of(options.format).title + " shards can be read, but not written");
  PrepareOptions complete = options;
  complete.resize =
      options.resize || options.shorter_side > 0 || options.format == DatasetFormat::files;
  return Converter(source, destination, std::move(complete)).run();
}

Prepared write_synthetic_set(const std::string& destination, SyntheticKind kind,
                             std::uint64_t count, std::uint64_t seed,
                             const std::function<void(std::uint64_t)>& on_progress) {
  const Destination folder(destination, fmt::format("feedbench synthetic 1\nkind {} seed {}\n",
                                                    static_cast<int>(kind), seed));
  const auto path_of = [&](std::uint64_t i) { return folder.path_of(fmt::format("{:07}.jpg", i)); };
  Prepared result;
  for (std::uint64_t i = 0; i < count && fs::exists(path_of(i)); ++i) ++result.already_there;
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
