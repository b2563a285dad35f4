#include "store/http/retries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "feedbench/core/text.h"

namespace feedbench::http {
namespace {

// Together they bridge an outage of about 25 s.
constexpr int kAttempts = 10;
constexpr double kFirstPauseSeconds = 0.1;
constexpr double kLongestPauseSeconds = 10;
constexpr double kLongestFailingSeconds = 60;
// A server that has never been reached is more likely a wrong address than an outage.
constexpr int kAttemptsToReach = 3;

// AWS advises a new request after 2 s, and after twice as long the next time.
constexpr double kLeastPatienceSeconds = 2;
constexpr double kFirstPatienceSeconds = 5;
constexpr double kMostPatienceSeconds = 30;
constexpr double kPatienceInFirstBytes = 4;

bool is_unreached(CURLcode result) {
  return result == CURLE_COULDNT_CONNECT || result == CURLE_COULDNT_RESOLVE_HOST ||
         result == CURLE_COULDNT_RESOLVE_PROXY || result == CURLE_SSL_CONNECT_ERROR;
}

Outcome passing(const std::string& cause) {
  return {Outcome::Kind::retry, error_code_of(Fault::store, cause + ", at every attempt")};
}

}  // namespace

std::optional<Outcome> judge_attempt(CURLcode result, const Reply& reply) {
  switch (result) {
    case CURLE_OK:
      break;
    case CURLE_PEER_FAILED_VERIFICATION:
      return Outcome::failure(
          Fault::settings,
          "the server's TLS certificate is not trusted, or is for another "
          "name; AWS_CA_BUNDLE or CURL_CA_BUNDLE names the certificates to trust");
    case CURLE_SSL_CACERT_BADFILE:
      return Outcome::failure(Fault::settings,
                              "the trusted TLS certificates cannot be read: install "
                              "ca-certificates, or correct AWS_CA_BUNDLE or CURL_CA_BUNDLE");
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
      return Outcome::failure(Fault::settings, "it is not the address of an HTTP server");
    case CURLE_COULDNT_RESOLVE_HOST:
      return passing("the name of the server was not found");
    case CURLE_COULDNT_CONNECT:
      return passing("the server cannot be reached");
    case CURLE_SSL_CONNECT_ERROR:
      return passing("the TLS handshake failed");
    case CURLE_OPERATION_TIMEDOUT:
      return passing("the connection stalled");
    case CURLE_PARTIAL_FILE:
      return passing("the reply was cut short");
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
      return passing("the connection was reset");
    default:
      return passing(fmt::format("the request failed ({})", curl().curl_easy_strerror(result)));
  }
  if (is_refusal(reply.status))
    return passing(fmt::format("the server asked for fewer requests ({})", reply.status));
  if (reply.status == 408 || (reply.status / 100 == 5 && reply.status != 501))
    return passing(fmt::format("the server answered with the error {}", reply.status));
  return std::nullopt;
}

std::optional<Duration> time_to_new_quota(const Reply& reply) {
  constexpr unsigned kLongestWindowSeconds = 600;
  const std::vector<std::string_view> words = split(reply.header("ratelimit"), ";=, ");
  const auto name = std::ranges::find(words, "t");
  if (reply.status != 429 || words.end() - name < 2) return std::nullopt;
  const auto seconds = parse_number<unsigned>(name[1]);
  return seconds ? std::optional(from_seconds(std::min(*seconds, kLongestWindowSeconds) + 1.0))
                 : std::nullopt;
}

RetryPolicy::RetryPolicy()
    : asked_attempts_(parse_number<int>(variable("AWS_MAX_ATTEMPTS"))),
      jitter_(std::random_device()()) {}

void RetryPolicy::on_first_byte(Duration wait) {
  const double mean = first_byte_seconds_.value_or(to_seconds(wait));
  first_byte_seconds_ = mean + (to_seconds(wait) - mean) / 16;
}

Duration RetryPolicy::patience(const Failures& failures) const {
  const double first = first_byte_seconds_ ? std::max(kLeastPatienceSeconds,
                                                      kPatienceInFirstBytes * *first_byte_seconds_)
                                           : kFirstPatienceSeconds;
  return from_seconds(std::min(std::ldexp(first, failures.stalls), kMostPatienceSeconds));
}

std::optional<Duration> RetryPolicy::pause_after(CURLcode result, const Reply& reply,
                                                 Failures& failures, Instant now) {
  // While the store serves others, being refused is only waiting one's turn.
  if (is_refusal(reply.status) && last_success_ > failures.latest) failures.count = 0;
  if (failures.count++ == 0) failures.first = now;
  failures.latest = now;
  failures.stalls += result == CURLE_OPERATION_TIMEDOUT ? 1 : 0;
  const int attempts = !first_byte_seconds_ && is_unreached(result) ? kAttemptsToReach : kAttempts;
  if (const auto pause = time_to_new_quota(reply);
      pause && failures.count < asked_attempts_.value_or(attempts)) {
    failures.first = now + *pause;  // The wait is no outage.
    return pause;
  }
  if (failures.count >= asked_attempts_.value_or(attempts) ||
      (!asked_attempts_ && to_seconds(now - failures.first) > kLongestFailingSeconds))
    return std::nullopt;
  const double longest =
      std::min(std::ldexp(kFirstPauseSeconds, failures.count - 1), kLongestPauseSeconds);
  const double asked = parse_number<unsigned>(reply.header("retry-after")).value_or(0);
  return from_seconds(
      std::max(jitter_.between(longest / 2, longest), std::min(asked, kMostPatienceSeconds)));
}

}  // namespace feedbench::http
