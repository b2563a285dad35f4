#include "readers/shard_set.h"

#include <fmt/format.h>

#include <set>

#include "feedbench/core/text.h"
#include "feedbench/readers/file_names.h"
#include "readers/byte_stream.h"
#include "readers/folder_walk.h"
#include "readers/indexing.h"
#include "readers/shard_notes.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

void append_files(const FileTable& from, FileTable& to) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    const std::string key = from.key(i);
    const std::string path = from.path(i);
    to.add(path.substr(0, path.size() - key.size()), key);
  }
}

}  // namespace

std::optional<DatasetFormat> shard_format_of(const std::string& key, const Sniffed& file) {
  const std::string name = key.substr(key.rfind('/') + 1);
  return file.format || !has_shard_name(name) ? file.format : format_of_file_name(name);
}

std::string titles_of(const std::vector<DatasetFormat>& formats, std::string_view conjunction) {
  std::vector<std::string> titles(formats.size());
  std::transform(formats.begin(), formats.end(), titles.begin(),
                 [](DatasetFormat format) { return format_of(format).title; });
  return join_words(titles, conjunction);
}

void throw_no_such_split(const std::string& path, const std::string& split) {
  throw UsageError(
      fmt::format("{}: no folder, shard or column names the split {}", path, quoted_name(split)));
}

bool ShardSet::add(const std::string& root, const std::string& key, const Sniffed& file) {
  const std::optional<DatasetFormat> format = shard_format_of(key, file);
  if (file.kind == FileKind::empty) {
    if (format) {
      empty_.add(root, key);
    } else {
      found_.ignore("empty");
    }
    return true;
  }
  if (file.kind == FileKind::foreign) {
    if (foreign_.empty()) foreign_ = fmt::format("{}{}: {}", root, key, file.problem);
    if (format) found_.note("A file that is named as a shard was ignored: " + file.problem + ".");
    return false;
  }
  if (file.format) {
    if (by_content_ && by_content_ != file.format) {
      const auto [first, second] = std::minmax(*by_content_, *file.format);
      throw UsageError(fmt::format("{}{}: {} shards are mixed; give one kind", root, key,
                                   titles_of({first, second}, "and")));
    }
    by_content_ = file.format;
  } else if (format) {
    if (!by_name_) by_name_ = format;
  } else if (file.kind != FileKind::lfs_pointer) {
    return false;
  }
  (found_.has_taken_split ? shards_ : unsplit_).add(root, key);
  return true;
}

void ShardSet::take_split(const Format& format, const std::string& first_path,
                          ShardOptions& options) {
  std::set<std::string> splits;
  bool has_file_of_no_split = false;
  for (std::size_t i = 0; i < unsplit_.size(); ++i) {
    const auto split = split_in(unsplit_.key(i));
    if (split) splits.insert(*split);
    has_file_of_no_split = has_file_of_no_split || !split;
  }
  const bool are_splits = is_walked_ && splits.size() > 1 && !has_file_of_no_split;
  const std::string wanted = found_.wanted_split(are_splits ? "train" : format.default_split);
  const FileTable named = unsplit_.where(
      [&](const std::string& key) { return !wanted.empty() && is_of_split(key, wanted); });
  name_empty_shards(named.size() > 0 ? wanted : "");
  if (named.size() + shards_.size() > 0) {
    std::erase_if(splits, [&](const std::string& split) { return is_of_split(split, wanted); });
    if (options.split.empty() && named.size() < unsplit_.size() && splits.empty()) {
      found_.note(fmt::format("The split {} is read, and not the {} other files; {} chooses.",
                              quoted_name(wanted), unsplit_.size() - named.size(),
                              option_name("split", "--split")));
    }
    found_.take_split(wanted, {splits.begin(), splits.end()});
    if (options.split != kAllSplits) options.split.clear();
    return append_files(named, shards_);
  }
  if (!options.split.empty() && !format.is_archive && !format.holds_arrays())
    throw_no_such_split(first_path, options.split);
  shards_ = std::move(unsplit_);
  if (splits.size() > 1 && options.split.empty())
    found_.note(note_on_splits({splits.begin(), splits.end()}, "whose shards are read as one set"));
}

void ShardSet::name_empty_shards(const std::string& split) {
  const FileTable of_split = empty_.where(
      [&](const std::string& key) { return split.empty() || is_of_split(key, split); });
  std::vector<std::string> keys;
  for (std::size_t i = 0; i < of_split.size(); ++i) {
    keys.push_back(of_split.key(i));
    found_.dataset.empty_shards.push_back(of_split.path(i));
  }
  if (!keys.empty())
    found_.note(fmt::format("{} shards have no bytes, so any samples of theirs are lost: {}.",
                            keys.size(), quoted_names(keys)));
}

void ShardSet::open(const std::string& first_path, ShardOptions options) {
  const std::optional<DatasetFormat> found = by_content_ ? by_content_ : by_name_;
  if (!found) {
    throw UsageError(fmt::format("{}: {}", (shards_.size() > 0 ? shards_ : unsplit_).path(0),
                                 kLfsPointerProblem));
  }
  const Format& format = format_of(*found);
  take_split(format, first_path, options);
  if (!options.masks.empty()) add_given_masks(format, first_path);
  Dataset& dataset = found_.dataset;
  dataset.format = *found;
  dataset.files = shards_.size();
  dataset.classes.clear();
  // Whatever is wrong with the shards should show before all of them are read for indexes.
  const bool builds_indexes = std::exchange(options.builds_indexes, false) && format.builds_indexes;
  dataset.reader = format.open(shards_, options, dataset.notes);
  const bool knows_labels = dataset.reader->describe(dataset);
  if (options.only_classes) return;
  if (dataset.reader->units().empty()) throw UsageError(first_path + ": the shards are empty");
  const auto reason = why_no_samples(*dataset.reader, found_.store);
  if (!reason) {
    if (!options.mask_key.empty()) dataset.reader->mask_fields();  // It may refuse the key.
    // With an index the survey reads less, but it may refuse a label key.
    const bool surveys = !options.opaque && !knows_labels;
    if (surveys && !options.label_key.empty()) add_shard_notes(options, dataset);
    if (builds_indexes && needs_indexes(*dataset.reader, found_.store)) index(format, options);
    if (surveys && options.label_key.empty()) add_shard_notes(options, dataset);
    return;
  }
  const std::string path = dataset.reader->path(0);
  if (!knows_labels && can_be_read_opaquely(format, path))
    throw NoImagesError(path + ": " + *reason);
  throw UsageError(path + ": " + *reason);
}

void ShardSet::add_given_masks(const Format& format, const std::string& first_path) {
  const std::string root = with_slash(found_.options.masks);
  if (!format.holds_arrays()) {
    throw UsageError(fmt::format(
        "{}: the masks of {} files lie in them: leave out {}, and name their field with {}",
        first_path, format.title, option_name("masks", "--masks"),
        option_name("mask_key", "--mask-key")));
  }
  for (std::size_t file = 0; file < shards_.size(); ++file) {
    if (shards_.path(file).starts_with(root)) return;
  }
  for (const ListedFolder& folder : walk_folders(found_.store, root)) {
    for (std::size_t i = 0; i < folder.others.size(); ++i) {
      if (has_array_name(folder.others[i]))
        shards_.add(root, std::string(folder.key).append(folder.others[i]));
    }
  }
}

void ShardSet::index(const Format& format, ShardOptions options) {
  options.builds_indexes = true;
  std::vector<std::string> notes;
  found_.dataset.reader = format.open(shards_, options, notes);
  for (const std::string& note : notes) found_.note(note);
}

bool ShardSet::can_be_read_opaquely(const Format& format, const std::string& path) const {
  ShardOptions opaque = found_.options;
  opaque.opaque = true;
  opaque.builds_indexes = false;
  FileTable shard;
  shard.add("", path);
  std::vector<std::string> unwanted_notes;
  return !why_no_samples(*format.open(std::move(shard), opaque, unwanted_notes), found_.store);
}

}  // namespace feedbench
