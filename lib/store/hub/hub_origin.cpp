#include "store/hub/hub_origin.h"

#include <fmt/format.h>

#include "feedbench/core/address.h"
#include "feedbench/core/file.h"
#include "feedbench/core/text.h"

namespace feedbench::hub {
namespace {

std::string variable_or(const char* name, const std::string& otherwise) {
  const std::string value = variable(name);
  return value.starts_with("~/") ? variable("HOME") + value.substr(1)
         : value.empty()         ? otherwise
                                 : value;
}

// Where huggingface_hub looks, and `hf auth login` leaves it.
std::string find_token() {
  const std::string off = lower_case(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN"));
  if (off == "1" || off == "on" || off == "yes" || off == "true") return "";
  if (std::string token = variable_or("HF_TOKEN", variable("HUGGING_FACE_HUB_TOKEN"));
      !token.empty())
    return token;
  const std::string home = variable_or(
      "HF_HOME", variable_or("XDG_CACHE_HOME", variable("HOME") + "/.cache") + "/huggingface");
  return std::string(trim(read_text(variable_or("HF_TOKEN_PATH", home + "/token")).value_or("")));
}

}  // namespace

HubOrigin::HubOrigin(objects::WebOrigin& web)
    : web_(web), endpoint_(variable_or("HF_ENDPOINT", "https://huggingface.co")) {
  endpoint_.erase(endpoint_.find_last_not_of('/') + 1);
}

bool HubOrigin::is_at_endpoint(std::string_view url) const {
  return is_address(endpoint_) && is_address(url) && origin_of(url) == origin_of(endpoint_);
}

std::string HubOrigin::commit_of(const HubAddress& address) const {
  const MutexLock lock(mutex_);
  const auto found = commits_.find(address.root());
  return found != commits_.end() ? found->second : "";
}

void HubOrigin::set_commit(const HubAddress& address, const std::string& commit) {
  const MutexLock lock(mutex_);
  commits_.try_emplace(address.root(), commit);
}

const std::string& HubOrigin::token() {
  if (!token_) token_ = find_token();
  return *token_;
}

http::Request HubOrigin::with_token(http::Request request) {
  if ((scheme_of(endpoint_) != "https" && scheme_of(endpoint_) != "http") ||
      without_secrets(endpoint_) != endpoint_)
    throw UsageError("HF_ENDPOINT must be as https://HOST or http://HOST:PORT");
  const MutexLock lock(mutex_);
  if (printable(token()) != token()) throw UsageError("the Hugging Face token is not one line");
  if (!token().empty() && is_at_endpoint(request.url))
    request.headers.push_back("Authorization: Bearer " + token());
  return request;
}

std::string HubOrigin::web_path_of(const std::string& path) const {
  const std::optional<HubAddress> address = HubAddress::parse(path);
  if (!address) return path;
  std::string commit = commit_of(*address);
  if (commit.empty()) commit = address->revision.empty() ? "main" : address->revision;
  return fmt::format("{}/datasets/{}/resolve/{}/{}", endpoint_, address->repository, commit,
                     address->path);
}

http::Request HubOrigin::request(const std::string& path, const std::string& range,
                                 const std::string& tag, objects::Trail& trail) {
  return with_token(web_.request(web_path_of(path), range, tag, trail));
}

std::optional<http::Outcome> HubOrigin::outcome_of(const http::Reply& reply) {
  const auto wrong = [](const std::string& cause) {
    return http::Outcome::failure(Fault::settings, cause);
  };
  const std::string_view code = reply.header("x-error-code");
  const MutexLock lock(mutex_);
  const char* about_token =
      token().empty() ? "set HF_TOKEN" : "the Hugging Face token does not allow it, or is wrong";
  if (code == "EntryNotFound") return http::Outcome{http::Outcome::Kind::done, ENOENT};
  if (code == "RevisionNotFound") return wrong("the data set has no such branch, tag or commit");
  if (code == "GatedRepo")
    return wrong(fmt::format("the data set is gated: accept its terms on the Hub, and {}",
                             token().empty() ? about_token : "use a token of that account"));
  if (reply.header("x-error-message") == "Access to this resource is disabled.")
    return wrong("the Hub has disabled the data set");
  if (code == "RepoNotFound" || reply.status == 401)
    return wrong(fmt::format("the Hub has no such data set, or it is private: {}", about_token));
  return std::nullopt;
}

http::Outcome HubOrigin::judge(const std::string& path, const http::Reply& reply,
                               objects::Trail& trail) {
  const bool is_from_hub =
      reply.location.empty() && (trail.url.empty() || is_at_endpoint(trail.url));
  if (const auto outcome = is_from_hub ? outcome_of(reply) : std::nullopt) return *outcome;
  return web_.judge(web_path_of(path), reply, trail);
}

}  // namespace feedbench::hub
