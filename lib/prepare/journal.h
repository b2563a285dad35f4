#pragma once

#include "prepare/destination.h"

namespace feedbench {

/// The records of shards that have been written as files, so that a rerun goes on after them.
class Journal {
 public:
  struct Entry {
    std::uint64_t position = 0;  ///< In the unshuffled plan.
    std::int64_t label = 0;
    std::int64_t highest_class = 0;  ///< Of all boxes so far.
    std::string name;
  };

  /// Reads what earlier runs have noted, up to the first file that is not whole.
  explicit Journal(const Destination& destination);

  const std::vector<Entry>& entries() const { return entries_; }
  void add(Entry entry) { entries_.push_back(std::move(entry)); }
  /// Once the files of all entries are written. Throws Error.
  void save();

 private:
  std::string path_;
  std::vector<Entry> entries_;
  std::size_t saved_entries_ = 0;
  std::uint64_t saved_bytes_ = 0;
};

}  // namespace feedbench
