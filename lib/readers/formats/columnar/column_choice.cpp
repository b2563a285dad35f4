#include "readers/formats/columnar/column_choice.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/dataset.h"
#include "feedbench/readers/file_names.h"
#include "readers/label_names.h"

namespace feedbench {
namespace {

constexpr std::string_view kBytesSuffix = ".bytes";
// A column's first rows may be null or damaged.
constexpr std::size_t kRunsSniffed = 3;

class ColumnChooser {
 public:
  ColumnChooser(const ColumnFile& file, const ShardBytes& bytes, const ShardOptions& options)
      : file_(file), bytes_(bytes), options_(options), declared_(file.features) {}

  ColumnChoice choose() {
    const Column& image = file_.columns[image_column()];
    choice_.image = image.name;
    if (const std::string path = field_name_of(image) + ".path"; find_column(file_, path))
      choice_.key = path;
    choice_.label = label_name();
    choice_.other_blobs =
        names_where([&](const Column& column) { return &column != &image && is_blob(column); });
    add_notes(image);
    return choice_;
  }

 private:
  std::vector<std::string> names_where(const std::function<bool(const Column&)>& test) const {
    std::vector<std::string> names;
    for (const Column& column : file_.columns) {
      if (test(column)) names.push_back(field_name_of(column));
    }
    return names;
  }

  std::string with_columns(const std::string& problem) const {
    return fmt::format("{}: {}; its columns are {}", bytes_.path(), problem,
                       quoted_names(names_where([](const Column&) { return true; }), 40));
  }

  static bool is_blob(const Column& column) {
    return column.type == ValueType::bytes && column.list_depth == 0;
  }

  bool is_mask(const std::string& name) const {
    return options_.mask_key.empty() ? has_mask_word(name) : name == options_.mask_key;
  }

  static bool can_be_label(const Column& column) {
    return column.list_depth == 0 && column.type != ValueType::other;
  }

  bool holds_images(std::size_t column) const {
    const std::vector<RowRun> runs = file_.runs(column);
    for (std::size_t i = 0; i < std::min(runs.size(), kRunsSniffed); ++i) {
      const Cells cells = read_run(bytes_, runs[i]);
      for (const Bytes blob : cells.blobs) {
        if (sniff_image(blob) != ImageFormat::unknown) return true;
      }
      if (cells.blobs.size() > 1) break;
    }
    return false;
  }

  void refuse_if_lists(const Column& column) const {
    if (column.type != ValueType::bytes || column.list_depth == 0 || options_.opaque) return;
    throw UsageError(fmt::format(
        "{}: its column {} holds a list of images in each row, and only one in each can be read: "
        "write it with a row for each image",
        bytes_.path(), quoted_name(field_name_of(column))));
  }

  std::size_t image_column() const {
    if (const std::string& key = options_.image_key; !key.empty()) {
      const auto column = find_column(file_, key);
      if (column && is_blob(file_.columns[*column])) return *column;
      if (column) refuse_if_lists(file_.columns[*column]);
      throw UsageError(with_columns(fmt::format("it has no column {} of bytes", quoted_name(key))));
    }
    std::vector<std::string> declared = declared_.images;
    std::stable_partition(declared.begin(), declared.end(),
                          [&](const std::string& name) { return !is_mask(name); });
    for (const std::string& name : declared) {
      if (const auto column = find_column(file_, name); column && is_blob(file_.columns[*column]))
        return *column;
    }
    std::vector<std::size_t> blobs;
    for (std::size_t i = 0; i < file_.columns.size(); ++i) {
      if (is_blob(file_.columns[i])) blobs.push_back(i);
    }
    std::stable_partition(blobs.begin(), blobs.end(), [&](std::size_t i) {
      return rank_as_image_name(file_.columns[i].name) != kUnrankedName;
    });
    std::stable_partition(blobs.begin(), blobs.end(),
                          [&](std::size_t i) { return !is_mask(field_name_of(file_.columns[i])); });
    for (const std::size_t column : blobs) {
      if (holds_images(column)) return column;
    }
    for (const Column& column : file_.columns) refuse_if_lists(column);
    if (blobs.empty()) throw UsageError(with_columns("it holds no images"));
    if (!options_.opaque) throw NoImagesError(with_columns("it holds no images"));
    return blobs[0];
  }

  std::string label_name() const {
    if (const std::string& key = options_.label_key; !key.empty()) {
      const auto column = find_column(file_, key);
      if (column && can_be_label(file_.columns[*column])) return file_.columns[*column].name;
      throw UsageError(with_columns(
          fmt::format("it has no column {} of single numbers or texts", quoted_name(key))));
    }
    const auto rank = [&](const Column& column) {
      return std::tuple(!declared_.classes.contains(column.name), rank_as_label_name(column.name),
                        words_of(column.name).size(), column.type != ValueType::integer);
    };
    const Column* best = nullptr;
    for (const Column& column : file_.columns) {
      const bool is_named = declared_.classes.contains(column.name) ||
                            rank_as_label_name(column.name) != kUnrankedName;
      const bool is_of_an_image = std::any_of(
          declared_.images.begin(), declared_.images.end(),
          [&](const std::string& image) { return column.name.starts_with(image + "."); });
      if (is_named && !is_of_an_image && can_be_label(column) && column.type != ValueType::bytes &&
          (best == nullptr || rank(column) < rank(*best)))
        best = &column;
    }
    return best != nullptr ? best->name : "";
  }

  void add_notes(const Column& image) {
    const auto others = names_where([&](const Column& column) {
      return &column != &image && column.name != choice_.label && column.name != choice_.key;
    });
    if (choice_.label.empty() || !others.empty()) {
      choice_.notes.push_back(fmt::format(
          "Images are column {}, and {}.{}", quoted_name(field_name_of(image)),
          choice_.label.empty() ? "none stands out as the label, so labels are -1"
                                : "labels are column " + quoted_name(choice_.label),
          others.empty()
              ? ""
              : fmt::format(" The others are {}; {} and {} choose.", quoted_names(others),
                            option_name("image_key", "--image-key"),
                            option_name("label_key", "--label-key"))));
    }
    const auto unread =
        names_where([](const Column& column) { return column.type == ValueType::other; });
    if (!unread.empty())
      choice_.notes.push_back(fmt::format(
          "Samples lack the fields {}, whose types are not supported.", quoted_names(unread)));
  }

  const ColumnFile& file_;
  const ShardBytes& bytes_;
  const ShardOptions& options_;
  DeclaredFeatures declared_;
  ColumnChoice choice_;
};

}  // namespace

DeclaredFeatures::DeclaredFeatures(const std::string& json) {
  simdjson::dom::parser parser;
  simdjson::dom::object features;
  if (parser.parse(json)["info"]["features"].get(features) != simdjson::SUCCESS) return;
  for (const auto& [key, feature] : features) {
    std::string_view type;
    if (feature["_type"].get(type) != simdjson::SUCCESS) continue;
    if (type == "Image") images.emplace_back(key);
    simdjson::dom::array names;
    if (type != "ClassLabel" || feature["names"].get(names) != simdjson::SUCCESS) continue;
    std::vector<std::string>& column_classes = classes[std::string(key)];
    for (const simdjson::dom::element name : names)
      column_classes.push_back(name.is_string() ? std::string(name.get_string().value())
                                                : simdjson::minify(name));
  }
}

ColumnChoice choose_columns(const ColumnFile& file, const ShardBytes& bytes,
                            const ShardOptions& options) {
  return ColumnChooser(file, bytes, options).choose();
}

std::optional<std::size_t> find_column(const ColumnFile& file, const std::string& name) {
  for (std::size_t i = 0; i < file.columns.size(); ++i) {
    if (file.columns[i].name == name || field_name_of(file.columns[i]) == name) return i;
  }
  return std::nullopt;
}

std::string field_name_of(const Column& column) {
  return column.name.substr(
      0, column.name.size() - (column.name.ends_with(kBytesSuffix) ? kBytesSuffix.size() : 0));
}

}  // namespace feedbench
