#include "prepare/coco_mover.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "feedbench/core/error.h"

namespace feedbench {
namespace {

using CocoJson = nlohmann::ordered_json;
// In turn of 0 and of 1, down each column.
using RunLengths = std::vector<std::int64_t>;

// pycocotools' text has 5 bits of a number in each character, and from the fourth number on, the
// difference to the one two before.
constexpr int kFirstCharacter = 48;
constexpr int kValueBits = 0x1F;
constexpr int kSignBit = 0x10;
constexpr int kMoreBit = 0x20;

RunLengths runs_in(const std::string& text) {
  RunLengths runs;
  std::int64_t number = 0;
  int shift = 0;
  for (const char c : text) {
    const int bits = c - kFirstCharacter;
    if (shift > 35) throw Error("a run length in its annotations is damaged");
    number |= std::int64_t{bits & kValueBits} << shift;
    shift += 5;
    if ((bits & kMoreBit) != 0) continue;
    if ((bits & kSignBit) != 0) number -= std::int64_t{1} << shift;
    runs.push_back(number + (runs.size() > 2 ? runs[runs.size() - 2] : 0));
    number = shift = 0;
  }
  return runs;
}

std::string text_of_runs(const RunLengths& runs) {
  std::string text;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    std::int64_t number = runs[i] - (i > 2 ? runs[i - 2] : 0);
    for (bool has_more = true; has_more;) {
      const auto bits = static_cast<int>(number & kValueBits);
      number >>= 5;
      has_more = number != ((bits & kSignBit) != 0 ? -1 : 0);
      text += static_cast<char>(kFirstCharacter + bits + (has_more ? kMoreBit : 0));
    }
  }
  return text;
}

class AnnotationMover {
 public:
  AnnotationMover(const PixelSpace& space, const Decoded& image)
      : space_(space),
        frame_(image.frame),
        width_(image.output_width),
        height_(image.output_height) {}

  // False if nothing of it is left.
  bool move(CocoJson& annotation) const {
    std::optional<double> area;
    if (const auto box = annotation.find("bbox"); box != annotation.end() && box->size() == 4) {
      if (area = move_box(*box); !area) return false;
    }
    if (const auto shape = annotation.find("segmentation");
        shape != annotation.end() && !shape->empty())
      area = shape->is_object() ? move_runs(*shape) : move_polygons(*shape);
    if (annotation.contains("keypoints")) {
      const int visible = move_keypoints(annotation["keypoints"]);
      if (annotation.contains("num_keypoints")) annotation["num_keypoints"] = visible;
    }
    if (area && annotation.contains("area")) annotation["area"] = *area;
    return true;
  }

 private:
  Point moved(double x, double y) const { return frame_.to_output(space_.to_fractions(x, y)); }
  static double rounded(double pixels) { return std::round(pixels * 1000) / 1000; }

  // These return the new area.
  std::optional<double> move_box(CocoJson& box) const {
    const auto [x, y, width, height] = box.get<std::array<double, 4>>();
    const Point a = moved(x, y);
    const Point b = moved(x + width, y + height);
    const auto [left, right] = std::minmax({a.x, b.x});
    const auto [top, bottom] = std::minmax({a.y, b.y});
    if (right <= 0 || left >= 1 || bottom <= 0 || top >= 1) return std::nullopt;
    const double across = (std::min(right, 1.0) - std::max(left, 0.0)) * width_;
    const double down = (std::min(bottom, 1.0) - std::max(top, 0.0)) * height_;
    box = {rounded(std::max(left, 0.0) * width_), rounded(std::max(top, 0.0) * height_),
           rounded(across), rounded(down)};
    return across * down;
  }

  double move_polygons(CocoJson& polygons) const {
    double area = 0;
    CocoJson kept = CocoJson::array();
    for (const CocoJson& numbers : polygons) {
      std::vector<Point> polygon;
      for (std::size_t i = 0; i + 1 < numbers.size(); i += 2)
        polygon.push_back(moved(numbers.at(i), numbers.at(i + 1)));
      polygon = clipped(std::move(polygon));
      if (polygon.empty()) continue;
      area += area_of(polygon) * width_ * height_;
      CocoJson& list = kept.emplace_back(CocoJson::array());
      for (const Point point : polygon)
        list.insert(list.end(), {rounded(point.x * width_), rounded(point.y * height_)});
    }
    polygons = std::move(kept);
    return area;
  }

  double move_runs(CocoJson& mask) const {
    const CocoJson& counts = mask.at("counts");
    const bool is_text = counts.is_string();
    RunLengths ends = is_text ? runs_in(counts) : counts.get<RunLengths>();
    const auto [rows, columns] = mask.at("size").get<std::array<std::int32_t, 2>>();
    if (std::any_of(ends.begin(), ends.end(),
                    [](std::int64_t run) { return run < 0 || run > UINT32_MAX; }))
      throw Error("a run length in its annotations is damaged");
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    RunLengths runs = {0};
    double area = 0;
    for (int x = 0; x < width_; ++x) {
      for (int y = 0; y < height_; ++y) {
        const Point at = to_stored(frame_.from_output({(x + 0.5) / width_, (y + 0.5) / height_}),
                                   space_.orientation);
        const auto place =
            static_cast<std::int64_t>(std::floor(at.x * columns) * rows + std::floor(at.y * rows));
        const bool is_set =
            at.x >= 0 && at.x < 1 && at.y >= 0 && at.y < 1 &&
            (std::upper_bound(ends.begin(), ends.end(), place) - ends.begin()) % 2 == 1;
        if (is_set != (runs.size() % 2 == 0)) runs.push_back(0);
        ++runs.back();
        area += is_set ? 1 : 0;
      }
    }
    mask["size"] = {height_, width_};
    mask["counts"] = is_text ? CocoJson(text_of_runs(runs)) : CocoJson(runs);
    return area;
  }

  // Returns how many are still there.
  int move_keypoints(CocoJson& numbers) const {
    int visible = 0;
    for (std::size_t i = 0; i + 2 < numbers.size(); i += 3) {
      const Point point = moved(numbers.at(i), numbers.at(i + 1));
      const bool is_there = numbers.at(i + 2) != 0 &&
                            std::max(std::abs(point.x - 0.5), std::abs(point.y - 0.5)) <= 0.5;
      numbers[i] = is_there ? rounded(point.x * width_) : 0;
      numbers[i + 1] = is_there ? rounded(point.y * height_) : 0;
      if (!is_there) numbers[i + 2] = 0;
      visible += is_there ? 1 : 0;
    }
    return visible;
  }

  PixelSpace space_;
  ImageFrame frame_;
  int width_;
  int height_;
};

}  // namespace

bool move_coco_annotations(SampleField& field, const PixelSpace& space, const Decoded& image) {
  auto* texts = std::get_if<SampleField::Texts>(&field.values);
  if (field.name != "annotations" || texts == nullptr || texts->size() != 1) return false;
  CocoJson annotations = CocoJson::parse(texts->front(), nullptr, false);
  if (!annotations.is_array() ||
      !std::all_of(annotations.begin(), annotations.end(),
                   [](const CocoJson& one) { return one.contains("image_id"); }))
    return false;
  const bool is_unchanged = image.frame == ImageFrame() && space.orientation == 1 &&
                            space.width == image.output_width &&
                            space.height == image.output_height;
  if (is_unchanged) return true;
  try {
    const AnnotationMover mover(space, image);
    CocoJson kept = CocoJson::array();
    for (CocoJson& annotation : annotations) {
      if (mover.move(annotation)) kept.push_back(std::move(annotation));
    }
    texts->front() = kept.dump();
  } catch (const CocoJson::exception& error) {
    throw Error(std::string("its annotations are not as COCO has them: ") + error.what());
  }
  return true;
}

}  // namespace feedbench
