#include "feedbench/prepare/prepare.h"

#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "feedbench/core/address.h"
#include "feedbench/core/text.h"
#include "feedbench/result/kinds.h"

namespace feedbench {
namespace {

std::vector<std::string> writable_formats() {
  std::vector<std::string> names = {name_of(BuiltInReader::resized)};
  for (const DatasetFormat format : shard_formats()) {
    if (can_prepare(format)) names.emplace_back(name_of(format));
  }
  return names;
}

void print_summary(const Prepared& done, Instant start) {
  const auto count = [](std::uint64_t number) { return format_count(static_cast<double>(number)); };
  console::print(fmt::format("wrote {} images ({}) in {}; {} already there, {} skipped\n",
                             count(done.written), format_bytes(static_cast<double>(done.bytes)),
                             format_seconds(seconds_since(start)), count(done.already_there),
                             count(done.skipped)));
}

}  // namespace

int prepare_command(const Arguments& arguments) {
  std::vector<std::string> paths;
  std::optional<DatasetFormat> format;
  double shard_mib = 0;
  PrepareOptions options{.loader = {.depth = 0, .skip_bad_samples = true}};
  ShardOptions shards{.builds_indexes = false};
  Flags flags(
      "prepare",
      "Converts a data set. Shards keep the original bytes unless --size is given. The\nsame "
      "command finishes a run that was interrupted. Bad samples are named and\nleft out.",
      "feedbench prepare /data/train /data/train-256 --format tfrecord --size 256");
  flags.positionals("SRC DST", paths, 2, 2, "the data set, and a new or empty folder");
  const auto formats = writable_formats();
  const std::string format_names = join_words(formats, "or");
  flags.option("--format", "NAME", format_names, [&](const std::string& name) {
    if (std::count(formats.begin(), formats.end(), name) == 0)
      throw UsageError("use " + format_names);
    format = find_format(name).value_or(DatasetFormat::files);
  });
  add_size_flags(flags, options.loader.transform, &options.resize);
  flags.number("--shorter", options.shorter_side, 1, Transform::kLargestSide,
               "shrink to this shorter side, keeping the shape");
  flags.number("--shard-mib", shard_mib, 0.001, 1e6,
               "size of a shard (128, or less to make 16 shards)");
  flags.number("--keyframes", options.keyframe_interval, 1, 1 << 20,
               "in a video, one every N frames (as before)");
  flags.flag("--no-shuffle", "pack in the listed order", [&] { options.shuffle = false; });
  flags.flag("--drop-fields", "leave out captions, masks, boxes and the like",
             [&] { options.drop_fields = true; });
  flags.number("--seed", options.seed, 0, 1e15, "for the packing order (0)");
  add_loading_flags(flags, options.loader, shards);
  if (!flags.parse(arguments)) return 0;
  if (!format) throw UsageError("--format is needed: " + format_names);
  if (options.loader.transform.fit == Fit::random_crop)
    throw UsageError("--fit: a stored copy cannot be a random crop");
  if (options.shorter_side > 0 && (options.resize || options.loader.transform.fit != Fit::stretch))
    throw UsageError("--shorter keeps each image's shape: leave out --size and --fit");
  options.format = *format;
  if (shard_mib > 0) {
    options.shard_bytes = static_cast<std::uint64_t>(shard_mib * (1 << 20));
    options.fewest_shards = 1;
  }

  require_local_output(paths[1]);
  console::progress("listing the data");
  shards.limits = options.loader.limits;
  shards.every_split = options.format == DatasetFormat::files;  // A trainer needs them all.
  const Dataset source = open_dataset({paths[0]}, shards);
  for (const std::string& note : source.notes) console::say(note);
  options.loader.on_problem = [](const Problem& problem) {
    console::say((problem.skipped ? "skipped " : "warning: ") + describe(problem));
  };
  const Instant start = Clock::now();
  const std::uint64_t total = total_records(source.reader->units()).value_or(0);
  options.on_progress = [&](std::uint64_t done) {
    console::progress("prepared", done, total, start);
  };
  const Prepared done = prepare(source, paths[1], options);
  for (const std::string& note : done.notes) console::say(note);
  print_summary(done, start);
  if (done.unread > 0) {
    throw Error(fmt::format(
        "{}: {} files could not be read, so it is unfinished; the same command tries them again",
        paths[1], done.unread));
  }
  if (done.written + done.already_there == 0)
    throw UsageError(without_secrets(paths[0]) + ": no sample could be converted");
  if (done.lost_files > 0) {
    throw Error(fmt::format(
        "{}: {} of its files gave nothing, or only a part, so the copy lacks their samples",
        without_secrets(paths[0]), done.lost_files));
  }
  return 0;
}

int synth_command(const Arguments& arguments) {
  std::vector<std::string> paths;
  std::uint64_t count = 0;
  std::uint64_t seed = 0;
  SyntheticKind kind = SyntheticKind::imagenet;
  Flags flags("synth",
              "Writes distinct JPEGs that are as large, and as costly to decode, as real ones.",
              "feedbench synth /mnt/data/synthetic --count 10000");
  flags.positionals("DST", paths, 1, 1, "a new or empty folder");
  flags.number("--count", count, 1, 1e9, "how many");
  flags.option("--like", "KIND", "imagenet, or camera: 6000 x 4000 (imagenet)",
               [&](const std::string& name) { kind = parse_synthetic_kind(name); });
  flags.number("--seed", seed, 0, 1e15, "another seed gives other images (0)");
  if (!flags.parse(arguments)) return 0;
  if (count == 0) throw UsageError("--count is needed");
  const Instant start = Clock::now();
  print_summary(write_synthetic_set(
                    paths[0], kind, count, seed,
                    [&](std::uint64_t done) { console::progress("wrote", done, count, start); }),
                start);
  return 0;
}

}  // namespace feedbench
