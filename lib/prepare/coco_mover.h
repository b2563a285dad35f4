#pragma once

#include "feedbench/decode/decoder.h"

namespace feedbench {

/// If `field` is a JSON list of COCO's annotations that count in `space`, makes them count in the
/// pixels of the output: boxes, polygons, run lengths, keypoints and areas. An object that a crop
/// leaves out is dropped. Throws Error for one that is not as COCO has it.
bool move_coco_annotations(SampleField& field, const PixelSpace& space, const Decoded& image);

}  // namespace feedbench
