#include "readers/formats/arrays/roles.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/folder_walk.h"
#include "readers/label_names.h"

namespace feedbench::arrays {
namespace {

// The likeliest to hold samples first.
enum class NameRole : std::uint8_t { sample, data, none, label, mask };

NameRole role_of_word(const std::string& word) {
  const auto is_among = [&](auto words) { return std::ranges::find(words, word) != words.end(); };
  if (is_among(std::array{"y", "label", "labels", "target", "targets", "class", "category", "cls"}))
    return NameRole::label;
  if (has_mask_word(word) && word != "depth") return NameRole::mask;
  if (has_image_word(word) ||
      is_among(std::array{"x", "input", "inputs", "volume", "volumes", "features"}))
    return NameRole::sample;
  return word == "data" ? NameRole::data : NameRole::none;
}

std::string_view last_part_of(std::string_view name) { return name.substr(name.rfind('/') + 1); }

bool is_named(std::string_view name, std::string_view key) {
  if (key.starts_with('/')) key.remove_prefix(1);
  return !key.empty() &&
         (name == key || last_part_of(name) == key || name.substr(0, name.find('/')) == key);
}

// The last telling word decides, as in "image_labels".
NameRole role_of_name(const std::string& name, const ShardOptions& options) {
  if (is_named(name, options.image_key)) return NameRole::sample;
  if (is_named(name, options.label_key)) return NameRole::label;
  if (is_named(name, options.mask_key)) return NameRole::mask;
  NameRole role = NameRole::none;
  for (const std::string& word : words_of(name)) {
    const NameRole next = role_of_word(word);
    if (next != NameRole::none && (next != NameRole::data || role == NameRole::none)) role = next;
  }
  return role;
}

// Its name as a GroupMember, and the rest, which it shares with its group.
std::pair<std::string, std::string> parts_of_key(std::string_view key,
                                                 const ShardOptions& options) {
  const std::array<std::string_view, 3> keys = {options.image_key, options.label_key,
                                                options.mask_key};
  const auto is_key = [&](std::string_view text) {
    return !text.empty() && std::ranges::count(keys, text) > 0;
  };
  if (!extension_of(key).empty()) key = key.substr(0, key.rfind('.'));
  std::string name;
  std::string rest;
  for (const std::string_view part : split(key, "/_-. ")) {
    const std::vector<std::string> words = words_of(part);
    const std::size_t digits = std::min(part.find_first_of("0123456789"), part.size());
    const bool has_role = words.size() == 1 && role_of_word(words[0]) != NameRole::none &&
                          words[0].size() == digits && (digits > 1 || part.size() == 1);
    if (is_key(part) || has_role)
      name.append(name.empty() ? "" : "_").append(is_key(part) ? part : words[0]);
    if (!is_key(part) && (!has_role || digits < part.size()))
      rest.append(part.substr(has_role ? digits : 0)).push_back('/');
  }
  if (const std::string_view stem = last_part_of(key); is_key(stem))
    return {std::string(stem),
            name.empty() ? std::string(key.substr(0, key.size() - stem.size())) : rest};
  return {name, rest};
}

std::vector<std::uint64_t> sides_above_one(const ArrayShape& shape) {
  std::vector<std::uint64_t> sides = shape.sides;
  std::erase(sides, 1U);
  return sides;
}

std::string title_of(const StoredArray& array) {
  return array.name.empty() ? "the array" : "the array " + quoted_name(array.name);
}

class ArrayChooser {
 public:
  ArrayChooser(std::vector<const StoredArray*> found, const ShardOptions& options,
               const ChoiceHints& hints)
      : found_(std::move(found)), options_(options), hints_(hints) {}

  ArrayChoice choose() {
    choice_.sample = choose_sample();
    std::erase(found_, choice_.sample);
    choose_rows_or_whole();
    const ArrayShape sample = choice_.shape_of(*choice_.sample);
    if (sample.size_bytes() > options_.limits.max_record_bytes)
      throw Damage("a sample of " + sample.text() + ": " +
                   oversize_problem(sample.size_bytes(), options_.limits));
    if (sample.size_bytes() == 0) throw Damage(title_of(*choice_.sample) + " holds no values");
    for (const StoredArray* array : found_) place(*array);
    if (!options_.label_key.empty() && choice_.label == nullptr)
      throw_no_match("label_key", "--label-key", options_.label_key);
    if (!options_.mask_key.empty() && choice_.mask == nullptr && !hints_.by_rows)
      throw_no_match("mask_key", "--mask-key", options_.mask_key);
    return choice_;
  }

 private:
  NameRole role_of(const StoredArray& array) const { return role_of_name(array.name, options_); }

  [[noreturn]] void throw_no_match(const char* in_code, const char* flag,
                                   const std::string& key) const {
    std::vector<std::string> known;
    for (const StoredArray* array : found_)
      known.push_back(array->name + ": " +
                      (array->refusal.empty() ? array->shape.text() : array->refusal));
    throw Damage(fmt::format("{} {} matches no array that suits{}", option_name(in_code, flag),
                             quoted_name(key), known.empty() ? "" : ", of " + quoted_names(known)));
  }

  const StoredArray* choose_sample() const {
    if (found_.empty()) throw Damage("it holds no arrays");
    const std::string& key = options_.image_key.empty() ? hints_.sample_name : options_.image_key;
    const StoredArray* best = std::ranges::min(found_, {}, [&](const StoredArray* array) {
      const NameRole role = role_of(*array);
      const bool is_list =
          array->refusal.empty() && (array->shape.type.is_text() || array->shape.sides.size() < 2);
      return std::tuple(key.empty() || array->name != key, !is_named(array->name, key),
                        role >= NameRole::label, is_list, role != NameRole::sample,
                        UINT64_MAX - array->shape.size_bytes());
    });
    if (!options_.image_key.empty() && !is_named(best->name, key))
      throw_no_match("image_key", "--image-key", key);
    if (!best->refusal.empty())
      throw Damage(best->name.empty() ? best->refusal : title_of(*best) + ": " + best->refusal);
    return best;
  }

  void choose_rows_or_whole() {
    const ArrayShape& shape = choice_.sample->shape;
    std::optional<bool> by_rows = hints_.by_rows;
    if (options_.array_sample != ArraySample::automatic)
      by_rows = options_.array_sample == ArraySample::row;
    for (const StoredArray* array : found_) {
      if (by_rows || role_of(*array) != NameRole::label || shape.sides.empty()) continue;
      const bool has_row_each = !array->shape.sides.empty() && array->shape.rows() == shape.rows();
      if (array->shape.row().elements() == 1 && (has_row_each || array->shape.rows() == 1))
        by_rows = has_row_each;
    }
    choice_.is_guessed = !by_rows;
    // A volume may have a few channels in front, but hardly three behind a long first axis.
    const std::vector<std::uint64_t>& sides = shape.sides;
    const bool is_stack_of_pictures =
        sides.size() == 4 && sides[0] > 4 && (sides[1] == 3 || sides[3] == 3);
    const bool is_one_picture = sides.size() == 3 && sides[2] == 3 && shape.type == ElementType();
    choice_.by_rows =
        by_rows.value_or(is_stack_of_pictures || (hints_.is_only_group && !is_one_picture));
    if (is_stack_of_pictures && hints_.is_only_group) choice_.is_guessed = false;
  }

  bool could_be_mask(const StoredArray& array) const {
    const ArrayShape sample = choice_.shape_of(*choice_.sample);
    const std::vector<std::uint64_t> sides = sides_above_one(choice_.shape_of(array));
    if (is_image(sample, options_) && sides.size() != 2) return false;
    if (is_image(sample, options_) && role_of(array) == NameRole::mask) return true;
    const std::vector<std::uint64_t> own = sides_above_one(sample);
    return sides.size() >= 2 &&
           std::search(own.begin(), own.end(), sides.begin(), sides.end()) != own.end();
  }

  void place(const StoredArray& array) {
    const NameRole role = role_of(array);
    const bool fits = !choice_.by_rows || (!array.shape.sides.empty() &&
                                           array.shape.rows() == choice_.sample->shape.rows());
    const bool is_readable = fits && array.refusal.empty() && array.shape.size_bytes() > 0;
    const auto suits = [&](const std::string& key, bool without_key) {
      return is_readable && (key.empty() ? without_key : is_named(array.name, key));
    };
    if (choice_.label == nullptr && suits(options_.label_key, role == NameRole::label) &&
        choice_.shape_of(array).elements() == 1) {
      choice_.label = &array;
    } else if (choice_.mask == nullptr &&
               suits(options_.mask_key, role >= NameRole::label && could_be_mask(array))) {
      choice_.mask = &array;
    } else {
      if (is_readable) choice_.fields.push_back(&array);
      if (role < NameRole::label || (role == NameRole::mask && is_readable)) return;
      choice_.label_doubt = fmt::format(
          "Nothing is taken from {}: {}.", title_of(array),
          !array.refusal.empty() ? array.refusal
          : !fits                ? fmt::format("it has {} rows, for {} samples", array.shape.rows(),
                                               choice_.sample->shape.rows())
                  : "it has several values for a sample, which only a field of that name gives");
    }
  }

  std::vector<const StoredArray*> found_;
  const ShardOptions& options_;
  const ChoiceHints& hints_;
  ArrayChoice choice_;
};

}  // namespace

bool may_name_samples(const std::string& name, const ShardOptions& options) {
  return role_of_name(name, options) < NameRole::label;
}

std::vector<FileGroup> groups_of(const FileTable& files, const ShardOptions& options,
                                 std::vector<std::string>& notes) {
  std::vector<FileGroup> groups;
  std::unordered_map<std::string, std::size_t> numbers;
  const std::string masks = with_slash(options.masks);
  for (std::uint32_t file = 0; file < files.size(); ++file) {
    const bool is_given_mask = !masks.empty() && files.path(file).starts_with(masks);
    auto [name, rest] = parts_of_key(
        is_given_mask ? files.path(file).substr(masks.size()) : files.key(file), options);
    if (is_given_mask) name = "mask";
    std::size_t& number = numbers.try_emplace(std::move(rest), groups.size()).first->second;
    if (number < groups.size() && std::ranges::count(groups[number], name, &GroupMember::name) > 0)
      number = groups.size();
    groups.resize(std::max(groups.size(), number + 1));
    groups[number].push_back({std::move(name), file});
  }
  const auto lacks_key = [&](const FileGroup& group) {
    return std::ranges::count(group, options.image_key, &GroupMember::name) == 0;
  };
  if (!options.image_key.empty() && !std::ranges::all_of(groups, lacks_key))
    std::erase_if(groups, lacks_key);
  const auto has_samples = [&](const FileGroup& group) {
    return std::ranges::any_of(
        group, [&](const GroupMember& member) { return may_name_samples(member.name, options); });
  };
  if (std::ranges::none_of(groups, has_samples)) {
    groups.clear();
    for (std::uint32_t file = 0; file < files.size(); ++file) groups.push_back({{"", file}});
  }
  if (const auto strays = std::stable_partition(groups.begin(), groups.end(), has_samples);
      strays != groups.end()) {
    notes.push_back(fmt::format(
        "{} files, such as {}, are named as labels or masks of no other file, and were left out.",
        groups.end() - strays, quoted_name(files.key(strays[0][0].file))));
    groups.erase(strays, groups.end());
  }
  return groups;
}

std::string class_folder_of(const std::string& key) {
  for (const std::string_view folder :
       split(std::string_view(key).substr(0, key.rfind('/') + 1), "/")) {
    if (!split_in(folder) && role_of_name(std::string(folder), {}) == NameRole::none)
      return std::string(folder);
  }
  return "";
}

void add_arrays_of(const GroupMember& member, const FileGroup& group,
                   std::vector<StoredArray> found, std::vector<StoredArray>& all) {
  for (StoredArray& array : found) {
    if (array.name.empty() || (group.size() > 1 && found.size() == 1 && !member.name.empty())) {
      array.name = member.name;
    } else if (group.size() > 1 && !member.name.empty()) {
      array.name = member.name + "/" + array.name;
    }
    array.file = member.file;
    all.push_back(std::move(array));
  }
}

std::vector<ArrayChoice> choose_arrays(const std::vector<StoredArray>& found,
                                       const ShardOptions& options, const ChoiceHints& hints) {
  std::set<std::string> splits;
  for (const StoredArray& array : found) {
    if (const auto split = split_in(array.name)) splits.insert(*split);
  }
  const std::string asked = split_in(options.image_key).value_or(options.split);
  const std::string usual = asked.empty() ? "train" : split_in(asked).value_or(asked);
  std::vector<std::string> wanted(splits.begin(), splits.end());
  if (splits.contains(usual)) {
    wanted = {usual};
  } else if (!options.split.empty() && options.split != kAllSplits) {
    throw Damage(
        fmt::format("no folder, file or array names the split {}", quoted_name(options.split)));
  }
  if (wanted.empty()) wanted = {""};
  std::vector<ArrayChoice> choices;
  for (const std::string& split : wanted) {
    std::vector<const StoredArray*> of_split;
    for (const StoredArray& array : found) {
      if (split_in(array.name).value_or(split) == split) of_split.push_back(&array);
    }
    ArrayChoice& choice =
        choices.emplace_back(ArrayChooser(std::move(of_split), options, hints).choose());
    choice.split = split;
    std::ranges::set_difference(splits, wanted, std::back_inserter(choice.other_splits));
  }
  return choices;
}

bool is_image(const ArrayShape& sample, const ShardOptions& options) {
  return !options.as_stored && sample.type == ElementType() && pixel_layout_of(sample);
}

std::vector<std::string> notes_on(const ArrayChoice& choice, const ShardOptions& options) {
  std::vector<std::string> notes;
  const std::string sample = choice.shape_of(*choice.sample).text();
  if (choice.is_guessed) {
    notes.push_back(fmt::format(
        "A sample is {} ({}); {} {} takes {} instead.",
        choice.by_rows ? "one row of " + title_of(*choice.sample) : "a whole file's array", sample,
        option_name("array_sample", "--array-sample"), choice.by_rows ? "file" : "row",
        choice.by_rows ? "all of it" : "its rows"));
  }
  if (!choice.fields.empty() && options.image_key.empty()) {
    std::vector<std::string> others;
    for (const StoredArray* array : choice.fields) others.push_back(array->name);
    notes.push_back(fmt::format("The samples ({}) are in {}, and {} are fields; {} and {} choose.",
                                sample, title_of(*choice.sample), quoted_names(others),
                                option_name("image_key", "--image-key"),
                                option_name("label_key", "--label-key")));
  }
  if (!choice.other_splits.empty() && options.split.empty() && options.image_key.empty())
    notes.push_back(fmt::format("The split {} is read, and not {}; {} chooses.",
                                quoted_name(choice.split), quoted_names(choice.other_splits),
                                option_name("split", "--split")));
  if (!choice.label_doubt.empty()) notes.push_back(choice.label_doubt);
  return notes;
}

}  // namespace feedbench::arrays
