#pragma once

#include <map>

#include "feedbench/core/record.h"

namespace feedbench {

/// The labels of a data set's samples, in order. They may come as text.
class LabelList {
 public:
  void add(std::int64_t label) { labels_.push_back(label); }
  void add_text(std::string_view text);

  /// Numbers the texts: by what they say if all are whole numbers, or else by their places in a
  /// ClassList with `given`. Returns the classes in that case.
  std::vector<std::string> finish(const std::vector<std::string>& given);
  /// Each label from place `first` up to `end` becomes the entry of `numbers` that it points to.
  void renumber(std::size_t first, std::size_t end, std::span<const std::int64_t> numbers);

  const std::vector<std::int64_t>& labels() const { return labels_; }

 private:
  std::vector<std::int64_t> labels_;
  std::vector<std::size_t> text_places_;
  std::map<std::string, std::int64_t, std::less<>> texts_;  // With their stand-ins in `labels_`.
};

/// Whether neighbours have the same label far more often than chance would have it.
bool is_sorted_by_label(std::span<const std::int64_t> labels);

/// A shuffle buffer that mixes the records of some dozens of ranges; 0 if each is read by itself.
std::size_t mixing_buffer(std::span<const Unit> units);

/// For samples with these labels that are read in `units`: see Dataset::suited_shuffle_buffer.
std::size_t suited_shuffle_buffer(std::span<const std::int64_t> labels,
                                  std::span<const Unit> units);

}  // namespace feedbench
