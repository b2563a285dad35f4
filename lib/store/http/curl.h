#pragma once

#include <curl/curl.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

namespace feedbench::http {

// clang-format off
#define FEEDBENCH_CURL_FUNCTIONS(EACH)                                                            \
  EACH(curl_global_init) EACH(curl_easy_init) EACH(curl_easy_cleanup) EACH(curl_easy_setopt)      \
  EACH(curl_easy_getinfo) EACH(curl_easy_perform) EACH(curl_easy_strerror) EACH(curl_getdate)     \
  EACH(curl_slist_append) EACH(curl_slist_free_all) EACH(curl_multi_init) EACH(curl_multi_cleanup) \
  EACH(curl_multi_setopt) EACH(curl_multi_add_handle) EACH(curl_multi_remove_handle)              \
  EACH(curl_multi_socket_action) EACH(curl_multi_info_read)                                       \
  EACH(EVP_Digest) EACH(EVP_sha256) EACH(HMAC)
// clang-format on

/// What we call of libcurl, and of the OpenSSL that it comes with.
struct Curl {
#define FEEDBENCH_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  FEEDBENCH_CURL_FUNCTIONS(FEEDBENCH_DECLARE)
#undef FEEDBENCH_DECLARE
};

/// Loads the library on first use. Throws UsageError, which names the package, if it is missing.
const Curl& curl();

}  // namespace feedbench::http
