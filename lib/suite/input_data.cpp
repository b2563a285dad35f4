#include "suite/input_data.h"

#include <fmt/format.h>

#include <filesystem>

#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "feedbench/host/machine.h"
#include "feedbench/readers/masks.h"
#include "feedbench/readers/scan.h"
#include "suite/held_units.h"
#include "suite/workloads/twin.h"

namespace feedbench {
namespace {

// Enough for a mean size.
constexpr WorkLimit kSurveyLimit{256, 0.3, 32 << 20};
// Each form of the samples takes at most this share of the memory. Unless the user asked for more,
// it stops here, far past the size of any CPU's cache.
constexpr double kSampleMemoryShare = 1.0 / 8;
constexpr std::uint64_t kMostSampled = 20000;
constexpr std::uint64_t kMostSampledBytes = 256 << 20;
// More units than are resized in the time that there is. Evicting opens each.
constexpr std::size_t kMostEvicted = 4096;
constexpr std::size_t kMostEvictedRemotely = 512;

// A mount that holds a fiftieth of the data shows among these.
constexpr std::size_t kLocatedUnits = 200;

double bytes_in(std::span<const Unit> units) {
  double bytes = 0;
  for (const Unit& unit : units) bytes += static_cast<double>(unit.size);
  return bytes;
}

// Arrays are inflated before anybody sees their samples.
void scale_to_stored_bytes(WorkloadData& data, double mean_bytes) {
  const double share = ratio(mean_bytes, data.mean_bytes() + data.mask_bytes);
  for (SampleKind& kind : data.sizes) kind.bytes = std::max(std::round(kind.bytes * share), 1.0);
  data.mask_bytes = std::ceil(data.mask_bytes * share);
}

}  // namespace

std::string place_for_synthetic_data(const RunOptions& options) {
  if (!options.work_dir.empty()) return options.work_dir;
  // Synthetic images must not land among the user's own.
  if (may_write_in(".") && !looks_like_dataset(".")) return ".";
  return find_place_beside({std::filesystem::current_path()}).value_or(cache_folder());
}

Source users_source(const NamedReader& named, Session& session) {
  if (!named.reader || named.reader->units().empty())
    throw UsageError("the reader '" + named.name + "' has nothing to load");
  Source source{named.name, named.reader, std::nullopt, true};
  // A reader that does its own I/O may still name the file that it reads.
  const std::string path = named.reader->path(0);
  if (named.reader->units()[0].kind != Unit::Kind::supplied ||
      store_of(path)->status(path).error == 0)
    source.mount = session.mount_of(path);
  return source;
}

bool gauge_streams(Source& source, const EngineFactory& make_engine) {
  const std::span<const Unit> units = source.reader->units();
  if (total_records(units)) return false;
  Loader loader(
      source.reader,
      {.decoder = "none", .depth = 0, .make_engine = make_engine, .skip_bad_samples = true});
  source.file_bytes_per_record = 1;
  for (std::uint64_t bytes = 8 << 20;; bytes *= 4) {
    loader.start(sample_plan(source, bytes, false, {}));
    while (loader.next()) {
    }
    const Stats stats = loader.stats();
    const bool read_all = static_cast<double>(stats.bytes_read) >= bytes_in(units);
    if (stats.images < 16 && !read_all && bytes < 1 << 30) continue;
    source.file_bytes_per_record =
        ratio(stats.bytes_read, std::max<std::uint64_t>(stats.images + stats.skipped, 1));
    return read_all;
  }
}

InputData::InputData(const RunOptions& options, Session& session)
    : options_(options), session_(session) {
  if (!options.data.empty()) {
    open(options.data, options.shards);
  } else if (!options.own_readers.empty()) {
    source_ = users_source(options.own_readers[0], session);
    const std::string path = source_.reader->path(0);
    if (const auto local = source_.mount ? store_of(path)->local_path(path) : std::nullopt)
      data_.roots = {std::filesystem::path(*local).parent_path()};
  } else if (const WorkloadData& data = options.workload.data.value(); data.keyframe_interval > 0) {
    synthetic_ = true;
    const std::string place = place_for_synthetic_data(options);
    require_room(place, least_scratch_bytes(), "the synthetic data");
    const Scratch& scratch = session.scratch_in(place);
    session.progress("making synthetic data");
    write_grouped_twin(data, scratch.path() + "/twin", session.room_in(scratch) / 4);
    open({scratch.path() + "/twin"}, {.frame_step = data.frame_step, .clip = data.clip});
  } else {
    synthetic_ = true;
    has_images_ = data.has_images();
    data_.format = container_of_twin(data);
    source_.name = reader_of(data_.format);
  }
  if (!source_.capabilities().counts_requests) return;
  const std::shared_ptr<const Store> store = store_of(*source_.reader);
  list_requests_ = store->meter()->sent;
  session.limit_requests(*source_.mount, *store, options.max_requests,
                         options.samples > 0 || options.sustain_seconds > 0, options.seconds);
}

void InputData::open(const std::vector<std::string>& paths, ShardOptions shards) {
  session_.progress("listing the data");
  shards.builds_indexes = false;  // That would take longer than the run.
  shards.needed_fields = {{std::string(kMaskField)}};
  if (!shards.store && options_.loader.make_engine)
    shards.store = with_engine(store_of(paths[0]), options_.loader.make_engine);
  try {
    data_ = open_dataset(paths, shards);
  } catch (const UsageError&) {
    // With `--decoder none`, shards that hold no images can still be read.
    if (decodes_images(options_.loader.decoder)) throw;
    has_images_ = false;
    shards.opaque = true;
    data_ = open_dataset(paths, shards);
  }
  if (const ArrayFacts* facts = data_.reader->arrays()) has_images_ = facts->are_images;
  source_ = users_source({reader_of(data_.format), data_.reader}, session_);
  for (const std::string& note : data_.notes) session_.note(note);
  if (source_.capabilities().is_cached_here) find_mounts();
}

double InputData::least_scratch_bytes() const {
  const WorkloadData& data = options_.workload.data.value();
  const double each = data.has_images() ? data.mean_bytes() : std::min(data.mean_bytes(), 2e6);
  // Copies take half of the room.
  return 2 * std::max(Pass::kFewestImages * each, 1e6) * options_.team->size();
}

Packing InputData::packing() const {
  const WorkloadData& data = synthetic_ ? options_.workload.data.value() : description_;
  return {data_.format, data.samples_per_file, data.indexed, data.gzip};
}

void InputData::make_synthetic_samples() {
  session_.progress("making synthetic samples");
  const WorkloadData& data = options_.workload.data.value();
  const std::uint64_t seed = options_.seed + static_cast<std::uint64_t>(session_.team().rank());
  WorkLimit limit = sampling_limit(Recoding::keep);
  if (data.like.empty()) {
    limit.seconds = TimeBudget({.seconds = options_.seconds}).seconds_for(cost::kResizing);
    limit.bytes = std::min(limit.bytes, kMostSampledBytes);
  }
  const int threads = data.like.empty() ? default_threads() : options_.loader.threads;
  sample_sets_[Recoding::keep] =
      data.like.empty() ? make_twin_samples(data, seed, threads, limit)
                        : synthesise(parse_synthetic_kind(data.like), seed, threads, limit);
  source_.reader = sample_sets_[Recoding::keep].samples;
}

// Links may lead anywhere. One mount's counters and ceilings say nothing of data that lies on
// several.
void InputData::find_mounts() {
  const Reader& reader = *source_.reader;
  const std::size_t units = reader.units().size();
  std::vector<MountInfo> mounts(std::min(units, kLocatedUnits));
  std::vector<std::string> paths(mounts.size());
  const std::shared_ptr<const Store> store = store_of(reader);
  parallel_for(mounts.size(), waiting_threads(), [&](std::size_t i) {
    // At random, since the mounts may take turns.
    paths[i] = reader.path(units == mounts.size() ? i : mix_seed(0, i) % units);
    if (store->status(paths[i]).error == 0) mounts[i] = store->mount_of(paths[i]);
  });
  if (!source_.mount) return;
  const auto is_local = [](const MountInfo& mount) {
    return mount.backing != Backing::opaque && mount.backing != Backing::nfs;
  };
  bool can_be_proven = is_local(*source_.mount);
  std::set<std::string> devices = {source_.mount->device_number, ""};
  for (std::size_t i = 0; i < mounts.size(); ++i) {
    if (!devices.insert(mounts[i].device_number).second) continue;
    other_mounts_.push_back(session_.mount_of(paths[i]).facts.label);
    can_be_proven = can_be_proven && is_local(mounts[i]);
  }
  if (other_mounts_.empty()) return;
  source_.counted_as = MountInfo{.backing = can_be_proven ? Backing::device : Backing::opaque};
  session_.note(fmt::format("The data lies on {} and on {}, so its rows mix those mounts.",
                            source_.mount_label(), join_words(other_mounts_, "and")));
}

void InputData::survey() {
  DataShape shape;
  if (is_in_memory()) make_synthetic_samples();
  session_.progress("looking at the data");
  const std::span<const Unit> units = source_.reader->units();
  const bool counted = gauge_streams(source_, options_.loader.make_engine);
  shape.format = options_.data.empty() && !synthetic_ ? source_.name : name_of(data_.format);
  shape.synthetic = synthetic_;
  shape.mount = is_in_memory() ? "" : source_.mount_label();
  shape.files = data_.files;
  shape.samples = samples_ = total_records(units).value_or(
      std::llround(ratio(bytes_in(units), source_.file_bytes_per_record)));
  shape.samples_estimated = !total_records(units) && !counted;
  shape.shuffle_run = ratio(shape.samples, units.size());
  shape.classes = data_.classes.size();
  shape.ignored = data_.ignored;
  shape.list_seconds = data_.list_seconds;
  shape.other_mounts = other_mounts_;
  shape.label_file_per_image = data_.yolo && data_.format == DatasetFormat::files;
  shape.reads_per_epoch = reads_per_epoch(source_);
  shape.has_masks = !source_.reader->mask_fields().empty();
  if (arrays() != nullptr) shape.samples_in_chunk = arrays()->samples_in_block;
  shape.list_requests = list_requests_;
  if (groups() != nullptr) {
    const GroupFacts& facts = groups()->facts();
    shape.mean_bytes = ratio(bytes_in(units), shape.samples);
    shape.mean_megapixels = facts.mean_pixels / 1e6;
    shape.keyframe_interval = facts.keyframe_interval;
    shape.frame_step = facts.frame_step, shape.clip = facts.clip;
    description_ = describe_data(*source_.reader, data_.format, {}, options_.loader.limits);
  } else {
    survey_samples(shape);
  }
  description_.samples = shape.samples;
  description_.samples_per_file = std::max(std::round(ratio(shape.samples, data_.files)), 1.0);
  if (synthetic_) {
    const double stored_bytes = shape.mean_bytes / static_cast<double>(shape.frame_step);
    for (const std::string& note : notes_on_twin(options_.workload.data.value(), stored_bytes))
      session_.note(note);
  }
  if (source_.capabilities().counts_requests) {
    source_.requests_per_sample = std::max(ratio(shape.reads_per_epoch, shape.samples),
                                           ratio(shape.mean_bytes, kStreamChunkBytes));
  }
  session_.result.data = shape;
}

LoaderOptions InputData::loading(const std::string& mount) {
  constexpr double kMomentSeconds = 0.1;
  LoaderOptions options = session_.reporting(options_.loader);
  options.depth = 0;
  const Probe* probe = session_.result.probe_of(mount.empty() ? source_.mount_label() : mount);
  if (probe != nullptr && session_.deadline && !probe->first_byte_ms) {
    if (probe->reached_iops())
      options.depth = static_cast<int>(std::clamp(kMomentSeconds * probe->iops, 2.0, 64.0));
    options.read_ahead_bytes =
        std::clamp<std::size_t>(std::llround(kMomentSeconds * probe->bytes_per_s), 1 << 20,
                                std::max<std::size_t>(options.read_ahead_bytes, 1 << 20));
  }
  if (find_named<EngineKind>(options.engine) == EngineKind::sync)
    options.engine = name_of(EngineKind::automatic);
  return options;
}

void InputData::survey_samples(DataShape& shape) {
  Plan plan = make_plan(source_.reader->units());
  // Reading far ahead would spend requests for nothing.
  if (source_.capabilities().counts_requests)
    plan.units.resize(std::min(plan.units.size(), kSurveyLimit.samples));
  const SampleSet few = is_in_memory() ? sample_sets_[Recoding::keep]
                                       : gather(source_.reader, std::move(plan), loading(),
                                                Recoding::keep, kSurveyLimit);
  surveyed_samples_ = few.samples->size();
  shape.mean_bytes = arrays() != nullptr ? arrays()->mean_stored_bytes : few.mean_bytes();
  description_ = describe_data(*source_.reader, data_.format, *few.samples, options_.loader.limits);
  if (has_images_) description_.mask_bytes = std::round(ratio(few.mask_bytes, few.samples->size()));
  if (arrays() != nullptr) scale_to_stored_bytes(description_, shape.mean_bytes);
  double pixels = 0;
  double shares = 0;
  for (const SampleKind& kind : description_.sizes)
    pixels += kind.share * kind.pixels(), shares += kind.share;
  if (pixels > 0) shape.mean_megapixels = pixels / shares / 1e6;
}

std::uint64_t InputData::asked_samples() const {
  const auto ranks = static_cast<std::uint64_t>(session_.team().size());
  if (options_.samples == kUnlimited && is_in_memory()) return 0;
  return ((options_.samples == kUnlimited ? samples_ : options_.samples) + ranks - 1) / ranks;
}

std::uint64_t InputData::most_copies() const {
  constexpr std::uint64_t kMostRepeats = 32;
  if (asked_samples() > 0) return asked_samples();
  return is_in_memory()
             ? kUnlimited
             : std::max<std::uint64_t>(
                   samples_ * kMostRepeats / static_cast<std::uint64_t>(session_.team().size()), 1);
}

WorkLimit InputData::sampling_limit(Recoding recoding) const {
  const auto memory = static_cast<std::uint64_t>(kSampleMemoryShare * available_memory_bytes() /
                                                 session_.team().size());
  if (asked_samples() > 0) return {asked_samples(), session_.deadline.seconds_left() / 4, memory};
  const TimeBudget budget({.seconds = options_.seconds});
  return {kMostSampled,
          budget.seconds_for(recoding == Recoding::resize || synthetic_ ? cost::kResizing
                                                                        : cost::kSampling),
          std::min(memory, kMostSampledBytes)};
}

const std::shared_ptr<const Reader>& InputData::units_in_memory() {
  if (units_in_memory_) return units_in_memory_;
  session_.progress("loading a sample into memory");
  const WorkLimit limit = sampling_limit(Recoding::keep);
  // There is no telling how long the reads take, so they are few.
  const std::uint64_t most_bytes = asked_samples() > 0 ? limit.bytes : limit.bytes / 8;
  const auto seed = options_.seed + static_cast<std::uint64_t>(session_.team().rank());
  const std::size_t most_units =
      source_.mount && source_.mount->is_remote() ? kMostEvictedRemotely : kMostEvicted;
  std::vector<std::uint32_t> units =
      sample_plan(source_, limit.samples, false, {.seed = seed}).units;
  if (arrays() != nullptr) return units_in_memory_ = hold_in_memory(source_.reader, units, limit);
  std::size_t count = 0;
  for (std::uint64_t bytes = 0; count < std::min(units.size(), most_units) && bytes <= most_bytes;
       ++count)
    bytes += source_.reader->units()[units[count]].size;
  return units_in_memory_ = groups()->in_memory(std::span(units).first(count));
}

const SampleSet& InputData::samples_as(Recoding recoding) {
  if (const auto found = sample_sets_.find(recoding); found != sample_sets_.end())
    return found->second;
  session_.progress(recoding == Recoding::resize ? "resizing a sample"
                                                 : "loading a sample into memory");
  // Pixels come from the smallest encoded form that there is.
  const bool from_copies = recoding == Recoding::pixels && format() == DatasetFormat::files;
  const Source from = from_copies ? Source{"", samples_as(Recoding::resize).samples} : source_;
  const Team& team = session_.team();
  Plan plan = sample_plan(from, kUnlimited, false,
                          {.seed = options_.seed, .rank = team.rank(), .world_size = team.size()});
  // With fewer shards or samples than ranks, some ranks would have nothing to copy.
  if (plan.units.empty()) plan = make_plan(from.reader->units());
  // Cold, so that the time per image is that of converting the real data set.
  if (recoding == Recoding::resize && options_.cold) {
    Plan head = plan;
    head.units.resize(std::min<std::size_t>(head.units.size(), from.mount && from.mount->is_remote()
                                                                   ? kMostEvictedRemotely
                                                                   : kMostEvicted));
    set_cache(from, head, true, options_.loader.make_engine);
  }
  const WorkLimit limit = sampling_limit(recoding);
  SampleSet made = gather(from.reader, std::move(plan), loading(), recoding, limit);
  if (made.samples->size() < asked_samples() && made.samples->held_bytes() >= limit.bytes) {
    session_.note(
        fmt::format("The memory limit holds only {} of the {} samples that were asked for, so "
                    "passes over copies "
                    "and from memory have no more different ones.",
                    format_count(static_cast<double>(made.samples->size())),
                    format_count(static_cast<double>(asked_samples()))));
  }
  if (from_copies) made.seconds_per_image += samples_as(Recoding::resize).seconds_per_image;
  return sample_sets_[recoding] = std::move(made);
}

}  // namespace feedbench
