#include "readers/layouts/coco/coco.h"

#include <fmt/format.h>

#include <mutex>
#include <numeric>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/boxes.h"
#include "readers/classes.h"
#include "readers/folder_walk.h"
#include "readers/layouts/coco/annotations.h"
#include "readers/layouts/described/described.h"
#include "readers/layouts/list/image_place.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

constexpr std::size_t kNamesSought = 64;

// Each image's annotations. Their text is read again only if fields are asked for.
class CocoFields {
 public:
  CocoFields(const CocoFile& file, Bytes json, std::string path, const Findings& findings)
      : path_(std::move(path)),
        store_(findings.options.store),
        first_file_(findings.images.size()),
        text_bytes_(json.size()),
        starts_(file.images.size() + 1) {
    for (const CocoFile::Image& image : file.images) {
      ids_.add(image.id);
      sizes_.push_back({image.width, image.height});
    }
    for (const CocoFile::Annotation& annotation : file.annotations) {
      ++starts_[annotation.image + 1];
      const auto offset = static_cast<std::size_t>(annotation.json.data() - as_text(json).data());
      // A crowd is a region to ignore, and no object.
      std::optional<Box> box = annotation.is_crowd ? std::nullopt : annotation.box;
      if (box) box->label = static_cast<double>(annotation.label);
      annotations_.push_back({box, offset, annotation.json.size()});
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  void add_to(std::size_t file, const FieldChoice& wanted, Bytes bytes, Extras& extras) const {
    if (file < first_file_ || file - first_file_ >= ids_.size()) return;
    const std::size_t image = file - first_file_;
    extras.pixel_space = pixel_space_of(bytes, sizes_[image][0], sizes_[image][1]);
    std::vector<SampleField>& fields = extras.fields;
    SampleField::Floats boxes;
    const bool wants_list = wanted.takes("annotations");
    std::string list;
    for (std::size_t i = starts_[image]; i < starts_[image + 1]; ++i) {
      const Stored& annotation = annotations_[i];
      if (annotation.box) annotation.box->in_fractions(*extras.pixel_space).append_to(boxes);
      if (wants_list)
        list.append(list.empty() ? "" : ", ").append(text(), annotation.offset, annotation.size);
    }
    fields.push_back({std::string(kBoxesField), std::move(boxes)});
    fields.push_back({"image_id", SampleField::Texts{std::string(ids_[image])}, true});
    if (wants_list) fields.push_back({"annotations", SampleField::Texts{"[" + list + "]"}, true});
  }

 private:
  struct Stored {
    std::optional<Box> box;
    std::size_t offset;
    std::size_t size;
  };

  const std::string& text() const {
    std::call_once(text_is_read_, [this] { text_ = read_whole(*store_, path_).value_or(""); });
    if (text_.size() != text_bytes_) throw Error("its COCO file has changed, or cannot be read");
    return text_;
  }

  std::string path_;
  std::shared_ptr<const Store> store_;
  std::size_t first_file_;
  std::size_t text_bytes_;
  NameList ids_;
  std::vector<std::array<double, 2>> sizes_;
  std::vector<std::size_t> starts_;
  std::vector<Stored> annotations_;
  mutable std::once_flag text_is_read_;
  mutable std::string text_;
};

void renumber(CocoFile& file, const std::vector<std::string>& classes) {
  const std::vector<std::int64_t> labels = ClassList(classes).labels_of(file.classes);
  for (CocoFile::Annotation& annotation : file.annotations) {
    if (annotation.label >= 0) annotation.label = labels[annotation.label];
  }
  file.classes = classes;
}

// Beside the file or below it, or else beside its folder, as train2017/ is beside annotations/.
ImagePlace place_of_images(const std::string& path, const CocoFile& file,
                           const Findings& findings) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < file.images.size(); i += file.images.size() / kNamesSought + 1)
    names.push_back(file.images[i].file_name);
  PlaceFinder places(path, findings);
  // Labelling tools export the addresses that they read from, and copies beside them.
  auto place = places.are_addresses(names) ? places.by_search(names) : std::nullopt;
  if (!place) place = places.as_written(names);
  if (!place) place = places.by_search(names);
  if (!place && places.move_search_up()) place = places.by_search(names);
  if (!place) {
    throw UsageError(
        fmt::format("{}: its images, such as {}, are not there; {} says where they are", path,
                    quoted_name(names[0]), option_name("images", "--images")));
  }
  return *place;
}

// Sets for classification, such as iNaturalist, give each image one category and no box.
std::vector<std::int64_t> labels_of(const CocoFile& file) {
  std::vector<std::int64_t> labels(file.images.size(), kNoLabel);
  for (const CocoFile::Annotation& annotation : file.annotations) {
    if (annotation.box || labels[annotation.image] != kNoLabel)
      return std::vector(file.images.size(), kNoLabel);
    labels[annotation.image] = annotation.label;
  }
  return labels;
}

CocoFile parse_coco_file(const std::string& path, Bytes json) {
  try {
    return CocoFile(json);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", path, error.what()));
  }
}

}  // namespace

void add_coco_set(const std::string& path, Findings& findings) {
  Buffer json;
  Read read{.path = path, .max_bytes = UINT32_MAX, .buffer = &json};  // simdjson's limit.
  findings.store.read(read);
  if (read.error != 0) throw UsageError(fmt::format("{}: {}", path, errno_text(read.error)));
  CocoFile file = parse_coco_file(path, json.bytes());
  const std::vector<std::string>& before = findings.dataset.classes;
  if (!findings.options.classes.empty()) {
    renumber(file, findings.options.classes);
  } else if (const ClassList known(before);
             !before.empty() &&
             std::all_of(file.classes.begin(), file.classes.end(),
                         [&](const std::string& name) { return known.has(name); })) {
    renumber(file, before);
  }

  const auto fields = std::make_shared<CocoFields>(file, json.bytes(), path, findings);
  findings.columns.emplace_back(std::bind_front(&CocoFields::add_to, fields));
  ListedImages images(place_of_images(path, file, findings), findings);
  const std::vector<std::int64_t> labels = labels_of(file);
  for (std::size_t i = 0; i < labels.size(); ++i) images.add(file.images[i].file_name, labels[i]);
  images.finish();

  Dataset& dataset = findings.dataset;
  if (!dataset.classes.empty() && dataset.classes != file.classes)
    throw UsageError(path + ": its categories differ from those of the other files");
  dataset.classes = file.classes;
  const auto has_box = [](const CocoFile::Annotation& one) { return one.box.has_value(); };
  if (std::any_of(file.annotations.begin(), file.annotations.end(), has_box))
    dataset.move_boxes = move_box_field;
  const std::string& split = findings.options.split;
  findings.has_taken_split =
      findings.has_taken_split || (!split.empty() && is_of_split(path, split));
  if (file.without_image > 0)
    findings.note(fmt::format("{} annotations belong to no listed image, and were left out.",
                              file.without_image));
  if (file.unusable_boxes > 0)
    findings.note(
        fmt::format("{} annotations give no box: their category is not listed, or their bbox is "
                    "not four numbers.",
                    file.unusable_boxes));
  const auto crowds = std::count_if(file.annotations.begin(), file.annotations.end(),
                                    [](const CocoFile::Annotation& one) { return one.is_crowd; });
  if (crowds > 0)
    findings.note(fmt::format("{} annotations are crowds, which give no box.", crowds));
}

std::optional<Reading> read_by_coco_file(FolderTree& tree, const FolderPlace& place,
                                         const Findings& findings) {
  const auto is_json = [](const std::string& name) {
    return extension_of(name) == "json" && name != "dataset.json";
  };
  return best_file_of_split(tree, place, findings, is_json, add_coco_set);
}

}  // namespace feedbench
