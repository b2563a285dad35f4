#include "store/http/call.h"

#include <unistd.h>

#include <utility>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench::http {
namespace {

constexpr std::size_t kLongestErrorBytes = 64 << 10;
constexpr std::size_t kMostHeaders = 256;
constexpr long kReceiveBufferBytes = 128 << 10;
// S3 answers each look-up with other servers, and one of them is a limit of its own.
constexpr long kAddressLifeSeconds = 5;

// The static binary's libcurl knows only where Debian keeps it. Empty if none is found.
std::string system_ca_file() {
  for (const char* name : {"CURL_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (std::string path = variable(name); !path.empty()) return path;
  }
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

}  // namespace

Call::Call() : handle_(curl().curl_easy_init()), system_ca_file_(system_ca_file()) {
  if (handle_ == nullptr) throw Error("libcurl cannot start a request");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_USERAGENT, "feedbench");
  // HTTP/2 would put all requests on one connection, and under that connection's limit.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_BUFFERSIZE, kReceiveBufferBytes);
  set(CURLOPT_DNS_CACHE_TIMEOUT, kAddressLifeSeconds);
  set(CURLOPT_DNS_SHUFFLE_ADDRESSES, 1L);
  set(CURLOPT_HEADERFUNCTION, on_header), set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, on_body), set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_PREREQFUNCTION, on_connected), set(CURLOPT_PREREQDATA, this);
}

Call::~Call() {
  curl().curl_easy_cleanup(handle_);
  curl().curl_slist_free_all(headers_);
}

void Call::prepare(const Request& request, Sink sink) {
  curl().curl_slist_free_all(std::exchange(headers_, nullptr));
  for (const std::string& header : request.headers)
    headers_ = curl().curl_slist_append(headers_, header.c_str());
  set(CURLOPT_HTTPHEADER, headers_);
  set(CURLOPT_URL, request.url.c_str());
  if (const std::string& file = request.ca_file.empty() ? system_ca_file_ : request.ca_file;
      !file.empty()) {
    set(CURLOPT_CAINFO, file.c_str());
    // With a folder too, libcurl parses the whole file again for each connection.
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  sink_ = std::move(sink);
  reply = {};
  was_sent_ = is_satisfied_ = false;
  last_progress = Clock::now();
}

CURLcode Call::conclude(CURLcode result) {
  const char* location = nullptr;
  if (reply.status / 100 == 3)
    (curl().curl_easy_getinfo)(handle_, CURLINFO_REDIRECT_URL, &location);
  if (location != nullptr) reply.location = location;
  if (result == CURLE_ABORTED_BY_CALLBACK) return CURLE_RECV_ERROR;
  return is_satisfied_ ? CURLE_OK : result;
}

// When a connection dies before its reply, libcurl would send the request again, uncounted.
int Call::on_connected(void* self, char* /*server*/, char* /*local*/, int /*server_port*/,
                       int /*local_port*/) {
  Call& call = *static_cast<Call*>(self);
  call.last_progress = Clock::now();
  return std::exchange(call.was_sent_, true) ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

std::size_t Call::on_header(char* data, std::size_t /*one*/, std::size_t size, void* self) {
  Call& call = *static_cast<Call*>(self);
  Reply& reply = call.reply;
  const std::string_view line(data, size);
  if (line.starts_with("HTTP/")) {
    const auto words = split(line, " \r\n");
    reply = {.status = words.size() > 1 ? parse_number<int>(words[1]).value_or(0) : 0};
    call.last_progress = reply.first_byte = Clock::now();
  } else if (const std::size_t colon = line.find(':');
             colon != std::string_view::npos && reply.headers.size() < kMostHeaders) {
    reply.headers.emplace(lower_case(line.substr(0, colon)), trim(line.substr(colon + 1)));
  }
  return size;
}

std::size_t Call::on_body(char* data, std::size_t /*one*/, std::size_t size, void* self) {
  Call& call = *static_cast<Call*>(self);
  call.last_progress = Clock::now();
  call.is_satisfied_ = call.reply.is_success()
                           ? !call.sink_(call.reply, as_bytes({data, size}))
                           : call.reply.text.append(data, size).size() > kLongestErrorBytes;
  return call.is_satisfied_ ? 0 : size;
}

}  // namespace feedbench::http
