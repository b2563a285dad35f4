#include "readers/layouts/list/box_columns.h"

#include <cmath>

#include "feedbench/core/text.h"
#include "feedbench/readers/boxes.h"

namespace feedbench {
namespace {

using FourNames = std::array<const char*, 4>;

// In lower case, and without anything but letters and digits.
constexpr std::array kCornerNames = {
    FourNames{"xmin", "ymin", "xmax", "ymax"}, FourNames{"x1", "y1", "x2", "y2"},
    FourNames{"bboxx1", "bboxy1", "bboxx2", "bboxy2"}, FourNames{"left", "top", "right", "bottom"}};
constexpr std::array kSizeNames = {FourNames{"x", "y", "w", "h"},
                                   FourNames{"x", "y", "width", "height"},
                                   FourNames{"bboxx", "bboxy", "bboxwidth", "bboxheight"},
                                   FourNames{"left", "top", "width", "height"}};

std::optional<std::size_t> column_called(const TableHead& head, std::string_view wanted) {
  for (std::size_t column = 0; column < head.heading.size(); ++column) {
    std::string name = lower_case(head.heading[column]);
    std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0; });
    if (name == wanted) return column;
  }
  return std::nullopt;
}

std::optional<std::array<std::size_t, 4>> columns_called(const TableHead& head,
                                                         std::span<const FourNames> choices) {
  for (const FourNames& names : choices) {
    std::array<std::size_t, 4> columns{};
    std::size_t found = 0;
    for (const char* name : names) {
      if (const auto column = column_called(head, name)) columns[found++] = *column;
    }
    if (found == columns.size()) return columns;
  }
  return std::nullopt;
}

// Without a heading, as keras-retinanet has it: the image, two corners, and the class.
bool is_bare_box_table(const TableHead& head, std::size_t image_column, const BoxColumns& columns) {
  return head.heading.empty() && head.width == 6 && image_column == 0 &&
         std::all_of(head.rows.begin(), head.rows.end(), [&](const CsvRow& row) {
           const auto box = columns.box_in(row);
           return box ? box->x1 < box->x2 && box->y1 < box->y2 : row.size() > 1 && row[1].empty();
         });
}

}  // namespace

std::optional<BoxColumns> BoxColumns::of(const TableHead& head, std::size_t image_column) {
  BoxColumns found{.numbers = {1, 2, 3, 4}};
  if (const auto corners = columns_called(head, kCornerNames)) {
    found.numbers = *corners;
  } else if (const auto sizes = columns_called(head, kSizeNames)) {
    found.numbers = *sizes;
    found.has_sizes = true;
  } else if (!is_bare_box_table(head, image_column, found)) {
    return std::nullopt;
  }
  const auto size_called = [&](const std::string& side) {
    auto column = column_called(head, "image" + side);
    if (!column) column = column_called(head, side);
    return std::count(found.numbers.begin(), found.numbers.end(), column) > 0 ? std::nullopt
                                                                              : column;
  };
  found.image_width = size_called("width");
  found.image_height = size_called("height");
  double largest = 0;
  for (const CsvRow& row : head.rows) {
    if (const auto box = found.box_in(row)) largest = std::max({largest, box->x2, box->y2});
  }
  found.are_fractions = largest > 0 && largest < 2;
  return found;
}

std::optional<Box> BoxColumns::box_in(const CsvRow& row) const {
  std::array<double, 4> values{};
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = numbers[i] < row.size() ? parse_number<double>(row[numbers[i]]).value_or(NAN) : NAN;
    if (!std::isfinite(values[i])) return std::nullopt;
  }
  return Box{0, values[0], values[1], values[2] + (has_sizes ? values[0] : 0),
             values[3] + (has_sizes ? values[1] : 0)};
}

void TableBoxes::add_to(std::size_t file, const FieldChoice& /*wanted*/, Bytes image,
                        Extras& extras) const {
  if (file < first_file || file - first_file >= images.size()) return;
  const OfImage& listed = images[file - first_file];
  const PixelSpace space = are_fractions
                               ? PixelSpace()
                               : pixel_space_of(image, listed.stated_width, listed.stated_height);
  SampleField::Floats floats;
  for (auto [label, box] : listed.boxes) {
    box.label = static_cast<double>(named_labels->label_of(label));
    box.in_fractions(space).append_to(floats);
  }
  extras.fields.push_back({std::string(kBoxesField), std::move(floats)});
}

}  // namespace feedbench
