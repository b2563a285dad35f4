#include "readers/other_splits.h"

#include <fmt/format.h>

#include <filesystem>
#include <map>

#include "feedbench/core/address.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "feedbench/store/dataset_store.h"
#include "readers/classes.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

// As in "set/val/images/labels.csv".
constexpr int kPartsSearched = 3;

struct OtherSplit {
  std::vector<std::string> paths;
  std::string split;  // To ask for there.
};

struct Family {
  std::string split_name;
  std::map<std::string, OtherSplit> others;  // By their names.
};

// Shards of one set differ after their split's word too, by their numbers or a hash.
bool is_sibling(const std::string& name, const std::string& given) {
  if (!split_in(name) || extension_of(name) != extension_of(given)) return false;
  if (!has_shard_name(given)) return words_besides_split(name) == words_besides_split(given);
  const auto start_of = [](const std::string& one) {
    std::vector<std::string> words = words_of(one);
    words.erase(std::find_if(words.begin(), words.end(), split_in), words.end());
    return words;
  };
  return start_of(name) == start_of(given);
}

Family family_beside(const Store& store, std::string path) {
  if (store.local_path(path))
    path = std::filesystem::absolute(path).lexically_normal();  // As for ".".
  while (path.ends_with('/')) path.pop_back();
  std::size_t end = path.size();
  for (int part = 0; part < kPartsSearched && end > 0; ++part) {
    const std::size_t begin = path.rfind('/', end - 1) + 1;
    const std::string given = path.substr(begin, end - begin);
    const std::string parent = path.substr(0, begin);
    const std::string rest = path.substr(end);
    end = begin == 0 ? 0 : begin - 1;
    if (!split_in(given)) continue;
    Family family{*split_in(given)};
    std::vector<std::string> names;
    store.list(parent.empty() ? "./" : parent, [&](std::string_view name, EntryKind /*kind*/) {
      if (!is_litter(name) && is_sibling(std::string(name), given) &&
          split_in(name) != split_in(given))
        names.emplace_back(name);
    });
    std::sort(names.begin(), names.end());
    for (const std::string& name : names) {
      std::string other = std::string(parent).append(name).append(rest);
      if (store.status(other).error == 0)
        family.others[*split_in(name)].paths.push_back(std::move(other));
    }
    if (!family.others.empty()) return family;
  }
  return {};
}

Family family_of(const Dataset& dataset, const std::vector<std::string>& paths,
                 const Store& store) {
  Family family{dataset.split};
  for (const std::string& name : dataset.other_splits) family.others[name] = {paths, name};
  if (!family.others.empty()) return family;
  try {
    return family_beside(store, paths[0]);
  } catch (const Error&) {  // The folder above the data need not be the user's to list.
    return {};
  }
}

// A test split may have no labels, and a folder beside the data may be anything.
std::vector<std::string> classes_of(const DatasetFinder& find, const OtherSplit& other,
                                    ShardOptions options) {
  options.split = other.split;
  options.only_classes = true;
  options.every_split = false;
  try {
    return find(other.paths, options).classes;
  } catch (const UsageError&) {
    return {};
  }
}

}  // namespace

Dataset with_classes_of_all_splits(const DatasetFinder& find, const std::vector<std::string>& paths,
                                   const ShardOptions& options) {
  Dataset dataset = find(paths, options);
  if (dataset.classes.empty() || dataset.yolo || dataset.has_stored_classes ||
      !options.classes.empty() || options.only_classes)
    return dataset;
  // What a store refuses beside the data must not count as a failure of the data's own store.
  ShardOptions beside = options;
  if (dataset.other_splits.empty() && scheme_of(paths[0]) == "s3" &&
      dynamic_cast<const DatasetStore*>(options.store.get()) != nullptr)
    beside.store = std::make_shared<DatasetStore>();
  const Family family = family_of(dataset, paths, *beside.store);

  // In one order from whichever split it is seen, with that for training first.
  std::map<std::pair<bool, std::string>, std::vector<std::string>> by_split;
  const auto place_of = [](const std::string& name) {
    return std::pair(split_in(name) != "train", name);
  };
  for (const auto& [name, other] : family.others) {
    if (auto classes = classes_of(find, other, beside); !classes.empty())
      by_split[place_of(name)] = std::move(classes);
  }
  by_split[place_of(family.split_name)] = dataset.classes;
  const ClassList first(by_split.begin()->second);
  const auto shares_a_class = [&](const std::vector<std::string>& classes) {
    return std::any_of(classes.begin(), classes.end(),
                       [&](const std::string& name) { return first.has(name); });
  };
  if (!shares_a_class(dataset.classes)) {
    dataset.notes.push_back(fmt::format(
        "It has no class in common with the split {}, so its classes are numbered by themselves.",
        quoted_name(by_split.begin()->first.second)));
    return dataset;
  }
  std::vector<std::vector<std::string>> lists;
  for (const auto& [place, classes] : by_split) {
    if (shares_a_class(classes)) lists.push_back(classes);
  }
  ShardOptions complete = options;
  complete.classes = united_classes(lists);
  return complete.classes == dataset.classes ? dataset : find(paths, complete);
}

}  // namespace feedbench
