#pragma once

#include "feedbench/readers/arrays.h"
#include "feedbench/readers/dataset.h"
#include "readers/formats/arrays/roles.h"

namespace feedbench::arrays {

/// The files of a data set. Any thread may call it.
struct ArrayFiles {
  ShardBytes bytes_of(std::uint32_t file) const {
    return {context.options.store, table.path(file)};
  }
  /// Throws as an OpenArrayFile does.
  std::vector<StoredArray> arrays_of(const FileGroup& group) const;
  /// The file that a message about the group names.
  std::uint32_t main_file_of(const FileGroup& group) const;

  FileTable table;
  OpenArrayFile open;
  ArrayContext context;
  std::vector<FileGroup> groups;
};

/// What the two readers of arrays share.
class ArrayReader : public ShardReader {
 public:
  const ArrayFacts* arrays() const override { return &facts_; }
  std::vector<std::string> mask_fields() const override;
  bool describe(Dataset& dataset) const override;

 protected:
  /// `first` is the choice in the first group that can be read.
  ArrayReader(std::shared_ptr<const ArrayFiles> files, const ArrayChoice& first);

  void note_sample(const ArrayShape& shape);
  /// Whether a record with fields should have one for the array of that name, or for the mask.
  bool wants_field(const std::string& name) const;
  bool wants_mask() const;
  /// Under the names that are wanted. `name` is the array's own.
  void add_field(const std::string& name, bool is_mask, const ArrayShape& shape, Bytes values,
                 Extras& extras) const;

  std::shared_ptr<const ArrayFiles> files_;
  ArrayFacts facts_;
  bool has_masks_;
  std::vector<std::string> classes_;
  bool labels_are_listed_;
};

/// Each row of the groups' arrays is a sample. All files are indexed now.
std::shared_ptr<const Reader> open_rows(std::shared_ptr<const ArrayFiles> files,
                                        const ArrayChoice& first, std::vector<std::string>& notes);

/// Each group is a sample, whose files are read whole and taken apart as they come.
std::shared_ptr<const Reader> open_whole_files(std::shared_ptr<const ArrayFiles> files,
                                               const ArrayChoice& first,
                                               const FileGroup& its_group);

}  // namespace feedbench::arrays
