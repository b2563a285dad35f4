#include <fmt/format.h>
#include <sys/stat.h>

#include <cmath>
#include <filesystem>
#include <unordered_map>
#include <unordered_set>

#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "feedbench/host/page_cache.h"
#include "feedbench/readers/boxes.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/image_file_reader.h"
#include "prepare/journal.h"
#include "prepare/output.h"

namespace feedbench {
namespace {

// Files are written several at once, since each waits for storage.
constexpr std::size_t kFilesPerRound = 128;
constexpr std::size_t kBytesPerRound = 16 << 20;
constexpr const char* kColumnsTable = "metadata.csv";
constexpr const char* kYoloYaml = "data.yaml";

// In quotes if the list's reader would take its start for something else.
std::string line_of_list(const std::string& name, std::int64_t label) {
  const bool is_plain = std::string_view(" \t\",;|#").find(name[0]) == std::string_view::npos;
  return fmt::format("{} {}\n", is_plain ? name : csv_cell(name), label);
}

// Of a mask, which stays a PNG.
std::string name_of_lossless_copy(std::string name) {
  const std::string source = name.substr(0, name.size() - (name.ends_with(".jpg") ? 4 : 0));
  if (!has_image_extension(source)) return name;
  return extension_of(source) == "png" ? source : source + ".png";
}

class FileOutput final : public Output {
 public:
  explicit FileOutput(const ConversionJob& job)
      : job_(job), stored_(job.reader.units().size()), journal_(job.destination) {
    if (!job.has_file_per_sample()) {
      stored_.assign(stored_.size(), job.destination.has_output());
      for (const Journal::Entry& entry : journal_.entries()) {
        is_free(entry.name);
        highest_class_ = entry.highest_class;
      }
      return;
    }
    for (std::uint32_t unit = 0; unit < stored_.size(); ++unit) {
      if (!is_free(plain_name(unit, {}))) clashes_.insert(unit);
      if (!job.destination.has_output()) continue;
      const std::string name = copy_name(unit);
      stored_[unit] = is_whole(job.destination.path_of(name));
      if (!stored_[unit] && is_whole(job.destination.path_of(name_of_lossless_copy(name)))) {
        stored_[unit] = true;
        lossless_.insert(unit);
      }
    }
  }

  std::vector<bool> stored_units() const override { return stored_; }

  std::uint64_t stored_samples() const override {
    return job_.has_file_per_sample() ? std::count(stored_.begin(), stored_.end(), true)
                                      : journal_.entries().size();
  }

  Plan begin(double /*expected_samples*/) override {
    Plan plan = make_plan(job_.reader.units(), {.shuffle = false});
    if (job_.has_file_per_sample())
      std::erase_if(plan.units, [&](std::uint32_t unit) { return stored_[unit]; });
    if (!journal_.entries().empty()) plan.resume_at = journal_.entries().back().position + 1;
    // Empty ones too, or the labels of later classes would shift.
    for (const std::string& name : job_.source.class_folders)
      std::filesystem::create_directories(job_.destination.path_of(name));
    return plan;
  }

  void add(Sample& sample, std::int64_t label) override {
    const bool is_lossless = sniff_image(as_bytes(sample.decoded.attachment)) == ImageFormat::png;
    if (job_.has_file_per_sample()) {
      stored_[sample.unit] = true;
      if (is_lossless) lossless_.insert(sample.unit);
    }
    const std::string name =
        job_.has_file_per_sample() ? copy_name(sample.unit) : name_record(sample, is_lossless);
    Files& files = round_.emplace_back();
    if (sample.extras) add_fields(name.substr(0, name.rfind('.')), *sample.extras, files);
    if (!job_.has_file_per_sample()) journal_.add({sample.position, label, highest_class_, name});
    // Last, so that a sample whose image is there is whole.
    files.emplace_back(name, std::move(sample.decoded.attachment));
    for (const auto& file : files) round_bytes_ += file.second.size();
    if (round_.size() == kFilesPerRound || round_bytes_ >= kBytesPerRound) write_round();
  }

  void finish() override {
    if (!job_.source.kept_files.empty()) round_.push_back(job_.source.kept_files);
    write_round();
    if (job_.source.yolo) {
      if (!job_.options.drop_fields) describe_yolo_set(*job_.source.yolo);
    } else {
      if (job_.has_file_per_sample() &&
          (job_.source.labels_are_listed || job_.source.classes.empty()))
        list_copies();
      for (const Journal::Entry& entry : journal_.entries())
        labels_ += line_of_list(entry.name, entry.label);
      if (!labels_.empty()) write_file(job_.destination.path_of(kLabelList), as_bytes(labels_));
    }
    flush_file_system(job_.destination.path_of(""));
  }

 private:
  using Files = std::vector<std::pair<std::string, std::string>>;  // Names and contents.

  // A copy keeps its path under the source. A name that is not a JPEG's gains ".jpg".
  std::string plain_name(std::uint32_t unit, std::optional<std::uint64_t> offset) const {
    std::string source_name = job_.reader.file_name(unit, offset);
    if (source_name.empty() && job_.has_file_per_sample()) source_name = job_.reader.key(unit, {});
    if (source_name.empty()) return source_name;
    const std::string extension = extension_of(source_name);
    return inside_destination(source_name) +
           (extension == "jpg" || extension == "jpeg" ? "" : ".jpg");
  }

  std::string inside_destination(const std::string& path) const {
    std::filesystem::path inside;
    for (const auto& part : std::filesystem::path(path).relative_path().lexically_normal())
      inside /= part == ".." ? "_" : part;
    std::string name = inside;
    // A list has a line for each.
    if (job_.source.labels_are_listed || !job_.has_file_per_sample())
      std::replace_if(
          name.begin(), name.end(), [](char c) { return c == '\n' || c == '\r'; }, '_');
    return name;
  }

  std::string copy_name(std::uint32_t unit) const {
    const std::string name =
        plain_name(unit, {}) + (clashes_.contains(unit) ? fmt::format(".{}.jpg", unit) : "");
    return lossless_.contains(unit) ? name_of_lossless_copy(name) : name;
  }

  // A shard's record is numbered, unless it was a file in an archive.
  std::string name_record(const Sample& sample, bool is_lossless) {
    std::string name = plain_name(sample.unit, sample.offset);
    if (name.empty()) return fmt::format("{:09}.{}", sample.position, is_lossless ? "png" : "jpg");
    if (is_lossless) name = name_of_lossless_copy(name);
    return is_free(name) ? name : fmt::format("{}.{}.jpg", name, sample.position);
  }

  // In a YOLO set by the stem, which names the label file.
  bool is_free(const std::string& name) {
    return names_.insert(hash_text(0, job_.source.yolo ? name.substr(0, name.rfind('.')) : name))
        .second;
  }

  void describe_yolo_set(const YoloSet& set) const {
    std::string yaml;
    for (const auto& [name, folder] : set.splits)
      yaml += fmt::format("{}: images/{}\n", name, folder);
    if (job_.source.classes.empty()) yaml += fmt::format("nc: {}\n", highest_class_ + 1);
    write_file(job_.destination.path_of(kYoloYaml), as_bytes(yaml + set.settings));
  }

  bool is_column(const std::string& name) const { return columns_.contains(name); }

  void add_fields(const std::string& stem, const Extras& extras, Files& files) {
    if (!extras.key.empty()) files.emplace_back(stem + ".key", extras.key);
    for (const SampleField& field : extras.fields) {
      if (is_column(field.name) || (job_.source.has_box_files && field.name == kBoxesField))
        continue;
      // The label file says the same.
      if (job_.source.yolo &&
          (field.name == kBoxesField || field.name.starts_with(kPolygonsField))) {
        count_classes(field);
        continue;
      }
      for (auto& [name, content] : field.as_files()) {
        if (!field.file_name.empty()) {
          files.emplace_back(inside_destination(field.file_name), std::move(content));
          continue;
        }
        std::string place = stem;
        if ((job_.has_file_per_sample() || job_.source.yolo) &&
            name.starts_with(kLabelFolderField)) {
          name.erase(0, kLabelFolderField.size());
          if (std::string twin = in_label_folder(stem); !twin.empty()) place = std::move(twin);
        }
        std::replace(name.begin(), name.end(), '/', '_');
        // The copy itself is a .jpg.
        files.emplace_back(
            fmt::format("{}.{}{}", place, lower_case(name) == "jpg" ? "source." : "", name),
            std::move(content));
      }
    }
  }

  void count_classes(const SampleField& field) {
    const auto* boxes =
        field.name == kBoxesField ? std::get_if<SampleField::Floats>(&field.values) : nullptr;
    for (std::size_t i = 0; boxes != nullptr && i < boxes->size(); i += kFloatsPerBox)
      highest_class_ = std::max<std::int64_t>(std::llround((*boxes)[i]), highest_class_);
  }

  void write_round() {
    parallel_for(round_.size(), waiting_threads(), [&](std::size_t i) {
      for (const auto& [name, content] : round_[i]) {
        const std::filesystem::path path = job_.destination.path_of(name);
        std::error_code reported_by_the_write;
        std::filesystem::create_directories(path.parent_path(), reported_by_the_write);
        write_file(path, as_bytes(content));
      }
    });
    journal_.save();
    round_.clear();
    round_bytes_ = 0;
  }

  // Labels and columns that came from a list have no folders to live in.
  void list_copies() {
    const std::vector<std::string>& columns = job_.source.columns;
    const bool has_columns = !columns.empty() && !job_.options.drop_fields;
    std::string table = "file_name";
    for (const std::string& column : columns) table += "," + csv_cell(column);
    bool any_label = false;
    std::vector<Record> records;
    for (std::uint32_t unit = 0; unit < stored_.size(); ++unit, records.clear()) {
      if (!stored_[unit]) continue;
      (has_columns ? job_.reader : *job_.source.reader).unpack(unit, {}, records);
      any_label = any_label || records[0].label != kNoLabel;
      labels_ += line_of_list(copy_name(unit), records[0].label);
      if (has_columns) table += "\n" + csv_cell(copy_name(unit)) + cells_of(*records[0].extras);
    }
    if (!any_label) labels_.clear();
    if (has_columns) write_file(job_.destination.path_of(kColumnsTable), as_bytes(table + "\n"));
  }

  std::string cells_of(const Extras& extras) const {
    std::unordered_map<std::string_view, std::string> by_column;
    for (const SampleField& field : extras.fields) {
      if (is_column(field.name))
        by_column.try_emplace(field.name, csv_cell(field.as_files().at(0).second));
    }
    std::string cells;
    for (const std::string& column : job_.source.columns) cells += "," + by_column[column];
    return cells;
  }

  const ConversionJob& job_;
  std::vector<bool> stored_;
  std::unordered_set<std::uint64_t> names_;
  std::unordered_set<std::uint32_t> clashes_;
  std::unordered_set<std::uint32_t> lossless_;
  std::unordered_set<std::string> columns_{job_.source.columns.begin(), job_.source.columns.end()};
  Journal journal_;
  std::int64_t highest_class_ = 0;
  std::vector<Files> round_;
  std::size_t round_bytes_ = 0;
  std::string labels_;
};

}  // namespace

bool is_whole(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && status.st_size > 0;
}

std::unique_ptr<Output> make_file_output(const ConversionJob& job) {
  return std::make_unique<FileOutput>(job);
}

}  // namespace feedbench
