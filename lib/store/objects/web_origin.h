#pragma once

#include <unordered_map>

#include "feedbench/core/mutex.h"
#include "store/objects/origin.h"

namespace feedbench::objects {

/// Any HTTP server. A path is an address without its secrets and without %XX. No credentials are
/// sent but those in the address, and only to where that leads.
class WebOrigin final : public Origin {
 public:
  /// As Store::path_for. Addresses that differ only in their secrets get different paths.
  std::string path_for(const std::string& address);

  http::Request request(const std::string& path, const std::string& range, const std::string& tag,
                        Trail& trail) override;
  http::Outcome judge(const std::string& path, const http::Reply& reply, Trail& trail) override;
  bool serves_pages() const override { return true; }
  int reported(int error) const override;

 private:
  std::string url_of(const std::string& path) const FEEDBENCH_REQUIRES(mutex_);

  Mutex mutex_;
  // By the path, where that does not tell.
  std::unordered_map<std::string, std::string> urls_ FEEDBENCH_GUARDED_BY(mutex_);
  // By the origin: the latest address with a password or a signature that is good for other paths.
  std::unordered_map<std::string, std::string> passes_ FEEDBENCH_GUARDED_BY(mutex_);
  std::unordered_map<std::string, std::string> redirects_ FEEDBENCH_GUARDED_BY(mutex_);
  std::string first_origin_ FEEDBENCH_GUARDED_BY(mutex_);
  std::atomic<bool> has_several_origins_ = false;
};

}  // namespace feedbench::objects
