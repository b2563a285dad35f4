#include "readers/layouts/voc/voc.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/boxes.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/masks.h"
#include "readers/layouts/folders/named_file.h"
#include "readers/layouts/list/box_columns.h"
#include "readers/layouts/voc/annotation.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

constexpr const char* kVocImages = "JPEGImages";
constexpr const char* kVocBoxes = "Annotations";
constexpr const char* kVocLists = "ImageSets";
constexpr std::array kVocMasks = {"SegmentationClass", "SegmentationClassAug",
                                  "SegmentationObject"};
constexpr std::size_t kImagesTriedForXml = 4;

struct VocFile {
  std::optional<VocAnnotation> annotation;
  std::string problem;  // If it is there, and gives none.
};

// An empty path stands for no file.
std::vector<VocFile> read_voc_files(const std::vector<std::string>& paths,
                                    const Findings& findings) {
  std::vector<VocFile> files(paths.size());
  parallel_for(paths.size(), waiting_threads(), [&](std::size_t i) {
    if (paths[i].empty()) return;
    const auto text =
        read_whole(findings.store, paths[i], findings.options.limits.max_record_bytes);
    if (!text && errno == ENOENT) return;
    if (!text) throw_errno(paths[i], "read");
    try {
      files[i].annotation = VocAnnotation::parse(*text);
      if (!files[i].annotation) throw Error("it is no Pascal VOC annotation");
    } catch (const Error& error) {
      files[i].problem = fmt::format(
          "{}: {}", quoted_name(paths[i].substr(paths[i].rfind('/') + 1)), error.what());
    }
  });
  return files;
}

// Of the images from number `first` on. The files after theirs only name classes.
void add_voc_boxes(std::size_t first, const std::vector<VocFile>& files, Findings& findings) {
  const auto boxes = std::make_shared<TableBoxes>(TableBoxes{first, false, findings.named_labels});
  std::map<std::size_t, std::string> problems;
  std::vector<std::string> without_file;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const VocAnnotation annotation = files[i].annotation.value_or(VocAnnotation());
    TableBoxes::OfImage image{annotation.width, annotation.height};
    for (const auto& [name, box] : annotation.objects)
      image.boxes.emplace_back(findings.named_labels->stand_in(name), box);
    if (first + i >= findings.images.size()) continue;
    boxes->images.push_back(std::move(image));
    if (!files[i].problem.empty()) problems[first + i] = files[i].problem;
    if (!files[i].annotation && files[i].problem.empty())
      without_file.push_back(findings.images.key(first + i));
  }
  findings.columns.emplace_back(
      [boxes, problems](std::size_t file, const FieldChoice& wanted, Bytes image, Extras& extras) {
        if (!wanted.takes(kBoxesField)) return;
        if (problems.contains(file)) throw Error(problems.at(file));
        boxes->add_to(file, wanted, image, extras);
      });
  findings.dataset.move_boxes = move_box_field;
  findings.dataset.has_box_files = true;
  if (!without_file.empty())
    findings.note(fmt::format("{} images, such as {}, have no XML file, and so no boxes.",
                              without_file.size(), quoted_name(without_file[0])));
}

class VocSet {
 public:
  // `root` ends in a slash, and starts with `copy_root`.
  VocSet(std::string root, std::string copy_root, Findings& findings)
      : root_(std::move(root)),
        copy_root_(std::move(copy_root)),
        findings_(findings),
        folders_(subfolders_of(findings.store, root_)) {}

  static bool is_one(const std::vector<std::string>& folders) {
    const auto has = [&](const char* name) { return std::ranges::count(folders, name) > 0; };
    return has(kVocImages) && (has(kVocBoxes) || std::ranges::any_of(kVocMasks, has));
  }

  void add_split() {
    const std::string wanted = findings_.wanted_split();
    const std::size_t slash = wanted.rfind('/') + 1;
    const std::string task = slash > 0 ? wanted.substr(0, slash) : usual_task();
    std::vector<std::string> splits = splits_of(task);
    const std::string name = wanted.substr(slash);
    auto split = std::ranges::find(splits, name);
    if (split == splits.end()) split = std::ranges::find(splits, split_in(name));
    if (split == splits.end() && findings_.options.split.empty())
      split = std::ranges::find(splits, "trainval");
    if (findings_.takes_all_splits() ||
        (split == splits.end() && findings_.options.split.empty())) {
      keep_lists();
      return add(std::nullopt, {});
    }
    if (split == splits.end()) {
      throw UsageError(fmt::format("{}: {} has no list for the split {}{}", root_,
                                   quoted_name(lists_folder(task)), quoted_name(name),
                                   splits.empty() ? "" : ", only " + quoted_names(splits)));
    }
    const std::string chosen = *split;
    splits.erase(split);
    findings_.take_split(chosen, splits);
    findings_.note(fmt::format("The images are those of {}.",
                               quoted_name(lists_folder(task) + chosen + ".txt")));
    add_listed(task, chosen + ".txt");
  }

  void add_listed(const std::string& task, const std::string& list) {
    std::set<std::string> others;
    for (const std::string& split : reads_boxes() ? splits_of(task) : std::vector<std::string>()) {
      for (std::string& id : ids_in(lists_folder(task) + split + ".txt"))
        others.insert(std::move(id));
    }
    add(ids_in(lists_folder(task) + list), std::move(others));
  }

 private:
  using Names = std::map<std::string, std::string>;  // Paths below the root, by their images' ids.

  bool has(const char* folder) const { return std::ranges::count(folders_, folder) > 0; }
  bool reads_boxes() const { return has(kVocBoxes) && findings_.options.may_need(kBoxesField); }
  static std::string lists_folder(const std::string& task) {
    return fmt::format("{}/{}", kVocLists, task);
  }

  // Only a few of the images that have boxes have masks.
  std::string usual_task() const {
    const bool is_for_boxes = reads_boxes() && !findings_.options.may_need(kMaskField);
    std::array<std::string, 3> tasks = {"Segmentation/", "Main/", ""};
    if (is_for_boxes ||
        std::ranges::none_of(kVocMasks, [&](const char* name) { return has(name); }))
      std::swap(tasks[0], tasks[1]);
    return *std::find_if(tasks.begin(), tasks.end() - 1,
                         [&](const std::string& task) { return !splits_of(task).empty(); });
  }

  // Not the lists of one class, such as "cat_train".
  std::vector<std::string> splits_of(const std::string& task) const {
    std::set<std::string> splits;
    const std::string folder = root_ + lists_folder(task);
    if (findings_.store.status(folder).kind != EntryKind::folder) return {};
    findings_.store.list(folder, [&](std::string_view name, EntryKind /*kind*/) {
      const std::size_t end = name.rfind('_');
      const bool is_of_class = end != std::string_view::npos &&
                               (split_in(name.substr(end)) || name.ends_with("_trainval.txt"));
      if (!is_litter(name) && name.ends_with(".txt") && !is_of_class)
        splits.emplace(name.substr(0, name.rfind('.')));
    });
    return {splits.begin(), splits.end()};
  }

  std::string text_of(const std::string& name) const {
    const auto bytes = read_whole(findings_.store, root_ + name);
    if (!bytes) throw_errno(root_ + name, "read");
    return *bytes;
  }

  // A line may go on with a flag, or with the path of a mask.
  std::vector<std::string> ids_in(const std::string& list) const {
    std::vector<std::string> ids;
    const std::string text = to_utf8(text_of(list));
    const std::string images = std::string(kVocImages) + "/";
    for (const std::string_view line : split(text, "\r\n")) {
      const std::vector<std::string_view> words = split(line);
      if (words.empty()) continue;
      const bool goes_on = words.size() == 2 && (has_image_extension(words[0]) || words[1] == "1" ||
                                                 words[1] == "0" || words[1] == "-1");
      std::string_view id =
          stem_of(goes_on && !images_.contains(std::string(trim(line))) ? words[0] : trim(line));
      if (const std::size_t at = id.find(images); at != std::string_view::npos)
        id.remove_prefix(at + images.size());
      ids.emplace_back(id);
    }
    return ids;
  }

  Names images_in(const std::string& folder) const {
    Names names;
    for (const ListedFolder& listed : walk_folders(findings_.store, root_ + folder + "/")) {
      for (std::size_t i = 0; i < listed.images.size(); ++i) {
        const std::string key = std::string(listed.key).append(listed.images[i]);
        names.emplace(stem_of(key), fmt::format("{}/{}", folder, key));
      }
    }
    return names;
  }

  void keep_lists() {
    for (const std::string& task : has(kVocLists) && findings_.options.every_split
                                       ? subfolders_of(findings_.store, root_ + kVocLists + "/")
                                       : std::vector<std::string>()) {
      const std::string folder = lists_folder(task + "/");
      std::vector<std::string> names;
      findings_.store.list(root_ + folder, [&](std::string_view name, EntryKind /*kind*/) {
        if (!is_litter(name) && name.ends_with(".txt")) names.push_back(folder + std::string(name));
      });
      for (const std::string& name : names)
        findings_.dataset.kept_files.emplace_back(copy_name(name), text_of(name));
    }
  }

  std::string copy_name(const std::string& name) const {
    return root_.substr(copy_root_.size()) + name;
  }

  // Without `listed`, all images. The `other_ids` may have further classes.
  void add(std::optional<std::vector<std::string>> listed, std::set<std::string> other_ids) {
    if (findings_.options.only_classes) return;  // Each split has those of all.
    std::vector<std::string> ids = std::move(listed).value_or(all_ids());
    const std::size_t first = findings_.images.size();
    for (const std::string& id : ids) {
      const auto image = images_.find(id);
      findings_.images.add(
          copy_root_, copy_name(image != images_.end() ? image->second
                                                       : fmt::format("{}/{}.jpg", kVocImages, id)));
      other_ids.erase(id);
    }
    const auto attach = [&](std::size_t i, const std::string& field, const std::string& name) {
      findings_.attached.emplace(plain_path(findings_.images.path(first + i)),
                                 AttachedFile{field, root_ + name, copy_name(name)});
    };
    const auto kinds =
        std::ranges::count_if(kVocMasks, [&](const char* name) { return has(name); });
    for (const char* folder : kVocMasks) {
      const Names masks = has(folder) ? images_in(folder) : Names();
      for (std::size_t i = 0; i < ids.size(); ++i) {
        if (const auto mask = masks.find(ids[i]); mask != masks.end())
          attach(i, (kinds == 1 ? "mask" : lower_case(folder)) + "." + extension_of(mask->second),
                 mask->second);
      }
    }
    if (!has(kVocBoxes) || (!reads_boxes() && !findings_.options.may_need(kVocField))) return;
    const auto xml_of = [](const std::string& id) {
      return fmt::format("{}/{}.xml", kVocBoxes, id);
    };
    std::vector<std::string> paths;
    ids.insert(ids.end(), other_ids.begin(), other_ids.end());
    std::ranges::transform(ids, std::back_inserter(paths),
                           [&](const std::string& id) { return root_ + xml_of(id); });
    const std::vector<VocFile> files = read_voc_files(paths, findings_);
    if (std::ranges::none_of(
            files, [](const VocFile& file) { return file.annotation || !file.problem.empty(); }))
      return;
    for (std::size_t i = 0; first + i < findings_.images.size(); ++i) {
      if (files[i].annotation) attach(i, std::string(kVocField), xml_of(ids[i]));
    }
    add_voc_boxes(first, files, findings_);
  }

  std::vector<std::string> all_ids() const {
    std::vector<std::string> ids;
    for (const auto& [id, name] : images_) ids.push_back(id);
    return ids;
  }

  std::string root_;
  std::string copy_root_;
  Findings& findings_;
  std::vector<std::string> folders_;
  Names images_ = findings_.options.only_classes ? Names() : images_in(kVocImages);
};

// Where the XML file of an image may lie: beside it, or with another name for its folder of images.
std::string voc_file_of(const std::string& image, const FolderPlace& place,
                        std::string_view other_folder) {
  if (other_folder.empty()) return image.substr(0, image.rfind('.')) + ".xml";
  for (std::size_t end = image.rfind('/'); end != std::string::npos && end > place.given.size();) {
    const std::size_t begin = image.rfind('/', end - 1) + 1;
    if (has_image_word(image.substr(begin, end - begin)))
      return std::string(stem_of(image)).replace(begin, end - begin, other_folder) + ".xml";
    end = begin - 1;
  }
  return "";
}

}  // namespace

std::optional<Declaration> declared_by_voc_folders(const std::string& root, const ListedFolder& top,
                                                   const FolderPlace& place, Findings& findings) {
  std::vector<std::string> roots;
  if (VocSet::is_one(top.subfolders)) {
    roots = {root};
  } else if (top.subfolders.size() > 1) {
    for (const std::string& name : top.subfolders) {
      if (name.starts_with("VOC") &&
          VocSet::is_one(subfolders_of(findings.store, root + name + "/")))
        roots.push_back(root + name + "/");
    }
  }
  if (roots.empty()) return std::nullopt;
  return Declaration{[roots, place](Findings& found) {
    for (const std::string& one : roots) VocSet(one, place.key_root, found).add_split();
  }};
}

bool add_voc_list(const std::string& path, Findings& findings) {
  const std::filesystem::path list = findings.store.local_path(path).value_or(path);
  const std::filesystem::path lists = list.parent_path().parent_path();
  const std::string root = with_slash(lists.parent_path());
  if (lists.filename() != kVocLists ||
      !VocSet::is_one(readable_subfolders_of(findings.store, root)))
    return false;
  findings.add_root(root);
  if (const auto local = findings.store.local_path(root))
    findings.dataset.listed_folders.push_back(*local);
  VocSet(root, root, findings)
      .add_listed(with_slash(list.parent_path().filename()), list.filename());
  return true;
}

void add_voc_files_near(std::size_t first, const FolderPlace& place, Findings& findings) {
  const FileTable& images = findings.images;
  const std::size_t count = images.size() - first;
  const bool has_other_boxes = findings.dataset.move_boxes && !findings.dataset.has_box_files;
  if (!findings.options.may_need(kBoxesField) || count == 0 || images.label(first) != kNoLabel ||
      has_other_boxes)
    return;
  for (const std::string_view folder : {"", "annotations", kVocBoxes}) {
    const auto read = [&](std::size_t files) {
      std::vector<std::string> paths(files);
      for (std::size_t i = 0; i < files; ++i)
        paths[i] = voc_file_of(images.path(first + i * count / files), place, folder);
      return std::pair(paths, read_voc_files(paths, findings));
    };
    const auto has_annotation = [](const VocFile& file) { return file.annotation.has_value(); };
    if (std::ranges::none_of(read(std::min(count, kImagesTriedForXml)).second, has_annotation))
      continue;
    const auto [paths, files] = read(count);
    for (std::size_t i = 0; i < count && !folder.empty(); ++i) {
      if (!files[i].annotation) continue;
      const std::string& root =
          paths[i].starts_with(place.copy_root) ? place.copy_root : place.given;
      findings.attached.emplace(
          plain_path(images.path(first + i)),
          AttachedFile{std::string(kVocField), paths[i], paths[i].substr(root.size())});
    }
    return add_voc_boxes(first, files, findings);
  }
}

}  // namespace feedbench
