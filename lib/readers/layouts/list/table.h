#pragma once

#include "readers/layouts/list/image_place.h"

namespace feedbench {

/// Adds the images of a table, with labels and other columns. False, with nothing added, unless
/// `text` is one with two columns or more, of which one names images. Throws UsageError for a key
/// that names no column.
bool add_table(const std::string& path, std::string_view text, PlaceFinder& places,
               Findings& findings);

/// After the last table: numbers the text labels in sorted order, and makes them the classes.
void number_text_labels(Findings& findings);

}  // namespace feedbench
