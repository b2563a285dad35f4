#pragma once

#include <array>

#include "readers/findings.h"
#include "readers/layouts/box.h"
#include "readers/layouts/list/columns.h"

namespace feedbench {

/// The columns of a table that give each row a box.
struct BoxColumns {
  /// Unset if the table has none that say how they count.
  static std::optional<BoxColumns> of(const TableHead& head, std::size_t image_column);

  /// Unset if the row has none, as for an image without objects.
  std::optional<Box> box_in(const CsvRow& row) const;

  std::array<std::size_t, 4> numbers{};
  bool has_sizes = false;  ///< The last two are a width and a height, and not a corner.
  bool are_fractions = false;
  std::optional<std::size_t> image_width;
  std::optional<std::size_t> image_height;
};

/// The boxes of the files from `first_file` on, which become their kBoxesField.
struct TableBoxes {
  struct OfImage {
    double stated_width = 0;
    double stated_height = 0;
    std::vector<std::pair<std::int64_t, Box>> boxes;  ///< With a label or its stand-in.
  };

  void add_to(std::size_t file, const FieldChoice& wanted, Bytes image, Extras& extras) const;

  std::size_t first_file = 0;
  bool are_fractions = false;
  std::shared_ptr<const NamedLabels> named_labels;
  std::vector<OfImage> images;
};

}  // namespace feedbench
