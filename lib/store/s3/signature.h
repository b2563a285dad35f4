#pragma once

#include <ctime>
#include <map>
#include <string>
#include <vector>

namespace feedbench::s3 {

struct Keys {
  std::string id;
  std::string secret;
  std::string token;  ///< Of a session; else empty.

  bool operator==(const Keys&) const = default;
};

/// A GET, as it goes out.
struct Signable {
  std::string path;                            ///< With %XX.
  std::string query;                           ///< From `query_text`.
  std::map<std::string, std::string> headers;  ///< Names in lower case. "host" is one.
};

/// Sorted and with %XX, as the signature needs it.
std::string query_text(const std::map<std::string, std::string>& parameters);

/// Adds the headers of AWS's Signature Version 4. libcurl's own differs between its versions.
void sign(Signable& request, const Keys& keys, const std::string& region, std::time_t now);

}  // namespace feedbench::s3
