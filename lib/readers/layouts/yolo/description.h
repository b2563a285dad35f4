#pragma once

#include "readers/layouts/yolo/labels.h"

namespace feedbench {

/// A YOLO set's YAML.
struct YoloDescription {
  struct Split {
    std::string name;
    std::vector<std::string> entries;  ///< Folders or lists, as they are written.
  };

  /// Throws UsageError, with the reason alone, unless it names classes and a split. `asked_split`
  /// is a key that is taken for a split besides the usual ones.
  static YoloDescription parse(const std::string& text, const std::string& asked_split);

  /// The YAML of all that does not say where the images are, followed by `kept`.
  std::string settings_with(const std::vector<Split>& kept) const;

  std::string path;
  std::vector<Split> splits;
  std::vector<std::string> names;
  YoloLabels labels;
  std::string settings;
};

}  // namespace feedbench
