#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace feedbench {

/// The names of a data set's classes, in label order. Spellings that Unicode holds to be the same
/// text are one name.
class ClassList {
 public:
  /// In that order. Of names that repeat, the first has the label.
  explicit ClassList(std::vector<std::string> names);
  /// `given`, unless that is empty; and else `found` in sorted order, each once.
  static ClassList sorted(std::vector<std::string> found,
                          const std::vector<std::string>& given = {});

  const std::vector<std::string>& names() const { return names_; }
  bool has(std::string_view name) const;
  /// Throws UsageError if it is none of them.
  std::int64_t label_of(std::string_view name) const;
  /// The label here of each class of another list. With the very same list, each keeps its place.
  std::vector<std::int64_t> labels_of(const std::vector<std::string>& others) const;

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::int64_t> labels_;  // By the composed name.
};

/// The first of `lists` that has all their names, or else all those in sorted order.
std::vector<std::string> united_classes(const std::vector<std::vector<std::string>>& lists);

}  // namespace feedbench
