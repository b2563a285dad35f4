#pragma once

#include <set>

#include "store/hub/hub_lister.h"
#include "store/objects/depth_finder.h"
#include "store/objects/object_read.h"
#include "store/objects/web_origin.h"
#include "store/s3/lister.h"

namespace feedbench::objects {

/// Buckets, the Hugging Face Hub and web servers. It sends nothing but GET, and asks nothing twice
/// but for bytes.
class ObjectStore final : public Store {
 public:
  /// Whether the path starts with s3://, hf://, http:// or https://.
  static bool takes(const std::string& path);

  EntryStatus status(const std::string& path) const override;
  FolderId list(const std::string& folder, const EachEntry& each) const override;
  void read(Read& read) const override;

  EngineChoice choose_engine(const std::string& name, int depth) const override;
  std::unique_ptr<Engine> make_engine(const EngineChoice& choice) const override;
  MountInfo mount_of(const std::string& path) const override;
  int suited_depth(const std::string& path) const override;
  std::string path_for(const std::string& address) const override;
  void list_ahead(const std::vector<std::string>& folders) const override;
  RequestMeter* meter() const override { return &meter_; }

  /// Makes `list` answer from memory. Returns 0, or why it cannot be listed.
  int fetch_listing(const std::string& folder) const;
  /// What the user should know of the requests so far.
  std::vector<std::string> notes() const { return buckets_.notes(); }

 private:
  friend class CurlEngine;

  std::string without_dots(const std::string& path) const;
  std::unique_ptr<ObjectRead> prepare_read(Read& read, ObjectRead::Done done) const;
  const FolderLister* lister_of(const std::string& path) const;  // Null for a web server.
  EntryStatus ask_status(const std::string& path) const;
  EntryStatus ask_hub(const std::string& path) const;
  EntryStatus ask_for_object(const std::string& path) const;

  const int most_connections_ = http::most_connections();
  mutable RequestMeter meter_;
  mutable Catalog catalog_;
  mutable WebOrigin web_;
  mutable s3::BucketOrigin buckets_;
  mutable hub::HubOrigin hub_{web_};
  mutable Mutex mutex_;
  // Addresses that were given with "." or "..", which are then parts of their keys.
  mutable std::set<std::string> literal_ FEEDBENCH_GUARDED_BY(mutex_);
  mutable DepthFinder last_depth_ FEEDBENCH_GUARDED_BY(mutex_);  // For the next epoch.
  mutable http::Transport transport_{meter_};
  const s3::Lister bucket_lister_{transport_, buckets_, catalog_};
  const hub::HubLister hub_lister_{transport_, hub_, catalog_};
};

}  // namespace feedbench::objects
