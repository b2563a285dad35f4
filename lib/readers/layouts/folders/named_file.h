#pragma once

#include <string>
#include <string_view>

#include "feedbench/core/image_format.h"

namespace feedbench {

/// Also of a resized copy, such as "17.png.jpg".
std::string_view stem_of(std::string_view name);

/// The path of an image or a mask, taken apart.
struct NamedFile {
  explicit NamedFile(std::string file_key, bool in_tree = true);

  std::string_view folder() const { return std::string_view(key).substr(0, key.rfind('/') + 1); }
  bool is_png() const { return extension_of(key) == "png"; }

  std::string key;
  bool is_in_tree;
  std::string
      sample;  ///< What it shares with the other files of its sample. Each part ends in a slash.
  std::string kind;  ///< Its words for masks.
  int mask_words = 0;
};

}  // namespace feedbench
