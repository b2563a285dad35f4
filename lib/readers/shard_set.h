#pragma once

#include "readers/findings.h"
#include "readers/sniff.h"

namespace feedbench {

/// Gathers the shards of a data set, settles their format and their split, and opens them.
class ShardSet {
 public:
  explicit ShardSet(Findings& findings) : found_(findings) {}

  /// False if the file is no shard. One that is named as a shard stays one whatever it holds, so
  /// that its damage is reported.
  bool add(const std::string& root, const std::string& key, const Sniffed& file);
  /// Its files were found in a folder, and not named by the user, who may not want every split.
  void note_walked() { is_walked_ = true; }

  bool empty() const { return shards_.size() + unsplit_.size() == 0; }
  /// The first file of a kind that is not supported, with that kind; empty if there was none.
  const std::string& foreign() const { return foreign_; }

  /// Fills in the Findings' data set. Throws UsageError.
  void open(const std::string& first_path, ShardOptions options);

 private:
  void take_split(const Format& format, const std::string& first_path, ShardOptions& options);
  void name_empty_shards(const std::string& split);
  void add_given_masks(const Format& format, const std::string& first_path);
  void index(const Format& format, ShardOptions options);
  bool can_be_read_opaquely(const Format& format, const std::string& path) const;

  Findings& found_;
  FileTable shards_;   // From the folder of the split that is wanted,
  FileTable unsplit_;  // and all others.
  FileTable empty_;
  std::string foreign_;
  bool is_walked_ = false;
  std::optional<DatasetFormat> by_content_;
  std::optional<DatasetFormat> by_name_;
};

/// The format that the file has by its content, or else by its name.
std::optional<DatasetFormat> shard_format_of(const std::string& key, const Sniffed& file);

std::string titles_of(const std::vector<DatasetFormat>& formats, std::string_view conjunction);

/// For a split that nothing in `path` names.
[[noreturn]] void throw_no_such_split(const std::string& path, const std::string& split);

}  // namespace feedbench
