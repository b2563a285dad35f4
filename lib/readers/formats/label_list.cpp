#include "readers/formats/label_list.h"

#include <algorithm>
#include <unordered_map>

#include "feedbench/core/clock.h"

namespace feedbench {
namespace {

// Some 32 ranges, which fill in half a second from a slow disk.
constexpr double kMixedBytes = 32 << 20;

}  // namespace

void LabelList::add_text(std::string_view text) {
  if (text.empty()) return add(kNoLabel);
  auto known = texts_.find(text);
  if (known == texts_.end()) known = texts_.emplace(text, std::ssize(texts_)).first;
  text_places_.push_back(labels_.size());
  add(known->second);
}

std::vector<std::string> LabelList::finish() {
  const bool are_numbers = std::all_of(texts_.begin(), texts_.end(), [](const auto& text) {
    return parse_label(text.first).has_value();
  });
  std::vector<std::string> classes;
  std::vector<std::int64_t> numbers(texts_.size());
  for (const auto& [text, stand_in] : texts_) {
    numbers[stand_in] = are_numbers ? parse_label(text).value_or(kNoLabel) : std::ssize(classes);
    if (!are_numbers) classes.push_back(text);
  }
  for (const std::size_t place : text_places_) labels_[place] = numbers[labels_[place]];
  text_places_ = {};
  texts_ = {};
  return classes;
}

bool is_sorted_by_label(std::span<const std::int64_t> labels) {
  std::unordered_map<std::int64_t, double> counts;
  double like_the_last = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    ++counts[labels[i]];
    like_the_last += i > 0 && labels[i] == labels[i - 1] ? 1 : 0;
  }
  double by_chance = 0;
  for (const auto& [label, count] : counts) by_chance += count * ratio(count, labels.size());
  return 2 * like_the_last > by_chance + static_cast<double>(labels.size());
}

std::size_t suited_shuffle_buffer(std::span<const std::int64_t> labels,
                                  std::span<const Unit> units) {
  return is_sorted_by_label(labels) ? mixing_buffer(units) : 0;
}

std::size_t mixing_buffer(std::span<const Unit> units) {
  double bytes = 0;
  double records = 0;
  for (const Unit& unit : units) bytes += static_cast<double>(unit.size), records += unit.records;
  if (records <= static_cast<double>(units.size())) return 0;
  return static_cast<std::size_t>(std::min(ratio(kMixedBytes, bytes), 1.0) * records);
}

}  // namespace feedbench
