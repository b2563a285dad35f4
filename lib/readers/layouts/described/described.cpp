#include "readers/layouts/described/described.h"

#include <fmt/format.h>

#include <set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/layouts/folders/class_folders.h"
#include "readers/layouts/list/file_list.h"
#include "readers/layouts/list/json_rows.h"
#include "readers/layouts/list/table.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

// More are files that each image has.
constexpr std::size_t kMostFilesTried = 8;

std::string text_of_file(const Store& store, const std::string& path) {
  const auto bytes = read_whole(store, path);
  if (!bytes) throw_errno(path, "read");
  return to_utf8(*bytes);
}

// `path` is where `csv` comes from.
AddSamples table_of(const std::string& path, std::string csv) {
  return [path, text = std::move(csv)](Findings& findings) {
    PlaceFinder places(path, findings);
    if (!add_table(path, text, places, {.may_search = false, .guesses_label = false}, findings))
      throw UsageError(path + ": the images that it names are not there");
  };
}

Reading reading_of(const FolderTree& tree, const Findings& findings, const std::string& source,
                   const AddSamples& add) {
  return {try_on(tree, findings, add).explained, add, source};
}

// Where the metadata has only captions or the like, the folders are still the classes.
void label_by_top_folders(const std::string& root, std::size_t first, Findings& findings) {
  std::vector<std::string> tops;
  for (std::size_t file = first; file < findings.images.size(); ++file) {
    const std::string path = findings.images.path(file);
    const std::size_t slash = path.find('/', root.size());
    if (findings.images.label(file) != kNoLabel || !path.starts_with(root) ||
        slash == std::string::npos)
      return;
    tops.push_back(path.substr(root.size(), slash - root.size()));
  }
  for (std::size_t i = 0; i < tops.size(); ++i)
    findings.images.set_label(first + i, findings.named_labels->stand_in(tops[i]));
}

// Of files that each describe one split or all, those for the split that is wanted.
struct FilesOfSplit {
  FilesOfSplit(const std::vector<std::string>& all, const FolderPlace& place,
               const Findings& findings)
      : split(place.split.empty() ? findings.wanted_split()
                                  : split_in(place.split).value_or(place.split)) {
    std::vector<std::string> of_no_split;
    for (const std::string& path : all) {
      const std::string name = path.substr(path.rfind('/') + 1);
      if (!split_in(name)) {
        of_no_split.push_back(path);
      } else if (is_of_split(name, split)) {
        paths.push_back(path);
      } else {
        others.insert(*split_in(name));
      }
    }
    is_by_name = !paths.empty() && place.split.empty() &&
                 (!others.empty() || !findings.options.split.empty());
    if (paths.empty()) paths = std::move(of_no_split);
  }

  std::string split;
  std::vector<std::string> paths;
  std::set<std::string> others;
  bool is_by_name = false;  // No folder tells the splits apart.
};

}  // namespace

std::optional<Reading> best_file_of_split(
    const FolderTree& tree, const FolderPlace& place, const Findings& findings,
    const std::function<bool(const std::string&)>& is_candidate,
    const std::function<void(const std::string&, Findings&)>& add_file) {
  const FilesOfSplit files(descriptions_where(tree, place, is_candidate), place, findings);
  if (files.paths.size() > kMostFilesTried) return std::nullopt;
  std::optional<Reading> best;
  for (const std::string& path : files.paths) {
    const AddSamples add = [path, files, add_file](Findings& found) {
      if (files.is_by_name)
        found.take_split(files.split, {files.others.begin(), files.others.end()});
      add_file(path, found);
    };
    try {
      const LayoutTrial trial = try_on(tree, findings, add);
      if (trial.gives_labels &&
          (files.is_by_name || trial.takes_a_split || 2 * trial.explained > tree.count_images()) &&
          trial.explained > (best ? best->explained : 0))
        best = Reading{trial.explained, add, path};
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): it is about something else.
    }
  }
  return best;
}

std::optional<Declaration> declared_by_prepared_list(const std::string& root,
                                                     const ListedFolder& top,
                                                     const FolderPlace& /*place*/,
                                                     Findings& findings) {
  if (!top.is_prepared || !top.has(kLabelList)) return std::nullopt;
  const auto splits =
      find_split_folders(findings.store, root, top.subfolders, findings.options.split);
  bool has_masks = std::ranges::any_of(top.subfolders, has_mask_word);
  for (std::size_t i = 0; i < top.images.size() && !has_masks; ++i)
    has_masks = has_mask_word(top.images[i]);
  return Declaration{[root, splits, has_masks](Findings& found) {
    if (has_masks) found.prepared_masks = root;
    const bool takes_all = found.takes_all_splits();
    if (splits && !takes_all) found.take_split(splits->chosen, splits->others);
    add_file_list(
        root + kLabelList, found,
        splits && !takes_all ? splits->parent.substr(root.size()) + splits->chosen + "/" : "");
  }};
}

std::optional<Reading> read_by_hub_metadata(FolderTree& tree, const FolderPlace& place,
                                            const Findings& findings) {
  const auto paths = descriptions_where(tree, place, [](const std::string& name) {
    return name == "metadata.jsonl" || name == "metadata.csv";
  });
  std::vector<AddSamples> tables;
  for (const std::string& path : paths) {
    std::string text = text_of_file(findings.store, path);
    if (path.ends_with(".jsonl")) text = csv_of_json_lines(path, text);
    if (!path.starts_with(tree.root) ||
        text.substr(0, text.find('\n')).find("file_name") == std::string::npos)
      continue;
    tables.push_back(table_of(path, std::move(text)));
  }
  if (tables.empty()) return std::nullopt;
  const bool has_class_folders = read_by_class_folders(tree, place, findings)->explained > 0;
  return reading_of(tree, findings, paths[0],
                    [tables, has_class_folders, root = tree.root](Findings& found) {
                      const std::size_t first = found.images.size();
                      for (const AddSamples& add : tables) add(found);
                      if (has_class_folders) label_by_top_folders(root, first, found);
                    });
}

std::optional<Reading> read_by_dataset_json(FolderTree& tree, const FolderPlace& place,
                                            const Findings& findings) {
  if (!tree.folders[0].has("dataset.json")) return std::nullopt;
  const std::string path = tree.root + "dataset.json";
  const auto csv = csv_of_label_pairs(text_of_file(findings.store, path));
  if (!csv) return std::nullopt;
  if (!csv->empty()) return reading_of(tree, findings, path, table_of(path, *csv));
  return Reading{tree.count_images(), [&](Findings& found) { add_unlabelled(tree, place, found); },
                 path};
}

std::optional<Reading> read_by_val_annotations(FolderTree& tree, const FolderPlace& /*place*/,
                                               const Findings& findings) {
  if (!tree.folders[0].has("val_annotations.txt")) return std::nullopt;
  const std::string path = tree.root + "val_annotations.txt";
  const std::string text = text_of_file(findings.store, path);
  const std::string folder = tree.folders[0].images.size() > 0 ? "" : "images/";
  std::string csv = "file_name,label,xmin,ymin,xmax,ymax\n";
  for (const std::string_view line : split(text, "\r\n")) {
    std::string row;
    for (const std::string_view cell : split(line, "\t"))
      row += row.empty() ? csv_cell(folder + std::string(cell)) : "," + csv_cell(cell);
    csv += row + "\n";
  }
  try {
    return reading_of(tree, findings, path, table_of(path, std::move(csv)));
  } catch (const UsageError&) {  // Many sort its images into class folders, and leave the file.
    return std::nullopt;
  }
}

std::optional<Reading> read_by_table_beside(FolderTree& tree, const FolderPlace& place,
                                            const Findings& findings) {
  const auto is_table = [](const std::string& name) {
    return (extension_of(name) == "csv" || extension_of(name) == "tsv") &&
           lower_case(name).find("submission") == std::string::npos;
  };
  return best_file_of_split(
      tree, place, findings, is_table,
      [](const std::string& path, Findings& found) { add_file_list(path, found); });
}

}  // namespace feedbench
