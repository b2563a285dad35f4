#pragma once

#include "readers/layouts/list/image_place.h"

namespace feedbench {

struct TableOptions {
  bool may_search = true;     ///< Otherwise the images must lie where the column says.
  bool guesses_label = true;  ///< Otherwise only a column whose heading says so is the label.
};

/// Adds the images of a table, with labels, boxes and other columns. False, with nothing added,
/// unless `text` is one with two columns or more, of which one names images. Throws UsageError for
/// a key that names no column, and for boxes that do not say how they count.
bool add_table(const std::string& path, std::string_view text, PlaceFinder& places,
               TableOptions table_options, Findings& findings);

}  // namespace feedbench
