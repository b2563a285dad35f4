#pragma once

#include "feedbench/loader/loader.h"
#include "loader/entry.h"
#include "loader/mask_field.h"

namespace feedbench {

/// Gives each sample the fields that LoaderOptions::fields names.
class FieldSelection {
 public:
  /// Throws UsageError for a stored field that none of a few samples has.
  FieldSelection(const std::shared_ptr<const Reader>& reader, const LoaderOptions& options);

  /// The one to load from, whose records have the stored fields.
  const std::shared_ptr<const Reader>& reader() const { return reader_; }

  /// If so, `number_samples` must come before `select`.
  bool needs_numbers() const;
  void number_samples(std::span<const Unit> counted);

  bool has_masks() const { return mask_.has_value(); }

  /// Replaces the sample's fields, and fills `mask_slot`. Any thread may call it. Throws Error,
  /// with the reason alone, for boxes that are none or a mask that does not fit.
  void select(const Entry& entry, Sample& sample, std::span<std::int64_t> mask_slot) const;

 private:
  enum class Source : std::uint8_t { index, key, repeat, boxes, mask, stored };

  struct Wanted {
    explicit Wanted(const std::string& given);

    std::string name;
    std::string stored_name;  // Empty unless the reader gives it.
    Source source = Source::stored;
    bool may_be_rare = false;
  };

  void require_stored_fields(const Reader& plain) const;
  std::optional<SampleField> value_of(const Wanted& wanted, const Entry& entry,
                                      const Sample& sample) const;
  SampleField boxes_in_pixels(const SampleField& stored, const Decoded& decoded) const;

  std::shared_ptr<const Reader> reader_;
  Transform transform_;
  std::vector<Wanted> wanted_;
  std::optional<MaskField> mask_;
  std::vector<std::uint64_t> first_index_;  // By unit.
};

}  // namespace feedbench
