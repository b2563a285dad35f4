#pragma once

#include <string_view>

#include "feedbench/core/buffer.h"
#include "readers/layouts/box.h"

namespace feedbench {

/// A COCO file. Its texts point into the bytes that were parsed.
struct CocoFile {
  struct Image {
    std::string file_name;
    std::string_view id;
    double width = 0;
    double height = 0;
  };

  struct Annotation {
    std::uint32_t image = 0;
    std::int64_t label = -1;  ///< Its category's place among them all, by their ids.
    std::optional<Box> box;   ///< In pixels, and without its label.
    bool is_crowd = false;
    std::string_view json;
  };

  /// Buffer::kSlack bytes past `json` may be read. Throws UsageError with the reason alone.
  explicit CocoFile(Bytes json);

  std::vector<Image> images;
  std::vector<Annotation> annotations;  ///< Sorted by image.
  std::vector<std::string> classes;
  std::size_t without_image = 0;   ///< Annotations that are left out.
  std::size_t unusable_boxes = 0;  ///< They are not four numbers, or their category is not listed.
};

}  // namespace feedbench
