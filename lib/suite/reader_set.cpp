#include "suite/reader_set.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "feedbench/core/address.h"
#include "feedbench/core/text.h"
#include "feedbench/prepare/video_copier.h"
#include "feedbench/readers/scan.h"
#include "suite/video/copies.h"

namespace feedbench {
namespace {

std::vector<std::string> reader_names() {
  const auto& built_in = NamesOf<BuiltInReader>::kNames;
  std::vector<std::string> names(built_in.begin(), built_in.end());
  for (const DatasetFormat format : shard_formats()) names.emplace_back(name_of(format));
  return names;
}

bool is_video_copy(std::optional<BuiltInReader> reader) {
  return reader == BuiltInReader::video_resized || reader == BuiltInReader::video_keyframes;
}

}  // namespace

ReaderSet::ReaderSet(const RunOptions& options, Session& session, InputData& input)
    : options_(options), session_(session), input_(input) {
  for (const std::string& folder : options.on) check_folder(folder);
  if (!options.work_dir.empty()) check_folder(options.work_dir);
  for (const NamedReader& named : options.own_readers)
    setups_.push_back({users_source(named, session)});

  if (input.is_yolo() && options.loader.transform.fit != Fit::pad) {
    session.note(
        fmt::format("For the work that a YOLO trainer does, give its imgsz as {}, and {} pad.",
                    option_name("the size", "--size"), option_name("the fit", "--fit")));
  }

  std::vector<std::string> places = options.on;
  if (places.empty())
    places.push_back(input.is_in_memory() ? place_for_synthetic_data(options) : "");
  for (const std::string& folder : options.on) session.mount_of_given(folder);
  for (const std::string& place : places) {
    if (input.is_in_memory())
      require_room(place, input.least_scratch_bytes(), "the synthetic data");
  }
  // The reader for the data as it is comes first, since advice is measured against it.
  std::vector<std::string> readers =
      options.readers == RunOptions().readers ? default_readers() : options.readers;
  const std::string& native = input.native_reader();
  std::stable_partition(readers.begin(), readers.end(),
                        [&](const std::string& reader) { return reader == native; });
  for (const std::string& place : places) {
    for (const std::string& reader : readers) add(reader, place);
  }
  std::stable_partition(setups_.begin(), setups_.end(), [](const ReaderSetup& setup) {
    return setup.origin != ReaderSetup::Origin::memory;
  });
  if (setups_.empty())
    throw UsageError(fmt::format("none of the chosen readers can read this data: use {} {}",
                                 option_name("the reader", "--readers"), native));
}

std::vector<std::string> ReaderSet::default_readers() const {
  std::vector<std::string> readers = options_.readers;
  const std::string& native = input_.native_reader();
  if (input_.format() != DatasetFormat::files) readers.insert(readers.begin(), native);
  if (input_.arrays() != nullptr) std::erase(readers, name_of(BuiltInReader::raw));
  if (input_.arrays() != nullptr && !input_.has_images())
    return {native, name_of(BuiltInReader::memory)};
  if (input_.groups() == nullptr) return readers;
  // What a camera sends cannot be converted beforehand.
  if (options_.streams > 0) return {native};
  const GroupFacts& facts = input_.groups()->facts();
  readers = {native, name_of(BuiltInReader::video_resized)};
  if ((facts.frame_step > 1 || options_.loader.shuffle_buffer > 0) &&
      2 * close_keyframe_interval(facts) <= facts.keyframe_interval)
    readers.emplace_back(name_of(BuiltInReader::video_keyframes));
  if (facts.clip == 1) readers.emplace_back(name_of(DatasetFormat::tfrecord));
  return readers;
}

void ReaderSet::check_folder(const std::string& folder) const {
  require_local_output(folder);
  std::error_code error;
  if (!std::filesystem::is_directory(folder, error))
    throw UsageError(folder + ": " + (error ? error.message() : "not a folder"));
  if (is_inside(folder, input_.folders()))
    throw UsageError(folder + ": it lies inside the data set, which is never written to");
  if (!may_write_in(folder)) throw UsageError(folder + ": copies cannot be written there");
}

std::string ReaderSet::place_for_copies() {
  if (!options_.work_dir.empty()) return options_.work_dir;
  if (const auto beside = input_.roots().empty() ? std::nullopt : find_place_beside(input_.roots()))
    return *beside;
  std::string cache = cache_folder();
  check_folder(cache);
  if (!input_.roots().empty()) {
    session_.note(
        fmt::format("The data's mount has no place for copies outside the data, so they are on {}.",
                    session_.mount_of(cache).facts.label));
  }
  return cache;
}

std::string ReaderSet::why_left_out(const std::string& reader, const std::string& on) const {
  const auto built_in = find_named<BuiltInReader>(reader);
  const auto shards = find_format(reader);
  const bool is_native = reader == input_.native_reader();
  if (built_in == BuiltInReader::raw && !is_native)
    return "raw is left out: the data is not image files.";
  if (shards && !format_of(*shards).make_writer && !(is_native && on.empty()))
    return reader + " copies are left out: such shards can be read, but not written.";
  if (is_native || built_in == BuiltInReader::memory) return "";
  if (!input_.has_images()) return reader + " is left out: the records hold no images.";
  const VideoSet* videos =
      input_.groups() != nullptr ? videos_of(*input_.source().reader) : nullptr;
  if (!is_video_copy(built_in))
    return videos != nullptr && videos->facts().clip > 1
               ? reader + " is left out: images make no clips."
               : "";
  const std::string why = videos == nullptr ? "the data is not video" : why_no_video_writer();
  return why.empty() ? "" : fmt::format("{} is left out: {}.", reader, why);
}

void ReaderSet::add(const std::string& reader, const std::string& on) {
  const auto built_in = find_named<BuiltInReader>(reader);
  const auto shards = find_format(reader);
  if (!built_in && !shards) throw_unknown_name("reader", reader, reader_names());
  if (const std::string why = why_left_out(reader, on); !why.empty()) return session_.note(why);
  const bool in_memory =
      built_in == BuiltInReader::memory || built_in == BuiltInReader::memory_decoded;
  const bool is_native = reader == input_.native_reader();
  // For shards, `memory` holds their records as they are.
  const bool as_it_is =
      is_native || (built_in == BuiltInReader::memory && input_.format() != DatasetFormat::files);

  ReaderSetup setup;
  setup.source.name = reader;
  setup.recoding = as_it_is                                    ? Recoding::keep
                   : built_in == BuiltInReader::memory_decoded ? Recoding::pixels
                                                               : Recoding::resize;
  setup.format = shards.value_or(DatasetFormat::files);
  if (is_video_copy(built_in)) {
    const GroupFacts& facts = input_.groups()->facts();
    setup.recoding = Recoding::ycbcr;
    setup.format = input_.format();
    setup.keyframe_interval = built_in == BuiltInReader::video_keyframes
                                  ? close_keyframe_interval(facts)
                                  : VideoCopier::usual_interval(facts);
  }
  if (in_memory) {
    setup.origin = ReaderSetup::Origin::memory;
  } else if (is_native && on.empty()) {
    setup.source = input_.source();
  } else {
    setup.origin = ReaderSetup::Origin::copies;
    setup.parent = on.empty() ? place_for_copies() : on;
    setup.source.mount = session_.mount_of(setup.parent);
  }
  const auto is_same = [&](const ReaderSetup& other) {
    return other.source.name == reader && other.source.mount_label() == setup.source.mount_label();
  };
  const auto twin = std::find_if(setups_.begin(), setups_.end(), is_same);
  if (twin == setups_.end()) {
    setups_.push_back(std::move(setup));
  } else if (twin->parent != setup.parent) {
    session_.note("Several " + option_name("`on`", "--on") + " folders are on " +
                  setup.source.mount_label() + ", which is measured once.");
  }
}

int ReaderSet::copies_beside(const ReaderSetup& setup) const {
  const std::string& first = setups_[0].source.name;
  return static_cast<int>(std::ranges::count_if(setups_, [&](const ReaderSetup& other) {
    return other.origin == ReaderSetup::Origin::copies &&
           (setup.source.name != first || other.source.name == first);
  }));
}

void ReaderSet::probe(ProbeOptions options) {
  std::set<std::string> mounts;
  for (const ReaderSetup& setup : setups_) {
    if (setup.source.mount) mounts.insert(setup.source.mount_label());
  }
  if (options.ends_in_time) options.seconds = ratio(options.seconds, mounts.size());
  for (const ReaderSetup& setup : setups_) {
    if (!setup.source.mount) continue;
    ProbeSite site{*setup.source.mount};
    std::optional<std::string> parent = setup.parent;
    if (setup.origin == ReaderSetup::Origin::in_place) {
      site.existing = files_to_probe(setup.source);
      parent = input_.roots().empty() ? std::nullopt : find_place_beside(input_.roots());
      const auto is_here = [&](const std::string& folder) {
        return find_mount(folder).device_number == site.mount.device_number;
      };
      if (!options_.work_dir.empty()) parent = options_.work_dir;
      if (parent && !is_here(*parent)) parent.reset();
    }
    try {
      session_.probe(
          site, parent, options,
          *(setup.source.reader ? store_of(*setup.source.reader) : store_of(setup.parent)));
    } catch (const UsageError&) {
      session_.note(site.mount.facts.label +
                    " was not probed: it has no room to write, and no file of 4 KiB or more.");
    }
  }
}

Source ReaderSet::in_memory(const ReaderSetup& setup) {
  const bool is_as_stored = input_.is_held_as_stored() && setup.recoding == Recoding::keep;
  Source source{setup.source.name, is_as_stored ? input_.units_in_memory()
                                                : input_.samples_as(setup.recoding).samples};
  source.repeat_up_to = input_.most_copies();
  return source;
}

// Some virtual disks mix up writes that are in flight together, and passes over such copies would
// time skipping.
Copies ReaderSet::write_verified(ReaderSetup& setup, const SampleSet& set,
                                 const std::string& folder, const WorkLimit& limit) {
  const std::string mount = setup.source.mount_label();
  while (true) {
    const bool one_at_a_time = fragile_mounts_.contains(mount);
    Copies copies = write_copies(
        set, setup.recoding == Recoding::keep ? input_.packing() : Packing{setup.format}, folder,
        {.opaque = !input_.has_images(), .limits = options_.loader.limits}, limit, one_at_a_time);
    setup.source.reader = copies.reader;
    setup.source.is_flushed = true;
    const double seconds =
        std::min(TimeBudget({.seconds = options_.seconds}).seconds_for(cost::kReadingBack),
                 cost::kReadingBack.seconds);
    if (reads_back_as_written(setup.source, set, input_.loading(mount), seconds)) return copies;
    if (one_at_a_time)
      throw Error(folder + ": the storage returns other bytes than were written to it");
    session_.note(mount +
                  " returned other bytes than were written to it. Do not trust it with data. The "
                  "copies were written again, one write at a time.");
    fragile_mounts_.insert(mount);
    std::filesystem::remove_all(folder);
  }
}

// Over a network, the probe may have found that more reads in flight still help.
int ReaderSet::depth_for(const ReaderSetup& setup) const {
  if (options_.loader.depth > 0 || setup.source.capabilities().counts_requests)
    return options_.loader.depth;
  const Source& source = setup.source;
  const int suited =
      source.reader ? suited_depth(source) : store_of(setup.parent)->suited_depth(setup.parent);
  const Probe* probe = session_.result.probe_of(source.mount_label());
  return probe != nullptr && source.mount->is_remote() ? std::max(suited, probe->knee_depth)
                                                       : suited;
}

void ReaderSet::prepare_whole_units(ReaderSetup& setup) {
  Source& source = setup.source;
  Conversion made{source.name, source.mount_label()};
  if (setup.origin == ReaderSetup::Origin::memory) {
    source = in_memory(setup);
    made.images = made.distinct_images = total_records(source.reader->units()).value_or(0);
    made.bytes_per_image = session_.result.data->mean_bytes;
  } else {
    session_.progress(fmt::format("writing {} copies on {}", source.name, source.mount_label()));
    const Scratch& scratch = session_.scratch_in(setup.parent);
    const WorkLimit limit{input_.most_copies(),
                          TimeBudget({.seconds = options_.seconds}).seconds_for(cost::kResizing),
                          session_.room_in(scratch) / 2};
    made.keyframe_interval = setup.keyframe_interval;
    source.reader = write_video_copies(*videos_of(*input_.source().reader), input_.loading(),
                                       scratch.path() + "/" + source.name, limit, made);
    source.file_bytes_per_record = made.bytes_per_image;
  }
  session_.result.conversions.push_back(made);
}

void ReaderSet::prepare(ReaderSetup& setup, double samples, double seconds) {
  Source& source = setup.source;
  setup.is_ready = true;
  if (source.mount) source.depth = depth_for(setup);
  if (setup.origin == ReaderSetup::Origin::in_place) {
    if (source.reader == input_.source().reader) {
      source.file_bytes_per_record = input_.source().file_bytes_per_record;
      source.requests_per_sample = input_.source().requests_per_sample;
    } else {
      gauge_streams(source, options_.loader.make_engine);
    }
    return;
  }
  if (input_.is_held_as_stored() &&
      (setup.recoding == Recoding::keep || setup.recoding == Recoding::ycbcr))
    return prepare_whole_units(setup);

  const SampleSet& set = input_.samples_as(setup.recoding);
  Conversion made{source.name,
                  source.mount_label(),
                  setup.recoding != Recoding::keep,
                  setup.format != DatasetFormat::files,
                  set.samples->size(),
                  set.noise_seed ? kUnlimited : set.samples->size() - set.repeats,
                  set.mean_bytes(),
                  set.seconds_per_image};
  if (setup.recoding == Recoding::resize)
    made.shorter_side = shorter_side_of_copies(options_.loader.transform);
  if (setup.origin == ReaderSetup::Origin::memory) {
    source = in_memory(setup);
    made.distinct_images = std::min(made.distinct_images, made.images);
  } else {
    session_.progress(fmt::format("writing {} copies on {}", source.name, source.mount_label()));
    const Scratch& scratch = session_.scratch_in(setup.parent);
    WorkLimit limit{input_.most_copies(), session_.deadline.seconds_left() / 3,
                    session_.room_in(scratch) / 2};
    if (input_.asked_samples() == 0) {
      limit.samples =
          std::min(limit.samples, static_cast<std::uint64_t>(samples / session_.team().size()) + 1);
      limit.seconds = std::min(limit.seconds, seconds);
    }
    const Copies copies = write_verified(setup, set, scratch.path() + "/" + source.name, limit);
    if (copies.images < input_.asked_samples()) {
      session_.note(
          fmt::format("Only {} {} copies fit {}.", copies.images, source.name,
                      copies.seconds >= limit.seconds
                          ? "the time limit"
                          : "the scratch folder, which takes at most a tenth of the free space"));
    }
    source.file_bytes_per_record = made.bytes_per_image = ratio(copies.bytes, copies.images);
    source.is_evenly_mixed = set.is_evenly_mixed && setup.format == DatasetFormat::files;
    made.images = copies.images;
    writing_seconds_ += session_.team().sum(copies.seconds) / session_.team().size();
    made.distinct_images = std::min(made.distinct_images, copies.images);
    *made.seconds_per_image += ratio(copies.seconds, copies.images);
  }
  session_.result.conversions.push_back(made);
}

}  // namespace feedbench
