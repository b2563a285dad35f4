#pragma once

#include "feedbench/core/fields.h"

namespace feedbench {

/// What a set's YAML says of the lines in its label files.
struct YoloLabels {
  /// Turns the label file among a sample's `fields`, if it has one, into kBoxesField and
  /// kPolygonsField. Throws Error, with the line, for one that a trainer would refuse.
  void add_fields(std::vector<SampleField>& fields) const;
  /// Writes all those fields anew. An object that a crop leaves out is dropped.
  void move(Extras& extras, const ImageFrame& frame) const;

  std::size_t classes = 0;           ///< 0 if it does not say.
  std::size_t keypoint_numbers = 0;  ///< For each keypoint: 2, or 3 with a visibility. 0 for none.
  std::size_t keypoints = 0;
};

}  // namespace feedbench
