#pragma once

#include "decode/resampler.h"
#include "feedbench/core/random.h"
#include "feedbench/pixels/operations.h"

namespace feedbench {

/// Takes decoded planes through a Transform's steps to the tensor, where a Resampler alone cannot.
class StepWriter {
 public:
  static bool is_needed_for(const Transform& transform);

  explicit StepWriter(const Transform& transform);

  /// Returns the warps that the steps made.
  std::vector<Warp> write(const Planes& planes, const Placement& place, std::uint64_t seed,
                          std::uint8_t* tensor);

 private:
  pixels::Image resampled(Resampler& resampler, const Planes& planes, const Placement& place);
  pixels::Image filtered(const Planes& planes, const Placement& place);
  void store(const pixels::Image& image, std::uint8_t* tensor) const;
  void erase(const steps::RandomErasing& erasing, Random& random, std::uint8_t* tensor) const;

  Transform transform_;
  Resampler to_bytes_;
  Buffer bytes_;
  pixels::FloatTable normalised_{};
};

}  // namespace feedbench
