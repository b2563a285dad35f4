#include "readers/layouts/coco/annotations.h"

#include <simdjson.h>

#include <cmath>
#include <map>
#include <unordered_map>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

namespace ondemand = simdjson::ondemand;
static_assert(Buffer::kSlack >= simdjson::SIMDJSON_PADDING);

// Ids are numbers in COCO itself, and text in many other sets.
std::string_view id_of(ondemand::value value) {
  std::string_view id = trim(value.raw_json_token());
  if (id.size() >= 2 && id.starts_with('"')) id = id.substr(1, id.size() - 2);
  return id;
}

double number_of(ondemand::value value) { return parse_number<double>(id_of(value)).value_or(0); }

// The three lists come in any order, so ids are resolved afterwards.
class CocoParser {
 public:
  explicit CocoParser(CocoFile& file) : file_(file) {}

  void parse(std::string_view text) {
    ondemand::parser parser;
    ondemand::document document =
        parser.iterate(text.data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING);
    for (ondemand::field field : document.get_object()) {
      const ondemand::raw_json_string key = field.key();
      const auto add = key == "images"        ? &CocoParser::add_image
                       : key == "annotations" ? &CocoParser::add_annotation
                       : key == "categories"  ? &CocoParser::add_category
                                              : nullptr;
      if (add == nullptr) continue;
      for (ondemand::object entry : field.value().get_array()) (this->*add)(entry);
    }
    resolve();
  }

 private:
  struct Ids {
    std::string_view image;
    std::string_view category;
  };

  void add_image(ondemand::object& entry) {
    CocoFile::Image& image = file_.images.emplace_back();
    std::string_view address;
    for (ondemand::field field : entry) {
      const ondemand::raw_json_string key = field.key();
      if (key == "file_name") image.file_name = field.value().get_string().value();
      if (key == "id") image.id = id_of(field.value());
      if (key == "width") image.width = number_of(field.value());
      if (key == "height") image.height = number_of(field.value());
      if (key == "coco_url" && field.value().get(address) != simdjson::SUCCESS) address = {};
    }
    // LVIS has only that, whose last two parts are the folder and the file.
    if (const auto parts = split(address, "/"); image.file_name.empty() && parts.size() > 1)
      image.file_name.append(parts[parts.size() - 2]).append("/").append(parts.back());
    if (image.file_name.empty()) throw UsageError("an entry of 'images' has no 'file_name'");
  }

  void add_annotation(ondemand::object& entry) {
    CocoFile::Annotation& annotation = file_.annotations.emplace_back();
    Ids& ids = ids_.emplace_back();
    for (ondemand::field field : entry) {
      const ondemand::raw_json_string key = field.key();
      if (key == "image_id") ids.image = id_of(field.value());
      if (key == "category_id") ids.category = id_of(field.value());
      if (key == "iscrowd") {
        const std::string_view mark = id_of(field.value());
        annotation.is_crowd = mark == "1" || mark == "true";
      }
      if (key != "bbox" || field.value().type() != ondemand::json_type::array) continue;
      take_box(field.value().get_array(), annotation);
    }
    annotation.json = trim(entry.raw_json().value());
  }

  // An empty list is how some tools say that there is no box.
  void take_box(ondemand::array numbers, CocoFile::Annotation& annotation) {
    std::array<double, 4> box{};
    std::size_t count = 0;
    for (ondemand::value number : numbers)
      box[count++ % 4] = parse_number<double>(id_of(number)).value_or(NAN);
    if (count == 4 && std::isfinite(box[0] + box[1] + box[2] + box[3])) {
      annotation.box = {0, box[0], box[1], box[0] + box[2], box[1] + box[3]};
    } else if (count > 0) {
      ++file_.unusable_boxes;
    }
  }

  void add_category(ondemand::object& entry) {
    std::string_view id;
    std::string name;
    for (ondemand::field field : entry) {
      const ondemand::raw_json_string key = field.key();
      if (key == "id") id = id_of(field.value());
      if (key != "name") continue;
      name = field.value().type() == ondemand::json_type::string
                 ? field.value().get_string().value()
                 : id_of(field.value());
    }
    categories_[{parse_number<std::int64_t>(id).value_or(0), id}] = name;
  }

  void resolve() {
    std::unordered_map<std::string_view, std::int64_t> labels;
    for (const auto& [id, name] : categories_) {
      labels[id.second] = std::ssize(file_.classes);
      file_.classes.push_back(name);
    }
    std::unordered_map<std::string_view, std::uint32_t> images(file_.images.size());
    for (std::uint32_t i = 0; i < file_.images.size(); ++i) {
      if (const std::string_view id = file_.images[i].id;
          !id.empty() && !images.emplace(id, i).second)
        throw UsageError("several images have the id " + quoted_name(id));
    }
    std::size_t kept = 0;
    for (std::size_t i = 0; i < ids_.size(); ++i) {
      const auto image = images.find(ids_[i].image);
      if (image == images.end()) continue;
      CocoFile::Annotation& annotation = file_.annotations[kept++] = file_.annotations[i];
      annotation.image = image->second;
      if (const auto label = labels.find(ids_[i].category); label != labels.end())
        annotation.label = label->second;
      if (annotation.box && annotation.label < 0) {
        annotation.box.reset();
        ++file_.unusable_boxes;
      }
    }
    file_.without_image = ids_.size() - kept;
    file_.annotations.resize(kept);
    std::stable_sort(file_.annotations.begin(), file_.annotations.end(),
                     [](const auto& a, const auto& b) { return a.image < b.image; });
  }

  CocoFile& file_;
  std::vector<Ids> ids_;  // For each annotation.
  std::map<std::pair<std::int64_t, std::string_view>, std::string> categories_;
};

}  // namespace

CocoFile::CocoFile(Bytes json) {
  std::string_view text = as_text(json);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  try {
    if (!text.empty()) CocoParser(*this).parse(text);
  } catch (const simdjson::simdjson_error& error) {
    throw UsageError(std::string("it cannot be read as COCO's JSON: ") + error.what());
  }
  if (images.empty()) throw UsageError("it is not a COCO file, which has a list of 'images'");
}

}  // namespace feedbench
