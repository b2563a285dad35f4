#include "readers/layouts/yolo/yolo.h"

#include <fmt/format.h>

#include <set>
#include <unordered_set>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/folder_walk.h"
#include "readers/layouts/list/file_list.h"
#include "readers/layouts/yolo/description.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

using YoloSplit = YoloDescription::Split;
constexpr std::uint64_t kLargestYamlBytes = 16 << 20;

// Where a folder or a list that the YAML names lies.
struct EntryPlace {
  std::string path() const { return root + key; }

  std::string root;
  std::string key;
  bool is_guessed = false;  // Ultralytics would not find it there.
};

class YoloLoader {
 public:
  YoloLoader(std::string path, YoloDescription description, Findings& findings)
      : path_(std::move(path)),
        folder_(path_.substr(0, path_.rfind('/') + 1)),
        description_(std::move(description)),
        findings_(findings),
        store_(findings.store),
        options_(findings.options) {}

  // Class folders may come with such a YAML too.
  bool is_there() const {
    const auto place = find(description_.splits[0].entries[0]);
    return place && (store_.status(place->path()).kind != EntryKind::folder ||
                     has_label_files(with_slash(place->path())));
  }

  void load() {
    const std::vector<const YoloSplit*> chosen = chosen_splits();
    const std::size_t first_file = findings_.images.size();
    YoloSet set;
    std::vector<YoloSplit> kept;
    std::vector<std::string> others;
    for (const YoloSplit& split : description_.splits) {
      const auto twin = std::find_if(chosen.begin(), chosen.end(), [&](const YoloSplit* one) {
        return one->entries == split.entries;
      });
      if (twin != chosen.end()) {
        if (*twin == &split) add_split(split);
        set.splits.emplace_back(split.name, (*twin)->name);
      } else if (YoloSplit absolute = with_absolute_paths(split); !absolute.entries.empty()) {
        kept.push_back(std::move(absolute));
      }
      if (twin == chosen.end()) others.push_back(split.name);
    }
    if (findings_.images.size() == first_file)
      throw UsageError(path_ + ": its split holds no images");
    set.settings = description_.settings_with(kept);
    describe(std::move(set), first_file);
    findings_.ignore("label files without an image", stray_label_files_.size());
    if (!stray_label_files_.empty()) {
      findings_.note(
          fmt::format("{} label files, such as {}, fit no image, so their objects are lost.",
                      stray_label_files_.size(), quoted_name(*stray_label_files_.begin())));
    }
    if (options_.split.empty() && !others.empty()) {
      findings_.note(options_.every_split
                         ? fmt::format("The splits {} are not there.", quoted_names(others))
                         : fmt::format("The split {} is read, and not {}; {} chooses.",
                                       quoted_name(chosen[0]->name), quoted_names(others),
                                       option_name("split", "--split")));
    }
  }

 private:
  std::vector<const YoloSplit*> chosen_splits() const {
    const std::vector<YoloSplit>& all = description_.splits;
    const std::string wanted = options_.split.empty() ? "train" : options_.split;
    auto first = std::find_if(all.begin(), all.end(),
                              [&](const YoloSplit& one) { return one.name == wanted; });
    if (first == all.end())
      first = std::find_if(all.begin(), all.end(),
                           [&](const YoloSplit& one) { return is_of_split(one.name, wanted); });
    if (first == all.end() && !options_.split.empty()) {
      std::vector<std::string> names(all.size());
      std::transform(all.begin(), all.end(), names.begin(),
                     [](const YoloSplit& one) { return one.name; });
      throw UsageError(fmt::format("{}: it has no split {}, only {}", path_, quoted_name(wanted),
                                   quoted_names(names)));
    }
    std::vector<const YoloSplit*> chosen = {first == all.end() ? all.data() : &*first};
    for (const YoloSplit& split : all) {
      if (findings_.takes_all_splits() && &split != chosen[0] && find(split.entries[0]))
        chosen.push_back(&split);
    }
    return chosen;
  }

  bool has_label_files(const std::string& image_folder) const {
    if (const std::string twin = in_label_folder(image_folder); !twin.empty())
      return store_.status(twin).error == 0;
    bool has_text = false;
    if (store_.status(image_folder).kind != EntryKind::folder) return false;
    store_.list(image_folder, [&](std::string_view name, EntryKind /*kind*/) {
      has_text = has_text || (name.ends_with(".txt") && !is_litter(name));
    });
    return has_text;
  }

  // Where a relative entry may start, the likeliest first.
  std::vector<std::string> roots() const {
    if (!options_.images.empty()) return {with_slash(options_.images)};
    const std::string given = with_slash(description_.path);
    if (given.empty() || given.starts_with('/')) return {given.empty() ? folder_ : given};
    return {folder_ + given, folder_ + "../" + given, given, folder_ + "datasets/" + given,
            folder_ + "../datasets/" + given};
  }

  std::optional<EntryPlace> find(std::string entry) const {
    std::replace(entry.begin(), entry.end(), '\\', '/');
    while (entry.starts_with("./")) entry.erase(0, 2);
    const auto exists = [&](const EntryPlace& place) {
      return store_.status(place.path()).error == 0;
    };
    for (const std::string& root : roots()) {
      if (EntryPlace place{entry.starts_with('/') ? "" : root, entry}; exists(place)) return place;
      // Roboflow writes "../train/images" for what lies beside the YAML.
      if (!entry.starts_with("../")) continue;
      if (EntryPlace place{root, entry.substr(3)}; exists(place)) return place;
    }
    // A set that was moved keeps the paths of another machine. Its last two parts tell the split.
    const std::string root = options_.images.empty() ? folder_ : with_slash(options_.images);
    for (EntryPlace place{root, entry, true};;) {
      if (!place.key.starts_with('/') && exists(place)) return place;
      place.key.erase(0, place.key.find('/') + 1);
      const std::size_t parts = split(place.key, "/").size();
      if (parts > 1) continue;
      return parts == 1 && place.key != "images" && exists(place) ? std::optional(place)
                                                                  : std::nullopt;
    }
  }

  YoloSplit with_absolute_paths(const YoloSplit& split) const {
    YoloSplit absolute{split.name};
    for (const std::string& entry : split.entries) {
      const auto place = find(entry);
      if (const auto path = place ? store_.local_path(place->path()) : std::nullopt)
        absolute.entries.push_back(*path);
    }
    return absolute;
  }

  void add_split(const YoloSplit& split) {
    const std::size_t first = findings_.images.size();
    for (const std::string& entry : split.entries) {
      const auto place = find(entry);
      if (!place) {
        throw UsageError(fmt::format(
            "{}: its split {} names {}, which is not there; {} says where the set lies", path_,
            quoted_name(split.name), quoted_name(entry), option_name("images", "--images")));
      }
      if (place->is_guessed)
        findings_.note("The images are not where the YAML says, and were found in its own folder.");
      if (store_.status(place->path()).kind == EntryKind::folder) {
        add_folder(place->root, with_slash(place->key));
      } else {
        add_file_list(place->path(), findings_);
      }
    }
    if (findings_.images.size() > first) name_copies(split.name, first);
  }

  void add_folder(const std::string& root, const std::string& key) {
    findings_.add_root(root.empty() ? key : root);
    findings_.dataset.folders.push_back(root + key);
    if (std::string labels = in_label_folder(root + key); !labels.empty())
      findings_.dataset.folders.push_back(std::move(labels));
    for (const ListedFolder& folder : walk_folders(store_, root + key)) {
      findings_.ignore("other", folder.ignored + folder.others.size());
      find_stray_label_files(in_label_folder(root + key + folder.key), folder.images);
      for (std::size_t i = 0; i < folder.images.size(); ++i)
        findings_.images.add(root, std::string(key).append(folder.key).append(folder.images[i]));
    }
  }

  void find_stray_label_files(const std::string& folder, const NameList& images) {
    if (folder.empty() || store_.status(folder).kind != EntryKind::folder) return;
    std::unordered_set<std::string_view> stems = {"classes", "labels"};
    for (std::size_t i = 0; i < images.size(); ++i)
      stems.insert(images[i].substr(0, images[i].rfind('.')));
    store_.list(folder, [&](std::string_view name, EntryKind /*kind*/) {
      if (name.ends_with(".txt") && !is_litter(name) &&
          !stems.contains(name.substr(0, name.rfind('.'))))
        stray_label_files_.emplace(name);
    });
  }

  // A copy lies in images/SPLIT, under what its key does not share with the split's others.
  void name_copies(const std::string& split, std::size_t first) {
    const FileTable& images = findings_.images;
    std::string shared = images.key(first);
    for (std::size_t file = first; file < images.size(); ++file) {
      const std::string key = images.key(file);
      shared.erase(std::mismatch(shared.begin(), shared.end(), key.begin(), key.end()).first,
                   shared.end());
    }
    findings_.renamings.push_back(
        {first, images.size(), shared.rfind('/') + 1, "images/" + split + "/"});
  }

  void describe(YoloSet set, std::size_t first_file) {
    Dataset& dataset = findings_.dataset;
    if (dataset.yolo && dataset.classes != description_.names)
      throw UsageError(path_ + ": its classes differ from those of the other sets");
    dataset.yolo = std::move(set);
    dataset.classes = description_.names;
    dataset.labels_are_listed = false;
    dataset.is_unfinished =
        dataset.is_unfinished || store_.status(folder_ + kUnfinishedMarker).error == 0;
    dataset.move_boxes = std::bind_front(&YoloLabels::move, description_.labels);
    findings_.columns.emplace_back(
        [labels = description_.labels, first_file, end = findings_.images.size()](
            std::size_t file, const FieldChoice& /*wanted*/, Bytes /*image*/, Extras& extras) {
          if (file >= first_file && file < end) labels.add_fields(extras.fields);
        });
    findings_.has_taken_split = true;
    const std::string image = findings_.images.path(first_file);
    if (!has_label_files(
            image.find('/') == std::string::npos ? "./" : image.substr(0, image.rfind('/') + 1)))
      findings_.note(
          "The first image's folder has no label files, in it or in a matching labels/.");
  }

  std::multiset<std::string> stray_label_files_;
  std::string path_;
  std::string folder_;
  YoloDescription description_;
  Findings& findings_;
  const Store& store_;
  const ShardOptions& options_;
};

YoloLoader loader_of(const std::string& path, Findings& findings) {
  if (findings.store.status(path).size_bytes > kLargestYamlBytes)
    throw UsageError(path + ": it is too large for a YOLO set's YAML");
  const auto text = read_whole(findings.store, path);
  if (!text) throw UsageError(fmt::format("{}: {}", path, errno_text(errno)));
  try {
    return {path, YoloDescription::parse(*text, findings.options.split), findings};
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", path, error.what()));
  }
}

// Unset for any other YAML.
std::optional<YoloLoader> loader_if_yolo(const std::string& path, Findings& findings) {
  try {
    return loader_of(path, findings);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

// Whether the first label file in `folder`, or in its first folder, has YOLO's lines.
bool holds_yolo_labels(const Store& store, const std::string& folder, int levels_left = 2) {
  std::set<std::string> files;
  bool has_images = false;
  store.list(folder, [&](std::string_view name, EntryKind /*kind*/) {
    has_images = has_images || has_image_extension(name);
    if (name.ends_with(".txt") && !is_litter(name) && name != "classes.txt") files.emplace(name);
  });
  if (has_images) return false;
  if (files.empty()) {
    const std::vector<std::string> below = subfolders_of(store, folder);
    return levels_left > 0 && !below.empty() &&
           holds_yolo_labels(store, folder + below[0] + "/", levels_left - 1);
  }
  const std::string text =
      read_whole(store, folder + *files.begin(), kLargestYamlBytes).value_or("?");
  std::vector<SampleField> fields = {{"labels.txt", SampleField::Texts{text}}};
  try {
    YoloLabels().add_fields(fields);
  } catch (const Error&) {
    return false;
  }
  return true;
}

}  // namespace

void add_yolo_set(const std::string& path, Findings& findings) { loader_of(path, findings).load(); }

std::optional<Declaration> declared_by_yolo_yaml(const std::string& root, const ListedFolder& top,
                                                 const FolderPlace& /*place*/, Findings& findings) {
  std::vector<std::string> fitting;
  for (const std::string& name : top.descriptions) {
    if (!has_yaml_name(name)) continue;
    if (const auto loader = loader_if_yolo(root + name, findings); loader && loader->is_there()) {
      fitting.push_back(name);
    } else if (loader || name == "data.yaml") {
      findings.note(
          fmt::format("{} is not read as a YOLO set's YAML. Give it as the data to see why.",
                      quoted_name(name)));
    }
  }
  if (std::count(fitting.begin(), fitting.end(), "data.yaml") > 0) fitting = {"data.yaml"};
  if (fitting.size() > 1)
    throw UsageError(fmt::format("{}: it holds the YOLO sets {}: give one of those", root,
                                 quoted_names(fitting)));
  if (fitting.empty()) return std::nullopt;
  return Declaration{std::bind_front(add_yolo_set, root + fitting[0])};
}

std::optional<Declaration> declared_by_yolo_folders(const std::string& root,
                                                    const ListedFolder& top,
                                                    const FolderPlace& place, Findings& findings) {
  const Store& store = findings.store;
  const auto holds_a_set = [&](const std::string& folder) {
    return store.status(folder + "images/").kind == EntryKind::folder &&
           store.status(folder + "labels/").kind == EntryKind::folder &&
           holds_yolo_labels(store, folder + "labels/");
  };
  if (!place.split.empty()) return std::nullopt;
  std::map<std::string, std::vector<std::string>> splits;
  if (std::binary_search(top.subfolders.begin(), top.subfolders.end(), "labels") &&
      holds_a_set(root)) {
    for (const std::string& name : subfolders_of(store, root + "images/")) {
      if (const auto usual = split_in(name)) splits[*usual].push_back("images/" + name);
    }
    if (splits.empty()) splits["train"] = {"images"};
  } else {
    for (const std::string& name : top.subfolders) {
      if (split_in(name) && holds_a_set(root + name + "/"))
        splits[*split_in(name)].push_back(name + "/images");
    }
  }
  if (splits.empty()) return std::nullopt;
  YoloDescription description;
  for (auto& [name, entries] : splits) description.splits.push_back({name, std::move(entries)});
  return Declaration{
      [root, description](Findings& found) { YoloLoader(root, description, found).load(); }};
}

}  // namespace feedbench
