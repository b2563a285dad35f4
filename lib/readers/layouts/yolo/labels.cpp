#include "readers/layouts/yolo/labels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/boxes.h"
#include "readers/layouts/box.h"

namespace feedbench {
namespace {

constexpr std::string_view kLabelFile = "labels.txt";
// Ultralytics takes fractions that are this far outside the image.
constexpr double kFractionSlack = 0.01;

struct YoloObject {
  Box box;
  std::vector<Point> polygon;  // If it has one, the box is its bounds.
  std::vector<double> keypoints;
};

Box bounds_of(double label, const std::vector<Point>& polygon) {
  Box box{label, polygon[0].x, polygon[0].y, polygon[0].x, polygon[0].y};
  for (const Point point : polygon) {
    box = {label, std::min(box.x1, point.x), std::min(box.y1, point.y), std::max(box.x2, point.x),
           std::max(box.y2, point.y)};
  }
  return box;
}

std::vector<double> centre_and_size(const Box& box) {
  return {(box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, box.x2 - box.x1, box.y2 - box.y1};
}

// As Ultralytics does. A polygon's corners may lie outside, as those of oriented boxes do, and so
// may a box that has keypoints.
void require_fractions(const YoloObject& object, const YoloLabels& format) {
  std::vector<double> bounded = centre_and_size(object.box);
  const bool is_negative = *std::min_element(bounded.begin(), bounded.end()) < -kFractionSlack;
  if (format.keypoint_numbers > 0) bounded.clear();
  for (std::size_t i = 0; i < object.keypoints.size(); i += format.keypoint_numbers)
    bounded.insert(bounded.end(), {object.keypoints[i], object.keypoints[i + 1]});
  if (is_negative || std::any_of(bounded.begin(), bounded.end(), [](double number) {
        return std::abs(number - 0.5) > 0.5 + kFractionSlack;
      }))
    throw Error("its coordinates are not fractions from 0 to 1");
}

// Throws Error with the reason alone.
YoloObject parse_object(std::string_view line, const YoloLabels& format) {
  std::vector<double> numbers;
  for (const std::string_view word : split(line, " \t")) {
    const double number = parse_number<double>(word).value_or(NAN);
    if (!std::isfinite(number)) throw Error(quoted_name(word) + " is not a number");
    numbers.push_back(number);
  }
  const bool is_polygon =
      format.keypoint_numbers == 0 && numbers.size() >= 7 && numbers.size() % 2 == 1;
  if (!is_polygon && numbers.size() != kFloatsPerBox + format.keypoints * format.keypoint_numbers) {
    throw Error(format.keypoint_numbers == 0
                    ? fmt::format("{} numbers are neither a box nor a polygon", numbers.size())
                    : fmt::format("{} numbers are not a box and {} keypoints", numbers.size(),
                                  format.keypoints));
  }
  const double label = numbers[0];
  if (label < 0 || label != std::floor(label) ||
      (format.classes > 0 && label >= static_cast<double>(format.classes)))
    throw Error(fmt::format("class {} is not one of the set's", label));
  YoloObject object;
  if (is_polygon) {
    for (std::size_t i = 1; i < numbers.size(); i += 2)
      object.polygon.push_back({numbers[i], numbers[i + 1]});
    object.box = bounds_of(label, object.polygon);
  } else {
    object.box = {label, numbers[1] - numbers[3] / 2, numbers[2] - numbers[4] / 2,
                  numbers[1] + numbers[3] / 2, numbers[2] + numbers[4] / 2};
    object.keypoints.assign(numbers.begin() + kFloatsPerBox, numbers.end());
  }
  require_fractions(object, format);
  return object;
}

std::vector<YoloObject> parse_objects(const SampleField& file, const YoloLabels& format) {
  const std::string text = to_utf8(std::get<SampleField::Texts>(file.values).at(0));
  std::vector<YoloObject> objects;
  for (const std::string_view line : split(text, "\r\n")) {
    try {
      if (!trim(line).empty()) objects.push_back(parse_object(line, format));
    } catch (const Error& error) {
      throw Error(fmt::format("object {} in its label file: {}", objects.size() + 1, error.what()));
    }
  }
  return objects;
}

// Empty if nothing of it is left.
std::string moved_line(YoloObject object, const ImageFrame& frame, std::size_t keypoint_numbers) {
  const auto box = object.box.moved_to(frame);
  if (!box) return "";
  std::vector<double> numbers;
  for (Point& point : object.polygon) point = frame.to_output(point);
  for (const Point point : clipped(object.polygon))
    numbers.insert(numbers.end(), {point.x, point.y});
  if (object.polygon.empty()) numbers = centre_and_size(*box);
  if (numbers.empty()) return "";
  for (std::size_t i = 0; i < object.keypoints.size(); i += keypoint_numbers) {
    double* point = &object.keypoints[i];
    if (point[0] > 0 || point[1] > 0) {  // Or else it is absent.
      const Point moved = frame.to_output({point[0], point[1]});
      point[0] = moved.x, point[1] = moved.y;
      if (std::max(std::abs(moved.x - 0.5), std::abs(moved.y - 0.5)) > 0.5)
        std::fill_n(point, keypoint_numbers, 0);
    }
    numbers.insert(numbers.end(), point, point + keypoint_numbers);
  }
  return fmt::format("{} {:.6g}\n", box->label, fmt::join(numbers, " "));
}

auto find_field(std::vector<SampleField>& fields, std::string_view name) {
  return std::find_if(fields.begin(), fields.end(),
                      [&](const SampleField& field) { return field.name == name; });
}

}  // namespace

void YoloLabels::add_fields(std::vector<SampleField>& fields) const {
  // Ultralytics would load the pixels that it cached there in place of a resized copy.
  std::erase_if(fields, [](const SampleField& field) { return field.name == "npy"; });
  auto file = find_field(fields, kLabelFile);
  if (file == fields.end()) file = find_field(fields, "txt");  // Beside the image.
  SampleField::Floats boxes;
  SampleField::Floats polygons;
  SampleField::Integers lengths;
  if (file != fields.end()) {
    file->name = kLabelFile;
    for (const YoloObject& object : parse_objects(*file, *this)) {
      object.box.append_to(boxes);
      for (const Point point : object.polygon)
        polygons.insert(polygons.end(), {static_cast<float>(point.x), static_cast<float>(point.y)});
      lengths.push_back(2 * std::ssize(object.polygon));
    }
  }
  fields.push_back({std::string(kBoxesField), std::move(boxes)});
  if (polygons.empty()) return;
  fields.push_back({std::string(kPolygonsField), std::move(polygons)});
  fields.push_back({std::string(kPolygonsField).append(kLengthsSuffix), std::move(lengths)});
}

void YoloLabels::move(Extras& extras, const ImageFrame& frame) const {
  const auto file = find_field(extras.fields, kLabelFile);
  if (file == extras.fields.end()) return;
  std::string text;
  for (YoloObject& object : parse_objects(*file, *this))
    text += moved_line(std::move(object), frame, keypoint_numbers);
  file->values = SampleField::Texts{std::move(text)};
  std::erase_if(extras.fields, [](const SampleField& field) {
    return field.name == kBoxesField || field.name.starts_with(kPolygonsField);
  });
  add_fields(extras.fields);
}

}  // namespace feedbench
