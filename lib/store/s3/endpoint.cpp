#include "store/s3/endpoint.h"

#include <fmt/format.h>

#include <algorithm>

#include <array>
#include "feedbench/core/address.h"
#include "feedbench/core/error.h"
#include "feedbench/core/text.h"
#include "store/http/message.h"

namespace feedbench::s3 {
namespace {

constexpr std::size_t kLongestLabel = 63;

bool is_host_label(std::string_view name) {
  return !name.empty() && name.size() <= kLongestLabel &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

}  // namespace

bool is_region(std::string_view name) { return is_host_label(lower_case(name)); }

std::string aws_host(std::string_view service, const std::string& region) {
  // By how the names of a partition's regions start.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kDomains = {
      {{"cn-", "amazonaws.com.cn"},
       {"eusc-", "amazonaws.eu"},
       {"us-iso-", "c2s.ic.gov"},
       {"us-isob-", "sc2s.sgov.gov"},
       {"us-isof-", "csp.hci.ic.gov"},
       {"eu-isoe-", "cloud.adc-e.uk"},
       {"", "amazonaws.com"}}};
  const auto* domain = std::ranges::find_if(
      kDomains, [&](const auto& one) { return region.starts_with(one.first); });
  return fmt::format("{}.{}.{}", service, region, domain->second);
}

bool is_amazon_s3(std::string_view host) {
  host = host.substr(0, host.find(':'));
  const auto labels = split(host, ".");
  return host.ends_with(".amazonaws.com") &&
         std::any_of(labels.begin(), labels.end(), [](std::string_view label) {
           return label == "s3" || label.starts_with("s3-");
         });
}

Endpoint endpoint_of(const std::string& bucket, const std::string& region, const std::string& url,
                     std::string_view style) {
  if (bucket.empty() || http::percent_encoded(bucket) != bucket)
    throw UsageError("it names no bucket: give s3://BUCKET/PREFIX, and keys in the environment");
  if (!is_region(region)) throw UsageError("the AWS region is not a name such as us-east-1");
  if (url.empty() && bucket.ends_with("--x-s3"))
    throw UsageError(
        "it is a directory bucket of S3 Express, which is not supported: copy the data to a "
        "general purpose bucket");
  Endpoint endpoint{"https", aws_host("s3", region), ""};
  if (!url.empty()) {
    endpoint.scheme = scheme_of(url);
    if ((endpoint.scheme != "http" && endpoint.scheme != "https") || without_secrets(url) != url)
      throw UsageError(
          "the endpoint (AWS_ENDPOINT_URL) must be as https://HOST or http://HOST:PORT");
    endpoint.host = origin_of(url).substr(endpoint.scheme.size() + 3);
    endpoint.path = url.substr(origin_of(url).size());
    endpoint.path.erase(endpoint.path.find_last_not_of('/') + 1);
  }
  // A certificate for *.host does not cover a name with dots.
  if (is_host_label(bucket) && (url.empty() ? style != "path" : style == "virtual")) {
    endpoint.host.insert(0, bucket + ".");
  } else {
    endpoint.path += "/" + bucket;
  }
  return endpoint;
}

}  // namespace feedbench::s3
