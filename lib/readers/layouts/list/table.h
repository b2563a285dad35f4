#pragma once

#include "readers/layouts/list/image_place.h"

namespace feedbench {

/// Adds the images of a table, with labels and other columns. False, with nothing added, unless
/// `text` is one with two columns or more, of which one names images. Throws UsageError for a key
/// that names no column. Without `may_search`, the images must lie where the column says.
bool add_table(const std::string& path, std::string_view text, PlaceFinder& places, bool may_search,
               Findings& findings);

/// After the last table: numbers the text labels in sorted order, and makes them the classes.
void number_text_labels(Findings& findings);

}  // namespace feedbench
