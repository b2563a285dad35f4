#include "readers/classes.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench {

ClassList::ClassList(std::vector<std::string> names) : names_(std::move(names)) {
  for (std::size_t label = 0; label < names_.size(); ++label)
    labels_.try_emplace(composed(names_[label]), label);
}

ClassList ClassList::sorted(std::vector<std::string> found, const std::vector<std::string>& given) {
  if (!given.empty()) return ClassList(given);
  const std::set<std::string> spellings(found.begin(), found.end());
  std::set<std::string> seen;
  found.clear();
  // A name keeps its bytes, and so its place in torchvision's order, unless it has a composed twin.
  for (const std::string& name : spellings) {
    const std::string usual = composed(name);
    if ((usual == name || !spellings.contains(usual)) && seen.insert(usual).second)
      found.push_back(name);
  }
  return ClassList(std::move(found));
}

bool ClassList::has(std::string_view name) const { return labels_.contains(composed(name)); }

std::int64_t ClassList::label_of(std::string_view name) const {
  const auto found = labels_.find(composed(name));
  if (found == labels_.end())
    throw UsageError("the data has the class " + quoted_name(name) + ", which is not in the list");
  return found->second;
}

std::vector<std::int64_t> ClassList::labels_of(const std::vector<std::string>& others) const {
  std::vector<std::int64_t> labels(others.size());
  if (others == names_) {
    std::iota(labels.begin(), labels.end(), 0);
  } else {
    std::transform(others.begin(), others.end(), labels.begin(),
                   [this](const std::string& name) { return label_of(name); });
  }
  return labels;
}

std::vector<std::string> united_classes(const std::vector<std::vector<std::string>>& lists) {
  std::vector<std::string> all;
  for (const auto& list : lists) all.insert(all.end(), list.begin(), list.end());
  const ClassList united = ClassList::sorted(std::move(all));
  for (const auto& list : lists) {
    if (ClassList::sorted(list).names().size() == united.names().size()) return list;
  }
  return united.names();
}

}  // namespace feedbench
