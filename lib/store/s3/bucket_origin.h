#pragma once

#include "feedbench/core/mutex.h"
#include "store/objects/origin.h"
#include "store/s3/credentials.h"
#include "store/s3/endpoint.h"

namespace feedbench::s3 {

/// The key in "s3://bucket/key".
std::string key_of(const std::string& path);

/// S3, or any store that speaks its protocol. It reads the settings when it is first used. It
/// follows no redirect, so a signed request goes to no host but the endpoint's.
class BucketOrigin final : public objects::Origin {
 public:
  http::Request request(const std::string& path, const std::string& range, const std::string& tag,
                        objects::Trail& trail) override;
  /// A GET of the bucket that `path` lies in.
  http::Request query(const std::string& path, const std::map<std::string, std::string>& parameters,
                      objects::Trail& trail);
  http::Outcome judge(const std::string& path, const http::Reply& reply,
                      objects::Trail& trail) override;

  /// Throws UsageError.
  Endpoint endpoint_for(const std::string& path);
  /// What the user should know of the requests so far.
  std::vector<std::string> notes();

 private:
  const Settings& settings() FEEDBENCH_REQUIRES(mutex_);
  const std::string& region_of(const std::string& path) FEEDBENCH_REQUIRES(mutex_);
  http::Request signed_request(const std::string& path, Signable request, objects::Trail& trail);
  std::string why_denied() FEEDBENCH_REQUIRES(mutex_);

  Mutex mutex_;
  std::optional<Settings> settings_ FEEDBENCH_GUARDED_BY(mutex_);
  Credentials credentials_ FEEDBENCH_GUARDED_BY(mutex_);
  std::map<std::string, std::string> regions_ FEEDBENCH_GUARDED_BY(mutex_);  // By the bucket.
};

}  // namespace feedbench::s3
