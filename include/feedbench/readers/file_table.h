#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "feedbench/core/record.h"

namespace feedbench {

/// Paths and labels of many files, with each folder's name stored once.
class FileTable {
 public:
  /// The file's path is `root + key`. `root` is empty or ends in a slash.
  void add(std::string_view root, std::string_view key, std::int64_t label = kNoLabel);

  void reserve(std::size_t files, std::size_t name_bytes);
  void shrink_to_fit();

  std::size_t size() const { return entries_.size(); }
  std::string path(std::size_t file) const;
  std::string key(std::size_t file) const;
  std::int64_t label(std::size_t file) const { return entries_[file].label; }

  /// The files whose key passes `test`.
  FileTable where(const std::function<bool(const std::string& key)>& test) const;

  void set_label(std::size_t file, std::int64_t label) { entries_[file].label = label; }

 private:
  struct Folder {
    std::string path;
    std::size_t root_length;
  };
  struct Entry {
    std::uint64_t name_offset;
    std::int64_t label;
    std::uint32_t folder;
  };

  std::vector<Folder> folders_;
  std::unordered_map<std::string, std::uint32_t> folder_numbers_;
  std::vector<Entry> entries_;
  std::string names_;  // Each ends in a NUL.
};

}  // namespace feedbench
