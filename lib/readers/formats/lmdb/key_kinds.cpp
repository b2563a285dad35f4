#include "readers/formats/lmdb/key_kinds.h"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/dataset.h"
#include "feedbench/readers/file_names.h"
#include "readers/formats/lmdb/value.h"
#include "readers/label_names.h"

namespace feedbench::lmdb {
namespace {

// With more kinds than this, keys are hashes, file names or binary numbers.
constexpr std::size_t kMostKinds = 64;
constexpr std::size_t kValuesTried = 3;
using Kinds = std::map<std::string, std::vector<std::uint32_t>>;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string digits_of(std::string_view key) {
  std::string digits;
  std::copy_if(key.begin(), key.end(), std::back_inserter(digits), is_digit);
  return digits;
}

// "image" for "image-001". A key without digits is a kind of its own.
std::string kind_of(std::string_view key) {
  constexpr const char* kSeparators = "-_/.: ";
  std::string kind;
  std::remove_copy_if(key.begin(), key.end(), std::back_inserter(kind), is_digit);
  if (kind.size() == key.size()) return kind;
  kind.erase(kind.find_last_not_of(kSeparators) + 1);
  return kind.erase(0, kind.find_first_not_of(kSeparators));
}

// Where keys follow no pattern, all are of one kind but a few such as "__len__".
Kinds kinds_of(const NameList& keys) {
  Kinds kinds;
  for (std::uint32_t i = 0; i < keys.size() && kinds.size() <= kMostKinds; ++i)
    kinds[kind_of(keys[i])].push_back(i);
  if (kinds.size() <= kMostKinds) return kinds;
  kinds.clear();
  for (std::uint32_t i = 0; i < keys.size(); ++i) {
    const std::string_view key = keys[i];
    const bool is_word =
        std::none_of(key.begin(), key.end(), is_digit) && !has_image_extension(key);
    kinds[is_word && (key.starts_with('_') || kinds.size() < kMostKinds) ? std::string(key) : ""]
        .push_back(i);
  }
  return kinds;
}

// Empty if it holds images. It tries the first value, the last and one between.
std::string why_not_images(const std::vector<std::uint32_t>& kind, const Entries& entries,
                           const ShardBytes& file, const Limits& limits) {
  std::string problem;
  for (std::size_t i = 0; i < std::min(kind.size(), kValuesTried); ++i) {
    const Entries::Place place =
        entries.places[kind[i == 2 ? kind.size() / 2 : i * (kind.size() - 1)]];
    if (place.size > limits.max_record_bytes) {
      problem = oversize_problem(place.size, limits);
    } else if (!file.holds(place.offset, place.size)) {
      problem = "the file is cut short";
    } else {
      problem = parse_value(file.read(place.offset, place.size).bytes, limits)
                    .defect.value_or(Defect())
                    .reason;
    }
    if (problem.empty()) break;
  }
  return problem;
}

std::string with_keys(const std::string& problem, const Kinds& kinds, const Entries& entries,
                      const ShardBytes& file) {
  std::vector<std::string> examples;
  for (const auto& [name, kind] : kinds) examples.emplace_back(entries.keys[kind[0]]);
  return fmt::format("{}: {}; its keys are like {}", file.path(), problem, quoted_names(examples));
}

}  // namespace

KeyKinds::KeyKinds(const Entries& entries, const ShardBytes& file, const ShardOptions& options) {
  const Kinds kinds = kinds_of(entries.keys);
  for (const std::string& key : {options.image_key, options.label_key}) {
    if (!key.empty() && !kinds.contains(kind_of(key + "0")))
      throw UsageError(with_keys("no key is like " + quoted_name(key), kinds, entries, file));
  }
  Kinds others;
  std::pair<std::size_t, std::string> commonest_problem;
  const bool has_kind_of_images = std::any_of(kinds.begin(), kinds.end(), [](const auto& one) {
    return has_image_word(one.first) && !has_mask_word(one.first);
  });
  const auto is_mask = [&](const std::string& name) {
    return (has_kind_of_images && has_mask_word(name)) ||
           (!options.mask_key.empty() && name == kind_of(options.mask_key + "0"));
  };
  for (const auto& [name, kind] : kinds) {
    const bool is_field =
        options.image_key.empty() ? is_mask(name) : name != kind_of(options.image_key + "0");
    const std::string problem = is_field ? "other"
                                : options.image_key.empty()
                                    ? why_not_images(kind, entries, file, options.limits)
                                    : "";
    if (problem.empty()) {
      image_kinds.push_back(name);
      samples.insert(samples.end(), kind.begin(), kind.end());
    } else {
      others.emplace(name, kind);
      if (!is_field) commonest_problem = std::max(commonest_problem, {kind.size(), problem});
    }
  }
  if (samples.empty() && options.opaque) {
    for (const auto& [name, kind] : std::exchange(others, {}))
      samples.insert(samples.end(), kind.begin(), kind.end());
  }
  if (samples.empty() && !kinds.empty() && entries.damage.empty())
    throw NoImagesError(
        with_keys("no value holds an image: " + commonest_problem.second, kinds, entries, file));
  std::sort(samples.begin(), samples.end());

  for (const auto& [name, kind] : others) {
    std::unordered_map<std::string, std::uint32_t> by_digits;
    for (const std::uint32_t entry : kind) by_digits.emplace(digits_of(entries.keys[entry]), entry);
    by_digits.erase("");
    Field field{name.empty() ? "value" : name,
                std::vector(by_digits.empty() ? 0 : samples.size(), kNoEntry)};
    std::size_t joined = 0;
    for (std::size_t i = 0; i < field.entries.size(); ++i) {
      const auto found = by_digits.find(digits_of(entries.keys[samples[i]]));
      if (found != by_digits.end()) field.entries[i] = found->second, ++joined;
    }
    ignored += kind.size() - std::min(kind.size(), joined);
    if (joined == 0) continue;
    if (options.label_key.empty() ? !label && rank_as_label_name(name) != kUnrankedName
                                  : name == kind_of(options.label_key + "0"))
      label = fields.size();
    fields.push_back(std::move(field));
  }
}

}  // namespace feedbench::lmdb
