#include "readers/layouts/layouts.h"

#include <fmt/format.h>

#include <array>
#include <unordered_set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "readers/layouts/coco/coco.h"
#include "readers/layouts/described/described.h"
#include "readers/layouts/described/hub_card.h"
#include "readers/layouts/folders/class_folders.h"
#include "readers/layouts/folders/masks.h"
#include "readers/layouts/voc/voc.h"
#include "readers/layouts/yolo/yolo.h"

namespace feedbench {
namespace {

// The first that fits is taken.
constexpr std::array kDeclaredLayouts = {
    declared_by_yolo_yaml,    declared_by_prepared_list, declared_by_hub_card,
    declared_by_yolo_folders, declared_by_voc_folders,
};

// The one that explains most images is taken, and of equals the first.
constexpr std::array kListedLayouts = {
    read_by_hub_metadata, read_by_dataset_json,  read_by_val_annotations,
    read_by_coco_file,    read_by_class_folders, read_by_table_beside,
};

std::string name_in(const std::string& path) { return path.substr(path.rfind('/') + 1); }

void note_what_is_left(const Reading& best, const FolderTree& tree, const FolderPlace& place,
                       Findings& findings) {
  if (const std::size_t left = tree.count_images() - best.explained;
      left > 0 && !best.source.empty()) {
    findings.ignore("images", left);
    findings.note(fmt::format("{} images are not in {}, and were left out.", left,
                              quoted_name(name_in(best.source))));
  }
  if (best.explained > 0) return;
  std::vector<std::string> tables = descriptions_where(tree, place, [](const std::string& name) {
    return extension_of(name) == "csv" || extension_of(name) == "tsv" || name == "labels.txt";
  });
  std::transform(tables.begin(), tables.end(), tables.begin(), name_in);
  if (!tables.empty()) {
    findings.note(
        fmt::format("Labels are not taken from {}. To use such a file, give it as the data.",
                    quoted_names(tables)));
  }
}

}  // namespace

std::optional<Declaration> find_declaration(const std::string& root, const ListedFolder& top,
                                            const FolderPlace& place, Findings& findings) {
  for (const auto layout : kDeclaredLayouts) {
    if (auto found = layout(root, top, place, findings)) return found;
  }
  return std::nullopt;
}

void add_by_best_layout(FolderTree& tree, const FolderPlace& given_place, Findings& findings) {
  FolderPlace place = given_place;
  attach_masks(tree, place, findings);
  std::optional<Reading> best;
  for (const auto layout : kListedLayouts) {
    std::optional<Reading> reading = layout(tree, place, findings);
    if (reading && (!best || reading->explained > best->explained)) best = std::move(reading);
  }
  note_what_is_left(*best, tree, place, findings);
  const std::size_t first = findings.images.size();
  const bool has_other_files =
      !place.split.empty() || std::ranges::any_of(tree.folders, [](const ListedFolder& folder) {
        return folder.ignored > 0;
      });
  best->add(findings);
  if (has_other_files && best->source.empty()) add_voc_files_near(first, place, findings);
  findings.renamings.push_back({first, findings.images.size(), 0, "", place.copy_root});
}

LayoutTrial try_on(const FolderTree& tree, const Findings& findings, const AddSamples& add) {
  Findings found{findings.store, findings.options};
  add(found);
  LayoutTrial trial{.gives_labels = static_cast<bool>(found.dataset.move_boxes),
                    .takes_a_split = found.has_taken_split};
  std::unordered_set<std::uint64_t> taken;
  for (std::size_t file = 0; file < found.images.size(); ++file) {
    taken.insert(hash_text(0, plain_path(found.images.path(file))));
    trial.gives_labels = trial.gives_labels || found.images.label(file) != kNoLabel;
  }
  for (const ListedFolder& folder : tree.folders) {
    for (std::size_t i = 0; i < folder.images.size(); ++i) {
      const std::string path = (tree.root + folder.key).append(folder.images[i]);
      trial.explained += taken.count(hash_text(0, plain_path(path)));
    }
  }
  return trial;
}

std::vector<std::string> descriptions_where(const FolderTree& tree, const FolderPlace& place,
                                            const std::function<bool(const std::string&)>& test) {
  std::vector<std::string> paths;
  for (const ListedFolder& folder : tree.folders) {
    for (const std::string& name : folder.descriptions)
      paths.push_back(tree.root + folder.key + name);
  }
  paths.insert(paths.end(), place.descriptions_above.begin(), place.descriptions_above.end());
  std::erase_if(paths, [&](const std::string& path) { return !test(name_in(path)); });
  return paths;
}

}  // namespace feedbench
