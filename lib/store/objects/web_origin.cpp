#include "store/objects/web_origin.h"

#include <fmt/format.h>

#include <cerrno>

#include "feedbench/core/address.h"
#include "store/s3/errors.h"

namespace feedbench::objects {
namespace {

// Enough for the shards of any set. An image is read only once in a while.
constexpr std::size_t kMostRedirectsKept = 16384;

std::string plain_url_of(const std::string& path) {
  const std::string_view origin = origin_of(path);
  return std::string(origin) + http::percent_encoded(path.substr(origin.size()), "/");
}

std::string_view query_of(std::string_view url) {
  return url.substr(std::min(url.find('?'), url.size()));
}

// Azure's can be for a whole container. Those of S3 and Google are for one object.
bool has_shared_signature(std::string_view url) {
  const std::string_view query = query_of(url);
  return query.starts_with("?sig=") || query.find("&sig=") != std::string_view::npos;
}

}  // namespace

std::string WebOrigin::path_for(const std::string& address) {
  const std::string shown = without_secrets(address);
  const std::string origin(origin_of(shown));
  std::string path = origin + http::percent_decoded(shown.substr(origin.size()));
  std::string url =
      http::percent_encoded(address.substr(0, address.find('#')), "%!$&'()*+,/:;=?@[]");
  const MutexLock lock(mutex_);
  if (first_origin_.empty()) first_origin_ = origin;
  if (origin != first_origin_) has_several_origins_ = true;
  if (origin_of(url) != origin || has_shared_signature(url)) passes_[origin] = url;
  if (const auto known = urls_.find(path); known != urls_.end() && known->second != url)
    path += fmt::format("#{:016x}", std::hash<std::string>()(url));
  if (url != plain_url_of(path)) urls_.emplace(path, std::move(url));
  return path;
}

std::string WebOrigin::url_of(const std::string& path) const {
  if (const auto known = urls_.find(path); known != urls_.end()) return known->second;
  const std::string origin(origin_of(path));
  const auto pass = passes_.find(origin);
  if (pass == passes_.end()) return plain_url_of(path);
  const std::string& url = pass->second;
  return fmt::format("{}{}{}", origin_of(url), plain_url_of(path).substr(origin.size()),
                     has_shared_signature(url) ? query_of(url) : "");
}

// Without If-Match: a server that redirects would compare the tag with one of its own.
http::Request WebOrigin::request(const std::string& path, const std::string& range,
                                 const std::string& /*tag*/, Trail& trail) {
  const MutexLock lock(mutex_);
  if (const auto old = redirects_.find(path); trail.url.empty() && old != redirects_.end())
    trail.url = old->second, trail.follows_old_redirect = true;
  http::Request request{trail.url.empty() ? url_of(path) : trail.url};
  if (!range.empty()) request.headers.push_back("Range: " + range);
  return request;
}

http::Outcome WebOrigin::judge(const std::string& path, const http::Reply& reply, Trail& trail) {
  const http::Outcome again{http::Outcome::Kind::repeat,
                            error_code_of(Fault::file, "its redirects never end")};
  const MutexLock lock(mutex_);
  if (!reply.location.empty()) {
    const std::string_view scheme = scheme_of(reply.location);
    if (scheme != "https" && (scheme != "http" || scheme_of(path) != "http"))
      return http::Outcome::failure(Fault::file, "it redirects to an address without TLS");
    if (redirects_.size() >= kMostRedirectsKept) redirects_.clear();
    redirects_[path] = trail.url = reply.location;
    return again;
  }
  // Where a redirect leads is often signed, and good only for a while.
  if (!trail.url.empty()) redirects_.erase(path);
  if (trail.follows_old_redirect) return trail = {}, again;
  if (reply.status == 404) return {http::Outcome::Kind::done, ENOENT};
  const s3::ErrorReply error(reply);
  if (error.has_expired())
    return http::Outcome::failure(Fault::settings, "the signed address has expired: sign it again");
  return error.outcome("the address may need a signature, or a new one");
}

// In a list of addresses from all over the web, a server that is gone is one bad sample.
int WebOrigin::reported(int error) const {
  return has_several_origins_ && fault_of(error) != Fault::file
             ? error_code_of(Fault::file, errno_text(error))
             : error;
}

}  // namespace feedbench::objects
