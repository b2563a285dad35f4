#include "store/s3/bucket_origin.h"

#include <fmt/format.h>

#include "feedbench/core/address.h"
#include "feedbench/core/names.h"
#include "store/s3/errors.h"

namespace feedbench::s3 {
namespace {

std::string bucket_of(const std::string& path) {
  return std::string(origin_of(path).substr(std::string_view("s3://").size()));
}

}  // namespace

std::string key_of(const std::string& path) {
  return path.substr(std::min(origin_of(path).size() + 1, path.size()));
}

const Settings& BucketOrigin::settings() {
  if (!settings_) settings_ = Settings::read();
  return *settings_;
}

const std::string& BucketOrigin::region_of(const std::string& path) {
  return regions_.try_emplace(bucket_of(path), settings().region).first->second;
}

Endpoint BucketOrigin::endpoint_for(const std::string& path) {
  const MutexLock lock(mutex_);
  return endpoint_of(bucket_of(path), region_of(path), settings().endpoint,
                     settings().profile("s3.addressing_style"));
}

http::Request BucketOrigin::signed_request(const std::string& path, Signable request,
                                           objects::Trail& trail) {
  const Endpoint endpoint = endpoint_for(path);
  request.path.insert(0, endpoint.path);
  if (request.path.empty()) request.path = "/";
  request.headers["host"] = endpoint.host;
  const MutexLock lock(mutex_);
  trail.region = region_of(path);
  if (settings().pays) request.headers["x-amz-request-payer"] = "requester";
  if (const Grant* grant = settings().signs ? credentials_.current() : nullptr)
    sign(request, grant->keys, trail.region, std::time(nullptr));
  trail.credentials = credentials_.generation();
  http::Request made{fmt::format("{}://{}{}{}{}", endpoint.scheme, endpoint.host, request.path,
                                 request.query.empty() ? "" : "?", request.query),
                     {},
                     settings().ca_file};
  for (const auto& [name, value] : request.headers)
    made.headers.push_back(fmt::format("{}: {}", name, value));
  return made;
}

http::Request BucketOrigin::request(const std::string& path, const std::string& range,
                                    const std::string& tag, objects::Trail& trail) {
  Signable request{"/" + http::percent_encoded(key_of(path), "/")};
  if (!range.empty()) request.headers["range"] = range;
  if (tag.starts_with('"')) request.headers["if-match"] = tag;
  return signed_request(path, std::move(request), trail);
}

http::Request BucketOrigin::query(const std::string& path,
                                  const std::map<std::string, std::string>& parameters,
                                  objects::Trail& trail) {
  return signed_request(path, {"", query_text(parameters)}, trail);
}

std::string BucketOrigin::why_denied() {
  if (!settings().signs) return "the requests are not signed, and it is not public";
  const Grant* grant = credentials_.current();
  return grant == nullptr
             ? "no AWS credentials were found, and it is not public"
             : fmt::format(
                   "the credentials from {} do not allow it; for a public bucket, try {}{}",
                   grant->source, option_name("AWS_NO_SIGN_REQUEST=true", "--no-sign-request"),
                   settings().pays ? ""
                                   : ", and for a requester-pays one, AWS_REQUEST_PAYER=requester");
}

http::Outcome BucketOrigin::judge(const std::string& path, const http::Reply& reply,
                                  objects::Trail& trail) {
  using Kind = http::Outcome::Kind;
  const ErrorReply error(reply);
  const MutexLock lock(mutex_);
  if (error.names_wrong_region()) {
    const std::string& region = error.region();
    const bool is_news = !region.empty() && region != trail.region;
    if (is_news) regions_[bucket_of(path)] = region;
    return {is_news ? Kind::repeat : Kind::done,
            error_code_of(Fault::settings,
                          region.empty()
                              ? fmt::format("the bucket is not in the region {} at this endpoint: "
                                            "set AWS_REGION, or the endpoint",
                                            trail.region)
                              : fmt::format("the bucket lies in the region {}, which this endpoint "
                                            "does not serve",
                                            region))};
  }
  if (error.has_expired() && trail.credentials != 0) {
    return {credentials_.renew(trail.credentials) ? Kind::repeat : Kind::done,
            error_code_of(Fault::settings, fmt::format("the credentials from {} have expired",
                                                       credentials_.current()->source))};
  }
  return error.outcome(why_denied());
}

std::vector<std::string> BucketOrigin::notes() {
  const MutexLock lock(mutex_);
  std::vector<std::string> notes;
  for (const auto& [bucket, region] : regions_) {
    if (region == settings().region) continue;
    notes.push_back(fmt::format("The bucket lies in the region {}, and not in {}, so that is used.",
                                region, settings().region));
  }
  return notes;
}

}  // namespace feedbench::s3
