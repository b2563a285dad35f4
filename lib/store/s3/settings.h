#pragma once

#include <map>
#include <string>
#include <string_view>

namespace feedbench::s3 {

/// One section of AWS's config or credentials file. What is indented below "s3 =" is "s3.NAME".
class Section : public std::map<std::string, std::string> {
 public:
  /// Empty if it is not set.
  std::string operator()(const std::string& name) const {
    const auto found = find(name);
    return found != end() ? found->second : "";
  }
};

/// By what stands between the brackets.
std::map<std::string, Section> parse_aws_file(std::string_view text);

/// What the environment and the chosen profile say, in the order in which the AWS tools take them.
struct Settings {
  /// Throws UsageError if a profile is named and missing.
  static Settings read();

  Section profile;  ///< Of both files.
  std::string region;
  std::string endpoint;  ///< Empty for AWS,
  std::string sts_endpoint;
  std::string ca_file;
  bool signs = true;
  bool pays = false;  ///< For the requests to a requester-pays bucket.
};

/// Whether the variable is "true", "yes" or "1".
bool is_switched_on(const char* variable);

}  // namespace feedbench::s3
