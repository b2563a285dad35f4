#pragma once

#include <map>
#include <unordered_map>

#include "feedbench/readers/dataset.h"
#include "feedbench/readers/image_file_reader.h"

namespace feedbench {

/// Names the copies of some files.
struct Renaming {
  std::size_t first_file;
  std::size_t end_file;
  std::size_t dropped_chars;  ///< At the start of each key, which give way to `prefix`.
  std::string prefix;
  std::string root;  ///< If not empty, those that lie below it keep their paths from there instead.
};

/// Labels that are names. Each has a stand-in until all of them are known.
class NamedLabels {
 public:
  std::int64_t stand_in(const std::string& name);
  bool empty() const { return stand_ins_.empty(); }

  /// Returns the classes: `given`, or else the names in sorted order.
  std::vector<std::string> number(const std::vector<std::string>& given);
  /// Afterwards: the label for a stand-in. Any other number is returned as it is.
  std::int64_t label_of(std::int64_t stand_in) const;

 private:
  std::map<std::string, std::int64_t> stand_ins_;
  std::vector<std::int64_t> labels_;
};

/// What the paths of one data set have turned up so far. Layouts add their images here.
struct Findings {
  /// Notes a folder that holds data.
  void add_root(const std::string& folder);
  /// Counts entries that are not meant as samples.
  void ignore(const std::string& kind, std::size_t count = 1);
  void note(const std::string& text);

  bool takes_all_splits() const;
  /// The options' split, or else `usual`.
  std::string wanted_split(const std::string& usual = "train") const;
  /// Notes that `split` is read, and not the `others`.
  void take_split(const std::string& split, std::vector<std::string> others);

  /// After the last layout: gives the images their labels, and the data set its classes.
  void number_labels();
  /// After that: makes the reader of the images.
  void open_images();

  const Store& store;
  const ShardOptions& options;
  Dataset dataset;
  FileTable images;
  std::map<std::string, std::size_t> ignored_by_kind;
  std::vector<ImageFileReader::Columns> columns;  ///< Of each table or detection set.
  std::shared_ptr<NamedLabels> named_labels = std::make_shared<NamedLabels>();
  bool has_taken_split = false;  ///< Of the path that is being added.
  bool has_taken_config = false;
  std::vector<Renaming> renamings;
  std::unordered_multimap<std::string, AttachedFile> attached;  ///< By the image's `plain_path`.
  std::vector<std::string> class_parents;  ///< Where a copy has a folder for each class.
  std::string prepared_folder;             ///< The output of `prepare` that the data lies in.
  std::string prepared_masks;  ///< The same, if its list names only the images, and it has masks.
};

/// Without "." and "..", so that two paths of one file compare equal.
std::string plain_path(const std::string& path);

}  // namespace feedbench
