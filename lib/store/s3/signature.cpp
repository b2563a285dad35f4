#include "store/s3/signature.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "feedbench/core/buffer.h"
#include "feedbench/core/error.h"
#include "store/http/curl.h"
#include "store/http/message.h"

namespace feedbench::s3 {
namespace {

using Digest = std::array<std::uint8_t, 32>;

std::string hex_of(const Digest& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

std::string sha256_hex(std::string_view text) {
  Digest digest{};
  const http::Curl& library = http::curl();
  if (library.EVP_Digest(text.data(), text.size(), digest.data(), nullptr, library.EVP_sha256(),
                         nullptr) != 1)
    throw Error("OpenSSL cannot compute SHA-256");
  return hex_of(digest);
}

Digest hmac_of(Bytes key, std::string_view text) {
  Digest digest{};
  const http::Curl& library = http::curl();
  if (library.HMAC(library.EVP_sha256(), key.data(), static_cast<int>(key.size()),
                   as_bytes(text).data(), text.size(), digest.data(), nullptr) == nullptr)
    throw Error("OpenSSL cannot compute an HMAC");
  return digest;
}

}  // namespace

std::string query_text(const std::map<std::string, std::string>& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters)
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, http::percent_encoded(value));
  return text;
}

void sign(Signable& request, const Keys& keys, const std::string& region, std::time_t now) {
  static const std::string no_body = sha256_hex("");
  const std::string time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  const std::string day = time.substr(0, time.find('T'));
  request.headers["x-amz-content-sha256"] = no_body;
  request.headers["x-amz-date"] = time;
  if (!keys.token.empty()) request.headers["x-amz-security-token"] = keys.token;

  std::string lines;
  std::string names;
  for (const auto& [name, value] : request.headers) {
    lines += fmt::format("{}:{}\n", name, value);
    names.append(names.empty() ? "" : ";").append(name);
  }
  const std::string canonical =
      fmt::format("GET\n{}\n{}\n{}\n{}\n{}", request.path, request.query, lines, names, no_body);
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  Digest digest = hmac_of(as_bytes("AWS4" + keys.secret), day);
  for (const std::string& part :
       {region, std::string("s3"), std::string("aws4_request"),
        fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_hex(canonical))})
    digest = hmac_of(digest, part);
  request.headers["authorization"] =
      fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}", keys.id,
                  scope, names, hex_of(digest));
}

}  // namespace feedbench::s3
