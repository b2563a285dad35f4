#include "store/s3/errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <pugixml.hpp>

#include "feedbench/core/text.h"
#include "store/http/curl.h"
#include "store/s3/endpoint.h"

namespace feedbench::s3 {
namespace {

constexpr std::size_t kLongestCode = 48;

}  // namespace

ErrorReply::ErrorReply(const http::Reply& reply) : reply_(reply) {
  pugi::xml_document document;
  document.load_buffer(reply.text.data(), reply.text.size());
  const pugi::xml_node error = document.select_node("//Error").node();
  code_ = error.child_value("Code");
  const auto is_letter = [](char c) { return std::isalpha(static_cast<std::uint8_t>(c)) != 0; };
  if (code_.size() > kLongestCode || !std::all_of(code_.begin(), code_.end(), is_letter))
    code_.clear();
  message_ = lower_case(error.child_value("Message"));
  region_ = reply.header("x-amz-bucket-region");
  if (region_.empty()) region_ = error.child_value("Region");
  if (!is_region(region_)) region_.clear();
}

bool ErrorReply::has_expired() const {
  return code_ == "ExpiredToken" || code_ == "TokenRefreshRequired" ||
         (reply_.status == 403 && message_.find("expired") != std::string::npos);
}

bool ErrorReply::names_wrong_region() const {
  return reply_.status / 100 == 3 || code_ == "InvalidRegion" ||
         code_ == "IllegalLocationConstraintException" ||
         (code_ == "AuthorizationHeaderMalformed" &&
          (!region_.empty() || message_.find("region") != std::string::npos));
}

std::string ErrorReply::clock_problem() const {
  const std::time_t theirs =
      http::curl().curl_getdate(std::string(reply_.header("date")).c_str(), nullptr);
  const double minutes = std::round(std::difftime(std::time(nullptr), theirs) / 60);
  if (theirs < 0 || minutes == 0) return "this machine's clock is too far from the store's: set it";
  return fmt::format("this machine's clock is {:.0f} minutes {} the store's: set it",
                     std::abs(minutes), minutes > 0 ? "ahead of" : "behind");
}

http::Outcome ErrorReply::outcome(const std::string& if_denied) const {
  using http::Outcome;
  const auto wrong = [](const std::string& cause) {
    return Outcome::failure(Fault::settings, cause);
  };
  if (code_ == "NoSuchBucket") return wrong("there is no such bucket at this endpoint");
  if (code_ == "InvalidBucketName") return wrong("the store takes no such name for a bucket");
  if (code_ == "InvalidAccessKeyId")
    return wrong("the store does not know the access key: is it one for this endpoint?");
  if (code_ == "SignatureDoesNotMatch")
    return wrong("the store refuses the signature: the secret key, or a signed address, is wrong");
  if (code_ == "InvalidToken" || code_ == "InvalidTokenId")
    return wrong("the store refuses the session token of the credentials");
  if (code_ == "RequestTimeTooSkewed") return wrong(clock_problem());
  if (code_ == "RequestTimeout")
    return {Outcome::Kind::retry, error_code_of(Fault::store, "the store timed the request out")};
  if (code_ == "InvalidObjectState")
    return Outcome::failure(Fault::file, "it is archived, and must be restored first");
  if (reply_.status == 404 || reply_.status == 410) return {Outcome::Kind::done, ENOENT};
  if (reply_.status == 401 || reply_.status == 403)
    return Outcome::failure(Fault::file, "access is denied: " + if_denied);
  return Outcome::failure(Fault::file,
                          fmt::format("the server answers with the status {}{}", reply_.status,
                                      code_.empty() ? "" : " (" + code_ + ")"));
}

}  // namespace feedbench::s3
