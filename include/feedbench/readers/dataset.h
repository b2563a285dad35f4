#pragma once

#include <memory>
#include <string>
#include <vector>

#include "feedbench/readers/format.h"

namespace feedbench {

/// What a copy of a YOLO set needs to be one too. Its files are named images/SPLIT/...
struct YoloSet {
  /// Each split that was read, and the one whose images it has: itself, or an earlier one.
  std::vector<std::pair<std::string, std::string>> splits;
  /// The YAML of all else: the names, and the splits that were not read, as absolute paths.
  std::string settings;
};

/// What was found at some paths.
struct Dataset {
  std::shared_ptr<const Reader> reader;
  DatasetFormat format = DatasetFormat::files;
  /// Their names, in label order. Every split of a data set has the same list.
  std::vector<std::string> classes;
  /// The folders of this machine that hold the data, as absolute paths.
  std::vector<std::string> roots;
  /// Those of them that were given as folders, and are data throughout.
  std::vector<std::string> folders;
  std::size_t files = 0;           ///< Image files or shards.
  std::size_t ignored = 0;         ///< Entries that are not meant as samples.
  std::vector<std::string> notes;  ///< What the user should know. Names are a `quoted_name`.
  double list_seconds = 0;
  bool labels_are_listed = false;    ///< They come from a list or a table, and not from folders.
  std::vector<std::string> columns;  ///< A table's, besides those of the image and the label.
  bool is_unfinished = false;        ///< `prepare` wrote it, and has more to write.

  /// For packing in a random order: a LoaderOptions::shuffle_buffer that mixes samples which are
  /// stored sorted by label; else 0.
  std::size_t suited_shuffle_buffer = 0;
  std::optional<YoloSet> yolo;
  /// Set if samples have boxes: moves those in a sample's fields to where its image was placed.
  std::function<void(Extras& extras, const ImageFrame& frame)> move_boxes;

  /// The split that was taken from among others at the same paths, and those others.
  std::string split;
  std::vector<std::string> other_splits;
  bool has_stored_classes = false;  ///< `prepare` has written down the names of its labels.
  /// The folders that a copy needs for torchvision to give the same labels, empty ones too.
  std::vector<std::string> class_folders;
  /// The folders of this machine that hold the images of a list.
  std::vector<std::string> listed_folders;
  /// Shards of no bytes, which give nothing. They are in the notes too.
  std::vector<std::string> empty_shards;
  /// Files that a copy as image files needs as they are, such as lists of splits: each one's name
  /// in the copy, and its content.
  std::vector<std::pair<std::string, std::string>> kept_files;
  bool has_box_files = false;  ///< Each sample's kVocField says what its kBoxesField does.
};

/// Shards whose records can be read, but hold no images. `ShardOptions::opaque` opens them.
class NoImagesError : public UsageError {
 public:
  using UsageError::UsageError;
};

/// Lists `paths`: folders of images, images, lists or tables of images, a YOLO set, a COCO
/// file, shards, arrays, videos or their folders, here or at s3://, hf://, http:// or https://
/// addresses. A path that does not exist may be a pattern, with `*`, `?`, `[a-z]`, `{a,b}` or
/// `{000..127}`. It never writes. Throws UsageError if a path is missing or there is nothing to
/// load, and Error if a folder cannot be listed: a failure never passes for a smaller data set.
Dataset open_dataset(const std::vector<std::string>& paths, const ShardOptions& options = {});

/// Up to `most` of the files that `path` names or holds, of any kind, from a few listings. Throws
/// as `open_dataset` does.
std::vector<std::string> find_some_files(const Store& store, const std::string& path,
                                         std::size_t most);

/// Whether `folder` or a folder directly in it holds images or shards, going by their names.
bool looks_like_dataset(const std::string& folder);

}  // namespace feedbench
