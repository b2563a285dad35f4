#pragma once

#include "feedbench/store/store.h"

namespace feedbench {

/// What one data set is found through. Each path goes to its own store, so a list on a disk may
/// name images in a bucket, and all addresses share one object store.
///
/// Finding tries paths that need not exist. So that an outage cannot pass for a missing file,
/// `status` throws for any failure beyond a file's own, and `finish_opening` throws it again.
class DatasetStore final : public Store {
 public:
  DatasetStore();
  ~DatasetStore() override;

  /// The store to load `path` from.
  std::shared_ptr<const Store> store_for(const std::string& path) const;

  /// Until this call, small reads of objects are made larger, and kept. Returns what the user
  /// should know. Throws Error.
  std::vector<std::string> finish_opening();

  EntryStatus status(const std::string& path) const override;
  FolderId list(const std::string& folder, const EachEntry& each) const override;
  void read(Read& read) const override;
  MountInfo mount_of(const std::string& path) const override;
  std::optional<std::string> local_path(const std::string& path) const override;
  /// Throws UsageError for a scheme that has no store.
  std::string path_for(const std::string& address) const override;
  void list_ahead(const std::vector<std::string>& folders) const override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace feedbench
