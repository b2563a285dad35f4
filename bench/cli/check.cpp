#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/dump.h"
#include "cli/outputs.h"
#include "feedbench/core/address.h"
#include "feedbench/core/text.h"
#include "feedbench/prepare/scratch.h"
#include "feedbench/readers/boxes.h"

namespace feedbench {
namespace {

// Large outputs come in smaller batches, so that they fit a container's memory.
constexpr std::size_t kBatchBytes = 4 << 20;

// The formats and sizes of the images that decoded.
class ImageSummary {
 public:
  void add(const Sample& sample) {
    ++formats_[std::string(name_of(sample.decoded.format))];
    const Size size{std::int64_t{sample.decoded.width} * sample.decoded.height,
                    sample.decoded.width, sample.decoded.height};
    smallest_ = count_ == 0 ? size : std::min(smallest_, size);
    largest_ = std::max(largest_, size);
    pixels_ += static_cast<double>(size[0]);
    bytes_ += static_cast<double>(sample.encoded_bytes);
    largest_bytes_ = std::max(largest_bytes_, sample.encoded_bytes);
    if (const auto& shape = sample.decoded.array.shape) {
      if (count_ == 0) first_array_ = shape;
      arrays_differ_ = arrays_differ_ || *shape != *first_array_;
    }
    ++count_;
  }

  std::string text() const {
    if (count_ == 0) return "";
    std::string out = fmt::format("bytes:   {} in all, {} on average, {} at most\n",
                                  format_bytes(bytes_), format_bytes(ratio(bytes_, count_)),
                                  format_bytes(static_cast<double>(largest_bytes_)));
    if (first_array_)
      out += fmt::format("arrays:  {}{}\n", first_array_->text(),
                         arrays_differ_ ? ", and other shapes" : "");
    if (pixels_ == 0) return out;
    std::vector<std::string> formats;
    for (const auto& [name, count] : formats_)
      formats.push_back(fmt::format("{} {}", format_count(static_cast<double>(count)), name));
    return out + fmt::format("formats: {}\nsizes:   {} x {} to {} x {}, {} megapixels on average\n",
                             fmt::join(formats, ", "), smallest_[1], smallest_[2], largest_[1],
                             largest_[2], format_count(ratio(pixels_ / 1e6, count_)));
  }

  nlohmann::json json() const {
    const auto if_any = [&](const nlohmann::json& figure) {
      return count_ > 0 ? figure : nlohmann::json();
    };
    return {{"formats", formats_},
            {"bytes", bytes_},
            {"largest_bytes", if_any(largest_bytes_)},
            {"mean_megapixels", if_any(ratio(pixels_ / 1e6, count_))},
            {"smallest", if_any({smallest_[1], smallest_[2]})},
            {"largest", if_any({largest_[1], largest_[2]})}};
  }

 private:
  using Size = std::array<std::int64_t, 3>;  // Pixels, width, height.

  std::map<std::string, std::uint64_t> formats_;
  Size smallest_{};
  Size largest_{};
  double pixels_ = 0;
  double bytes_ = 0;
  std::size_t largest_bytes_ = 0;
  std::shared_ptr<const ArrayShape> first_array_;
  bool arrays_differ_ = false;
  std::uint64_t count_ = 0;
};

class LabelSummary {
 public:
  // A detection set's images are labelled by their boxes.
  void add(std::int64_t label, const Extras* extras) {
    const SampleField* field = extras != nullptr ? extras->find(kBoxesField) : nullptr;
    const auto* floats =
        field != nullptr ? std::get_if<SampleField::Floats>(&field->values) : nullptr;
    if (floats == nullptr || floats->empty()) {
      ++counts_[label];
      return;
    }
    boxes_ += floats->size() / kFloatsPerBox;
    for (std::size_t i = 0; i < floats->size(); i += kFloatsPerBox)
      ++counts_[std::llround((*floats)[i])];
  }

  std::uint64_t unlabelled() const { return counts_.contains(kNoLabel) ? counts_.at(kNoLabel) : 0; }
  std::uint64_t boxes() const { return boxes_; }

  std::string text(const std::vector<std::string>& classes) const {
    std::vector<std::string> names = classes;
    for (const auto& [label, count] : counts_) {
      if (classes.empty() && label != kNoLabel) names.push_back(std::to_string(label));
    }
    return fmt::format("classes: {}{}; {}{} images have no label\n",
                       format_count(static_cast<double>(names.size())),
                       names.empty() ? "" : " (" + quoted_names(names) + ")",
                       boxes_ == 0 ? "" : format_count(static_cast<double>(boxes_)) + " boxes; ",
                       format_count(static_cast<double>(unlabelled())));
  }

 private:
  std::map<std::int64_t, std::uint64_t> counts_;
  std::uint64_t boxes_ = 0;
};

void open_dump(std::optional<Dump>& dump, const std::string& folder, const Dataset& data,
               const LoaderOptions& options) {
  if (!decodes_images(options.decoder)) throw UsageError("--dump needs a decoder");
  // A list or a shard may lie in a folder that is otherwise the user's to write in.
  // Arrays may have the very names that a dump has.
  const auto holds_arrays = [&](const std::string& root) {
    return data.reader->arrays() != nullptr && is_inside(folder, {root}) &&
           is_inside(root, {folder});
  };
  if (is_inside(folder, data.folders) || std::ranges::any_of(data.roots, holds_arrays))
    throw UsageError(folder + ": it lies inside the data set, which is never written to");
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw UsageError(folder + ": cannot create it: " + error.message());
  dump.emplace(folder, options.transform);
}

}  // namespace

int check_command(const Arguments& arguments) {
  std::vector<std::string> paths;
  std::string json_path;
  std::string dump_folder;
  std::uint64_t seed = 0;
  LoaderOptions options{
      .batch_size = 16,
      .transform = {.type = DataType::uint8, .layout = Layout::nhwc, .verifies = true},
      .depth = 0,
      .skip_bad_samples = true};
  ShardOptions shards{.builds_indexes = false};
  Flags flags("check",
              "Reads and decodes every sample once, and names the bad ones. Exits with 1 if\nany "
              "was skipped or lost, or if the data is an unfinished output of prepare.",
              "feedbench check /data/train --json problems.json");
  flags.positionals("DATA", paths, 1, 1 << 30,
                    "images, shards, arrays, videos, YOLO, COCO, VOC or CSV");
  flags.path("--json", "FILE", json_path, "the counts and every problem");
  flags.path("--dump", "DIR", dump_folder, "write images.npy, labels.npy, masks.npy and keys.txt");
  flags.text("--decoder", "NAME", options.decoder, "turbo, plain, opencv or none (turbo)");
  add_size_flags(flags, options.transform);
  flags.number("--seed", seed, 0, 1e15, "for random crops (0)");
  add_loading_flags(flags, options, shards);
  if (!flags.parse(arguments)) return 0;
  check_output(json_path);
  require_local_output(dump_folder);

  options.batch_size =
      std::clamp<std::size_t>(kBatchBytes / options.transform.image_bytes(), 1, options.batch_size);

  console::progress("listing the data");
  shards.limits = options.limits;
  shards.opaque = !decodes_images(options.decoder);
  const Dataset data = open_dataset(paths, shards);
  for (const std::string& note : data.notes) console::say(note);
  nlohmann::json problems = nlohmann::json::array();
  std::set<std::string> lost_files;
  options.on_problem = [&](const Problem& problem) {
    if (problem.is_loss) lost_files.insert(problem.path);
    if (json_path != "-") {
      const char* kind = problem.is_loss ? "lost " : problem.skipped ? "skipped " : "warning ";
      console::print(kind + describe(problem) + "\n");
    }
    if (json_path.empty()) return;
    problems.push_back({{"path", problem.path},
                        {"offset", problem.offset ? nlohmann::json(*problem.offset) : nullptr},
                        {"reason", problem.reason},
                        {"skipped", problem.skipped},
                        {"lost", problem.is_loss}});
  };
  for (const std::string& path : data.empty_shards)
    options.on_problem(
        {.path = path, .reason = "it has no bytes", .skipped = false, .is_loss = true});
  if (const ArrayFacts* arrays = data.reader->arrays(); arrays != nullptr && !arrays->are_images)
    options.batch_size =
        std::clamp<std::size_t>(kBatchBytes / arrays->largest_bytes, 1, options.batch_size);
  options = with_masks_of(*data.reader, std::move(options));
  const bool has_masks = !options.fields.empty();
  if (has_masks && data.move_boxes) options.fields.push_back(std::string(kBoxesField) + "?");
  Loader loader(data.move_boxes && !has_masks ? data.reader->with_fields({}) : data.reader,
                options);
  if (!loader.engine().note.empty()) console::say(loader.engine().note);
  std::optional<Dump> dump;
  if (!dump_folder.empty()) open_dump(dump, dump_folder, data, options);

  ImageSummary summary;
  LabelSummary labels;
  const std::uint64_t total = total_records(data.reader->units()).value_or(0);
  const Instant start = Clock::now();
  loader.start(PlanOptions{.shuffle = false, .seed = seed});
  while (const auto batch = loader.next()) {
    for (const Sample& sample : batch->samples) summary.add(sample);
    for (std::size_t i = 0; i < batch->size(); ++i)
      labels.add(batch->labels[i], batch->samples[i].extras.get());
    if (!dump && json_path.empty()) console::require_printed();
    if (dump) dump->add(*batch, *data.reader);
    console::progress("checked", batch->position(), total, start);
  }
  if (dump) dump->finish();

  const Stats stats = loader.stats();
  const auto count = [](std::uint64_t number) { return format_count(static_cast<double>(number)); };
  bool is_saved = true;
  if (!json_path.empty()) {
    nlohmann::json json = summary.json();
    json.update({{"schema_version", kSchemaVersion},
                 {"images", stats.images},
                 {"warned", stats.warned},
                 {"skipped", stats.skipped},
                 {"lost_files", lost_files.size()},
                 {"ignored", data.ignored},
                 {"classes", data.classes.size()},
                 {"unlabelled", labels.unlabelled()},
                 {"boxes", labels.boxes()},
                 {"masks", has_masks ? stats.images : 0},
                 {"notes", data.notes},
                 {"problems", std::move(problems)}});
    is_saved = try_to_write(
        json_path, json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
  }
  if (json_path != "-") {
    console::print(fmt::format(
        "images:  {} good ({} with a warning), {} skipped, {} ignored, in {}\n{}{}",
        count(stats.images), count(stats.warned), count(stats.skipped), count(data.ignored),
        format_seconds(seconds_since(start)), labels.text(data.classes), summary.text()));
    if (has_masks)
      console::print(fmt::format("masks:   {}, one for each good image\n", count(stats.images)));
    if (!lost_files.empty()) {
      console::print(
          fmt::format("lost:    {} of {} files gave nothing, or only a part. Their other samples "
                      "are not counted above.\n",
                      count(lost_files.size()), count(data.files + data.empty_shards.size())));
    }
  }
  if (stats.images + stats.skipped == 0)
    throw UsageError(without_secrets(paths[0]) + ": it holds no samples");
  return stats.skipped > 0 || !lost_files.empty() || data.is_unfinished || !is_saved ? 1 : 0;
}

}  // namespace feedbench
