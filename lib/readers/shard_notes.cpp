#include "readers/shard_notes.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "feedbench/core/text.h"
#include "feedbench/readers/scan.h"

namespace feedbench {
namespace {

constexpr std::size_t kSurveyedRecords = 32;
constexpr std::uint64_t kSurveyedBytes = 16 << 20;
// More images with one key are files with dots in their names.
constexpr std::size_t kMostImagesOfAKey = 8;

struct ShardSurvey {
  void add(const Record& record) {
    if (record.defect) return;
    ++records;
    unlabelled += record.label == kNoLabel ? 1 : 0;
    if (!record.extras) return;
    const Extras& extras = *record.extras;
    for (const SampleField& field : extras.fields) fields.insert(field.name);
    if (extras.image_field.empty()) return;
    images_by_key[extras.key].insert(extras.image_field);
    keys_have_folders = keys_have_folders || extras.key.find('/') != std::string::npos;
  }

  std::size_t records = 0;
  std::size_t unlabelled = 0;
  std::set<std::string> fields;
  std::map<std::string, std::set<std::string>> images_by_key;
  bool keys_have_folders = false;
};

std::string how_to_get_labels(const ShardSurvey& survey) {
  if (!survey.fields.empty()) {
    return fmt::format(" Their other fields are {}: {} takes one that holds a whole number.",
                       quoted_names({survey.fields.begin(), survey.fields.end()}),
                       option_name("label_key", "--label-key"));
  }
  return survey.keys_have_folders ? " Folders in a tar give no labels: unpack it, and give the "
                                    "folder that holds the classes."
                                  : "";
}

}  // namespace

void add_shard_notes(const ShardOptions& options, Dataset& dataset) {
  const std::unique_ptr<const Reader> with_fields = dataset.reader->with_fields({});
  ShardSurvey survey;
  const Reader& reader = with_fields ? *with_fields : *dataset.reader;
  std::uint64_t bytes = 0;
  const auto goes_on = [&] { return survey.records < kSurveyedRecords && bytes < kSurveyedBytes; };
  for (std::size_t unit = 0;
       goes_on() && unit < reader.units().size() && reader.path(unit) == reader.path(0); ++unit) {
    scan_unit(reader, *options.store, unit,
              [&, before = bytes](std::span<const Record> records, std::uint64_t read_bytes) {
                for (const Record& record : records) survey.add(record);
                bytes = before + read_bytes;
                return goes_on();
              });
  }
  if (survey.records > 0 && survey.unlabelled == survey.records) {
    if (!options.label_key.empty()) {
      throw UsageError(fmt::format("{}: {} {} matches no whole number in the first samples.{}",
                                   dataset.reader->path(0), option_name("label_key", "--label-key"),
                                   quoted_name(options.label_key),
                                   survey.fields.empty() ? "" : how_to_get_labels(survey)));
    }
    dataset.notes.push_back("No label was found in the first samples, so theirs is -1." +
                            how_to_get_labels(survey));
  } else if (survey.unlabelled > 0) {
    dataset.notes.push_back(
        fmt::format("{} of the first {} samples have no label, so theirs is -1.", survey.unlabelled,
                    survey.records));
  }
  for (const auto& [key, images] : survey.images_by_key) {
    if (images.size() < 2 || images.size() > kMostImagesOfAKey) continue;
    dataset.notes.push_back(fmt::format(
        "Keys hold several images ({}), and each is read as a sample; {} chooses one.",
        quoted_names({images.begin(), images.end()}), option_name("image_key", "--image-key")));
    break;
  }
}

}  // namespace feedbench
