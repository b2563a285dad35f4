#include "readers/formats/label_list.h"

#include <algorithm>
#include <unordered_map>

#include "feedbench/core/clock.h"
#include "readers/classes.h"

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

std::vector<std::string> LabelList::finish(const std::vector<std::string>& given) {
  std::vector<std::string> names;
  for (const auto& [text, stand_in] : texts_) names.push_back(text);
  const bool are_numbers = std::all_of(names.begin(), names.end(), [](const std::string& name) {
    return parse_label(name).has_value();
  });
  const ClassList classes =
      are_numbers ? ClassList({}) : ClassList::sorted(std::move(names), given);
  std::vector<std::int64_t> numbers(texts_.size());
  for (const auto& [text, stand_in] : texts_)
    numbers[stand_in] = are_numbers ? parse_label(text).value_or(kNoLabel) : classes.label_of(text);
  for (const std::size_t place : text_places_) labels_[place] = numbers[labels_[place]];
  text_places_ = {};
  texts_ = {};
  return classes.names();
}

void LabelList::renumber(std::size_t first, std::size_t end,
                         std::span<const std::int64_t> numbers) {
  for (std::int64_t& label : std::span(labels_).first(end).subspan(first)) {
    if (label >= 0 && label < std::ssize(numbers)) label = numbers[label];
  }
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
