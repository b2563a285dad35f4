#pragma once

#include <string>
#include <string_view>

/// Where a bucket is asked for. Pure functions.
namespace feedbench::s3 {

struct Endpoint {
  std::string scheme;
  std::string host;  ///< With its port, if it has one.
  std::string path;  ///< What comes before "/key": empty, or starting with a slash.

  bool operator==(const Endpoint&) const = default;
};

/// `url` is the user's endpoint, or empty for AWS. `style` is a profile's addressing_style. Throws
/// UsageError.
Endpoint endpoint_of(const std::string& bucket, const std::string& region, const std::string& url,
                     std::string_view style = "");

/// Such as "sts.eu-west-1.amazonaws.com".
std::string aws_host(std::string_view service, const std::string& region);

/// Whether `host`, which may have a port, is one of Amazon S3's.
bool is_amazon_s3(std::string_view host);

/// Whether it is safe as a part of a host's name.
bool is_region(std::string_view name);

}  // namespace feedbench::s3
