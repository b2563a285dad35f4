#pragma once

#include "feedbench/loader/loader.h"

namespace feedbench {

/// Makes a Loader's kMaskField from what a sample has stored. Any thread may call it.
class MaskField {
 public:
  /// `stored_names` are Reader::mask_fields. With `is_optional`, a sample may lack its mask.
  MaskField(std::vector<std::string> stored_names, bool is_optional, const LoaderOptions& options);

  const std::vector<std::string>& stored_names() const { return stored_names_; }

  /// Fills `slot`, or if that is empty returns the mask as an array. It does neither if the image
  /// was not decoded. The mask's bytes and any doubt are added to `sample`. Throws Error, with the
  /// reason alone.
  std::optional<SampleField> follow(Sample& sample, std::span<std::int64_t> slot) const;

 private:
  void write_ids(const SampleField* stored, Decoded& image, int width,
                 std::span<std::int64_t> ids) const;

  std::vector<std::string> stored_names_;
  bool is_optional_;
  bool takes_any_;
  int slot_width_;
  Limits limits_;
};

}  // namespace feedbench
