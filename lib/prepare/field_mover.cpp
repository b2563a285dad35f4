#include "prepare/field_mover.h"

#include <fmt/format.h>

#include <array>

#include "feedbench/core/npy.h"
#include "feedbench/core/text.h"
#include "feedbench/decode/image_header.h"
#include "feedbench/decode/mask.h"
#include "feedbench/readers/boxes.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/readers/masks.h"
#include "prepare/coco_mover.h"

namespace feedbench {
namespace {

// In a field's name, or as a key or a tag in its text.
constexpr std::array kCoordinateWords = {
    "bbox",    "bboxes",   "box",    "boxes",     "bndbox",    "xmin",        "x_min",
    "polygon", "polygons", "points", "keypoints", "landmarks", "segmentation"};
// Fractions reach a little past the edges.
constexpr double kLargestFraction = 2;

bool has_coordinate_word(std::string_view text, std::string_view before, std::string_view after) {
  return std::any_of(kCoordinateWords.begin(), kCoordinateWords.end(), [&](const char* word) {
    return text.find(std::string(before).append(word).append(after)) != std::string_view::npos;
  });
}

enum class Coordinates : std::uint8_t { none, fractions, pixels };

Coordinates coordinates_in(const SampleField& field) {
  std::string name = " " + lower_case(field.name) + " ";
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '.' || c == '/' || c == '_'; }, ' ');
  // The lengths of lists, and a label for each box, do not move.
  const bool is_named =
      has_coordinate_word(name, " ", " ") && !field.name.ends_with(kLengthsSuffix) &&
      name.find(" label") == std::string::npos && name.find(" class") == std::string::npos;
  Coordinates found = Coordinates::none;
  for (const auto& [file, text] : field.as_files()) {
    if (!is_named && !has_coordinate_word(text, "\"", "\":") &&
        !has_coordinate_word(text, "<", ">"))
      continue;
    for (const std::string_view word : split(text, "[]{}<>,:; \n\t\"")) {
      if (const auto number = parse_number<double>(word))
        found = std::max(found,
                         *number > kLargestFraction ? Coordinates::pixels : Coordinates::fractions);
    }
  }
  return found;
}

// Its extension follows what it has become.
std::string named_as_png(const std::string& name) {
  return !has_image_extension("." + name) || extension_of("." + name) == "png" ? name
                                                                               : name + ".png";
}

class FieldMover final : public Decoder {
 public:
  FieldMover(std::unique_ptr<Decoder> resizer, const Transform& transform, const Limits& limits,
             const Dataset& source)
      : resizer_(std::move(resizer)),
        limits_(limits),
        source_(source),
        turns_upright_(transform.upright) {}

  Decoded decode(const Record& record, std::uint64_t seed, std::span<std::uint8_t> slot) override {
    Decoded image = resizer_->decode(record, seed, slot);
    const bool is_encoded = record.is_encoded();
    if (const auto mask = is_encoded && may_be_a_mask(record)
                              ? Mask::if_it_looks_like_one(record.image, limits_)
                              : std::nullopt)
      image.attachment = moved(*mask, "image", image);
    if (!record.extras) return image;

    auto extras = std::make_shared<Extras>(*record.extras);
    const bool is_reframed = image.frame != ImageFrame();
    const bool is_turned = turns_upright_ && image.orientation >= 5;
    const bool is_resized = image.output_width != (is_turned ? image.height : image.width) ||
                            image.output_height != (is_turned ? image.width : image.height);
    if (is_reframed)
      source_.move_boxes ? source_.move_boxes(*extras, image.frame)
                         : move_box_field(*extras, image.frame);
    const PixelSpace space = extras->pixel_space.value_or(pixel_space_of(record.image, 0, 0));
    for (SampleField& field : extras->fields) {
      if (move_images(field, image, seed) || move_voc_file(field, record, image) ||
          is_moved_with_boxes(field) || move_coco_annotations(field, space, image))
        continue;
      const Coordinates coordinates =
          is_resized || is_reframed ? coordinates_in(field) : Coordinates::none;
      const bool is_yolo_file = field.name == "labels.txt" && extras->find(kBoxesField) != nullptr;
      if (coordinates == Coordinates::pixels ||
          (is_reframed && (coordinates == Coordinates::fractions || is_yolo_file)))
        throw UnmovableField(fmt::format("its field {} holds coordinates of the original images",
                                         quoted_name(field.name)));
    }
    image.extras = std::move(extras);
    return image;
  }

  bool writes_pixels() const override { return false; }

 private:
  // In a folder of masks alone, or in one that was taken for a class beside the images' folder. A
  // drawing that has a real label or boxes is none.
  bool may_be_a_mask(const Record& record) const {
    constexpr std::size_t kMostFoldersOfOneSet = 3;
    const bool has_few_folders =
        !source_.class_folders.empty() && source_.classes.size() <= kMostFoldersOfOneSet;
    const bool has_fields = record.extras && !record.extras->fields.empty();
    return !source_.move_boxes && !has_fields && (record.label == kNoLabel || has_few_folders);
  }

  bool is_moved_with_boxes(const SampleField& field) const {
    if (field.name == kBoxesField) return as_boxes(field).has_value();
    return source_.yolo && (field.name == "labels.txt" || field.name.starts_with(kPolygonsField));
  }

  static std::string moved(const Mask& mask, const std::string& name, Decoded& image) {
    if (!mask.is_exact()) {
      throw UnmovableField(fmt::format(
          "its {} is a mask with a palette or 16 bits, which only a PNG keeps", quoted_name(name)));
    }
    if (image.warning.empty() && !mask.fits(image)) {
      image.warning =
          fmt::format("its {} is {} x {}, and was stretched to fit the image of {} x {}",
                      quoted_name(name), mask.width(), mask.height(), image.width, image.height);
    }
    return mask.moved_with(image);
  }

  static bool move_voc_file(SampleField& field, const Record& record, const Decoded& image) {
    auto* texts = std::get_if<SampleField::Texts>(&field.values);
    if (field.name != kVocField || texts == nullptr || texts->size() != 1) return false;
    auto xml = moved_voc_annotation(texts->front(), record.image, image.frame, image.output_width,
                                    image.output_height);
    if (xml) texts->front() = std::move(*xml);
    return xml.has_value();
  }

  // False if the field holds no images. One that is no mask, and of another size, stays as it is.
  bool move_images(SampleField& field, Decoded& image, std::uint64_t seed) {
    auto* values = std::get_if<SampleField::Texts>(&field.values);
    if (values == nullptr || field.is_text) return false;
    bool has_images = false;
    for (std::string& value : *values) {
      const Bytes bytes = as_bytes(value);
      const ImageFormat format = sniff_image(bytes);
      const bool is_mask = std::ranges::count(mask_fields_, field.name) > 0;
      if (is_mask && starts_as_npy(bytes)) {
        value = moved(Mask(bytes, limits_), field.name, image);
        field.name = std::string(kMaskField) + ".png";
        if (!field.file_name.empty())
          field.file_name = field.file_name.substr(0, field.file_name.rfind('.')) + ".png";
        field.is_array = false;
        return true;
      }
      const bool is_named_so = has_image_extension("." + field.name);
      // Text may start as a BMP or a PNM does.
      if (format == ImageFormat::unknown ||
          (!is_named_so && (format == ImageFormat::bmp || format == ImageFormat::pnm)))
        continue;
      has_images = true;
      try {
        const ImageHeader header = inspect_image(bytes, limits_);
        const bool is_aligned =
            std::minmax(header.width, header.height) == std::minmax(image.width, image.height);
        const bool is_lossy = may_be_lossy(format);
        if (is_mask || has_mask_word(field.name) ||
            (!is_lossy && (is_aligned || Mask::if_it_looks_like_one(bytes, limits_)))) {
          value = moved(Mask(bytes, limits_), field.name, image);
          field.name = named_as_png(field.name);
          field.file_name = named_as_png(field.file_name);
        } else if (is_aligned) {
          Record other;
          other.copy_image(bytes);
          value = resizer_->decode(other, seed, {}).attachment;
        }
      } catch (const Error& error) {
        throw Error(fmt::format("its {}: {}", quoted_name(field.name), error.what()));
      }
    }
    return has_images;
  }

  std::unique_ptr<Decoder> resizer_;
  Limits limits_;
  const Dataset& source_;
  bool turns_upright_;
  std::vector<std::string> mask_fields_ = source_.reader->mask_fields();
};

}  // namespace

LoaderOptions with_moving_fields(LoaderOptions resizing, const Dataset& source) {
  resizing.make_decoder = [make = resizing.make_decoder, &source](const Transform& transform,
                                                                  const Limits& limits) {
    return std::make_unique<FieldMover>(make(transform, limits), transform, limits, source);
  };
  return resizing;
}

}  // namespace feedbench
