#pragma once

#include <map>
#include <unordered_map>

#include "feedbench/core/mutex.h"
#include "feedbench/store/store.h"

namespace feedbench::objects {

/// What lies in one folder, compactly. The names of folders end in a slash.
class Listing {
 public:
  void add(std::string_view name, std::uint64_t size = 0, std::int64_t version = 0);
  /// After the last `add`.
  void finish();

  /// For a name with or without its slash.
  EntryStatus status(std::string_view name) const;
  void for_each(const Store::EachEntry& each) const;

  bool exists = false;  ///< A folder does if any key starts with it.

 private:
  struct Entry {
    std::size_t name;  // In `names_`, where it ends in a NUL.
    std::uint64_t size;
    std::int64_t version;
  };

  std::string_view name_of(const Entry& entry) const { return &names_[entry.name]; }
  const Entry* find(std::string_view name) const;

  std::string names_;
  std::vector<Entry> entries_;
};

/// The version of an object that its ranges are read from.
struct Pin {
  std::optional<std::uint64_t> size;
  std::string tag;  ///< Its ETag, or else when it was written.
  bool takes_ranges = true;
};

/// What a store has learned of its objects. Any thread may call it.
class Catalog {
 public:
  void add(std::map<std::string, Listing>&& by_folder);
  /// Null if it has not been listed.
  std::shared_ptr<const Listing> listing_of(const std::string& folder) const;

  /// Unset if it is not known.
  std::optional<EntryStatus> status(const std::string& path) const;
  /// For one that no listing shows, and that has not been read.
  void remember(const std::string& path, const EntryStatus& status);
  /// How often that has been asked for of the paths in `folder`, with this time.
  int count_look_in(const std::string& folder);

  /// With the size from a listing, if the object has not been read.
  Pin pin_of(const std::string& path) const;
  /// False if a reply that showed `seen` is of another version than those before it.
  bool pin(const std::string& path, const Pin& seen);

 private:
  std::optional<EntryStatus> listed_status(const std::string& path) const
      FEEDBENCH_REQUIRES(mutex_);

  mutable Mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Listing>> listings_
      FEEDBENCH_GUARDED_BY(mutex_);
  std::unordered_map<std::string, Pin> pins_ FEEDBENCH_GUARDED_BY(mutex_);
  std::unordered_map<std::string, EntryStatus> others_ FEEDBENCH_GUARDED_BY(mutex_);
  std::unordered_map<std::string, int> looks_ FEEDBENCH_GUARDED_BY(mutex_);
};

/// "s3://b/a/" for "s3://b/a/x" and for "s3://b/a/x/".
std::string parent_of(const std::string& path);

}  // namespace feedbench::objects
