#pragma once

#include <memory>
#include <span>
#include <vector>

#include "feedbench/decode/decoder.h"

namespace feedbench {

/// Where one image of a batch came from. `Reader::key(unit, offset)` names it.
struct Sample {
  std::uint32_t unit = 0;
  std::optional<std::uint64_t> offset;
  std::uint64_t position = 0;  ///< Records of the plan that came before it, bad ones included.
  std::size_t encoded_bytes = 0;
  Decoded decoded;
  std::shared_ptr<const Extras>
      extras;  ///< With LoaderOptions::fields, or from a Reader::with_fields.
};

/// Owns its tensor, which nothing overwrites while the Batch or a copy of it lives. The memory then
/// returns to the loader's pool. A Batch may outlive its Loader and move to any thread.
struct Batch {
  std::size_t size() const { return samples.size(); }

  /// The whole tensor, contiguous and page-aligned; empty with the `none` decoder.
  std::span<std::uint8_t> bytes() const {
    return {tensor ? tensor->data() : nullptr, size() * image_bytes};
  }
  /// The same, when the Transform's type is float32.
  std::span<float> floats() const {
    return {reinterpret_cast<float*>(bytes().data()), bytes().size() / sizeof(float)};
  }
  std::span<std::uint8_t> image(std::size_t index) const {
    return bytes().subspan(index * image_bytes, image_bytes);
  }

  /// With kMaskField: the class ids of all images, in rows of the Transform's width.
  std::span<std::int64_t> masks() const {
    return {tensor ? reinterpret_cast<std::int64_t*>(tensor->data() + masks_offset) : nullptr,
            size() * mask_ids};
  }
  std::span<std::int64_t> mask(std::size_t index) const {
    return masks().subspan(index * mask_ids, mask_ids);
  }
  /// Of samples that are arrays and no images. Those of ArrayFacts::usual_shape lie in the tensor.
  HeldArray array(std::size_t index) const {
    const HeldArray& own = samples[index].decoded.array;
    return own.owner ? own : HeldArray{own.shape, image(index), tensor};
  }

  /// Give this as Plan::resume_at to go on after this batch.
  std::uint64_t position() const { return samples.back().position + 1; }

  std::vector<std::int64_t> labels;
  std::vector<Sample> samples;
  Instant ready_at;  ///< When its last image was done.
  std::size_t image_bytes = 0;
  std::shared_ptr<Buffer> tensor;
  bool is_pinned = false;
  std::size_t mask_ids = 0;      ///< Of one image.
  std::size_t masks_offset = 0;  ///< In `tensor`, where they follow the images.
};

}  // namespace feedbench
