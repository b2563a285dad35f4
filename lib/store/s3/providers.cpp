#include "store/s3/providers.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <simdjson.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <pugixml.hpp>

#include <thread>
#include "feedbench/core/address.h"
#include "feedbench/core/error.h"
#include "feedbench/core/file.h"
#include "feedbench/core/text.h"
#include "store/http/call.h"
#include "store/s3/endpoint.h"

namespace feedbench::s3 {
namespace {

constexpr std::size_t kLongestAnswerBytes = 64 << 10;
// The services on this machine's own link answer at once, or never.
constexpr long kLinkTimeoutMs = 2000;
constexpr long kStsTimeoutMs = 15000;
// A second apart, as in AWS's own SDKs.
constexpr int kContainerAttempts = 3;

// ISO 8601, with Z or an offset.
std::optional<std::time_t> parse_time(const std::string& text) {
  std::tm time{};
  std::tm zone{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest == nullptr) return std::nullopt;
  strptime(rest + std::strspn(rest, ".0123456789"), "%z", &zone);
  return timegm(&time) - zone.tm_gmtoff;
}

// Its body is in `text`. The status is 0 if there was no reply.
http::Reply ask_service(const http::Request& request, bool is_on_link, const char* method = "GET") {
  http::Call call;
  std::string body;
  call.prepare(request, [&](const http::Reply& /*reply*/, Bytes bytes) {
    return body.append(as_text(bytes)).size() < kLongestAnswerBytes;
  });
  call.set(CURLOPT_CUSTOMREQUEST, method);
  call.set(CURLOPT_TIMEOUT_MS, is_on_link ? kLinkTimeoutMs : kStsTimeoutMs);
  if (is_on_link) call.set(CURLOPT_PROXY, "");
  if (call.conclude(http::curl().curl_easy_perform(call.handle())) != CURLE_OK) return {};
  call.reply.text = std::move(body);
  return std::move(call.reply);
}

Grant require_grant(std::optional<Grant> grant, const std::string& source, int status) {
  if (!grant) {
    throw UsageError(fmt::format(
        "{} gives no credentials: {}", source,
        status == 0 ? "its service does not answer" : fmt::format("the status is {}", status)));
  }
  grant->source = source;
  return std::move(*grant);
}

std::string read_token(const std::string& path) {
  const auto text = read_text(path);
  if (!text)
    throw UsageError("the file with the token for AWS cannot be read: " + errno_text(errno));
  return std::string(trim(*text));
}

std::optional<Grant> from_keys(const Keys& keys, const std::string& source) {
  if (keys.id.empty() && keys.secret.empty()) return std::nullopt;
  if (keys.id.empty() || keys.secret.empty())
    throw UsageError(source + " has only one of the access key's id and its secret");
  return Grant{keys, std::nullopt, source};
}

std::optional<Grant> from_environment(const Settings& /*settings*/) {
  return from_keys({variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                    variable(variable("AWS_SECURITY_TOKEN").empty() ? "AWS_SESSION_TOKEN"
                                                                    : "AWS_SECURITY_TOKEN")},
                   "the environment");
}

// As a Kubernetes service account gets them.
std::optional<Grant> from_web_identity(const Settings& settings) {
  const bool is_variable = !variable("AWS_WEB_IDENTITY_TOKEN_FILE").empty();
  const std::string file = is_variable ? variable("AWS_WEB_IDENTITY_TOKEN_FILE")
                                       : settings.profile("web_identity_token_file");
  if (file.empty()) return std::nullopt;
  std::string session = is_variable ? variable("AWS_ROLE_SESSION_NAME") : "";
  if (session.empty()) session = settings.profile("role_session_name");
  const std::string query = query_text(
      {{"Action", "AssumeRoleWithWebIdentity"},
       {"Version", "2011-06-15"},
       {"RoleArn", is_variable ? variable("AWS_ROLE_ARN") : settings.profile("role_arn")},
       {"RoleSessionName", session.empty() ? "feedbench" : session},
       {"WebIdentityToken", read_token(file)}});
  const std::string endpoint = settings.sts_endpoint.empty()
                                   ? "https://" + aws_host("sts", settings.region)
                                   : settings.sts_endpoint;
  const http::Reply reply = ask_service({endpoint + "?" + query, {}, settings.ca_file}, false);
  pugi::xml_document document;
  document.load_buffer(reply.text.data(), reply.text.size());
  const pugi::xml_node found = document.select_node("//Credentials").node();
  auto grant = from_keys({found.child_value("AccessKeyId"), found.child_value("SecretAccessKey"),
                          found.child_value("SessionToken")},
                         "the web identity");
  if (grant) grant->expires = parse_time(found.child_value("Expiration"));
  return require_grant(grant, "the web identity", reply.status);
}

Grant run_credential_process(const std::string& command) {
  std::FILE* const pipe = popen(command.c_str(), "re");  // NOLINT(bugprone-command-processor)
  if (pipe == nullptr) throw_errno("credential_process", "start");
  std::string output(kLongestAnswerBytes, '\0');
  output.resize(std::fread(output.data(), 1, output.size(), pipe));
  if (const int status = pclose(pipe); status > 0)
    throw UsageError(fmt::format("the profile's credential_process failed with the status {}",
                                 WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)));
  auto grant = parse_grant(output);
  if (!grant) throw UsageError("the profile's credential_process prints no credentials as JSON");
  grant->source = "the profile's credential_process";
  return std::move(*grant);
}

std::optional<Grant> from_profile(const Settings& settings) {
  const Section& profile = settings.profile;
  if (profile.contains("role_arn") || profile.contains("sso_role_name") ||
      (profile.contains("login_session") && !profile.contains("aws_access_key_id"))) {
    throw UsageError(
        "the profile takes a role, or signs in with SSO or 'aws login': use another, which has "
        "'credential_process = aws configure export-credentials --profile THAT_ONE'");
  }
  auto grant = from_keys(
      {profile("aws_access_key_id"), profile("aws_secret_access_key"),
       profile(profile("aws_security_token").empty() ? "aws_session_token" : "aws_security_token")},
      "the profile");
  if (grant || profile("credential_process").empty()) return grant;
  return run_credential_process(profile("credential_process"));
}

// Without TLS, the token may go only to this machine, or to the addresses of ECS and EKS.
bool may_get_container_token(const std::string& url) {
  if (scheme_of(url) != "http") return scheme_of(url) == "https";
  std::string host(origin_of(url).substr(std::strlen("http://")));
  if (host.find('@') != std::string::npos) return false;
  host.resize(std::min(host.size(), host.starts_with('[') ? host.find(']') + 1 : host.find(':')));
  in_addr address{};
  return (host.starts_with("127.") && inet_pton(AF_INET, host.c_str(), &address) == 1) ||
         host == "localhost" || host == "[::1]" || host == "169.254.170.2" ||
         host == "169.254.170.23" || host == "[fd00:ec2::23]";
}

std::optional<Grant> from_container(const Settings& settings) {
  const std::string relative = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  const std::string url = relative.empty() ? variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")
                                           : "http://169.254.170.2" + relative;
  if (url.empty()) return std::nullopt;
  if (!may_get_container_token(url))
    throw UsageError("the container's credentials must come over https, or from this machine");
  const std::string file = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
  const std::string token =
      file.empty() ? variable("AWS_CONTAINER_AUTHORIZATION_TOKEN") : read_token(file);
  http::Request request{url, {}, settings.ca_file};
  if (!token.empty()) request.headers.push_back("Authorization: " + token);
  http::Reply reply = ask_service(request, true);
  for (int attempt = 1; attempt < kContainerAttempts && !parse_grant(reply.text); ++attempt) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    reply = ask_service(request, true);
  }
  return require_grant(parse_grant(reply.text), "the container's role", reply.status);
}

// An instance without a role, or whose service is closed to a container, has no credentials.
std::optional<Grant> from_instance(const Settings& settings) {
  std::string base = instance_role_endpoint(settings);
  if (base.empty()) return std::nullopt;
  base.erase(base.find_last_not_of('/') + 1);
  const http::Reply token =
      ask_service({base + "/latest/api/token",
                   {"X-aws-ec2-metadata-token-ttl-seconds: 60", "Content-Length: 0"}},
                  true, "PUT");
  http::Request request{base + "/latest/meta-data/iam/security-credentials/"};
  if (token.is_success())
    request.headers.push_back(fmt::format("X-aws-ec2-metadata-token: {}", trim(token.text)));
  const http::Reply role = ask_service(request, true);
  if (trim(role.text).empty()) return std::nullopt;
  request.url += http::percent_encoded(trim(role.text), "+=,@");
  const http::Reply reply = ask_service(request, true);
  return require_grant(parse_grant(reply.text), "the instance's role", reply.status);
}

}  // namespace

std::optional<Grant> parse_grant(const std::string& json) {
  simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.parse(json).get(object) != simdjson::SUCCESS) return std::nullopt;
  const auto text = [&](const char* name) {
    std::string_view value;
    return std::string(object[name].get(value) == simdjson::SUCCESS ? value : "");
  };
  const Keys keys{text("AccessKeyId"), text("SecretAccessKey"),
                  text(text("SessionToken").empty() ? "Token" : "SessionToken")};
  if (keys.id.empty() || keys.secret.empty()) return std::nullopt;
  return Grant{keys, parse_time(text("Expiration"))};
}

std::string instance_role_endpoint(const Settings& settings, const std::string& root) {
  if (is_switched_on("AWS_EC2_METADATA_DISABLED")) return "";
  for (std::string named : {variable("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
                            settings.profile("ec2_metadata_service_endpoint")}) {
    if (!named.empty()) return named;
  }
  const auto says = [&](const char* path, std::string_view start) {
    return read_text(root + path).value_or("").starts_with(start);
  };
  // Older instances run on Xen.
  const bool is_ec2 =
      says("/sys/class/dmi/id/sys_vendor", "Amazon EC2") || says("/sys/hypervisor/uuid", "ec2");
  return is_ec2 ? "http://169.254.169.254" : "";
}

std::optional<Grant> find_credentials(const Settings& settings) {
  for (const auto provider :
       {from_environment, from_web_identity, from_profile, from_container, from_instance}) {
    std::optional<Grant> grant = provider(settings);
    if (!grant) continue;
    if (const std::string sent = grant->keys.id + grant->keys.token; printable(sent) != sent)
      throw UsageError("the access key or the token from " + grant->source + " is not one line");
    return grant;
  }
  return std::nullopt;
}

}  // namespace feedbench::s3
