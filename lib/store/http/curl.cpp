#include "store/http/curl.h"

#include <nss.h>

#include "feedbench/core/error.h"
#include "feedbench/core/shared_library.h"

namespace feedbench::http {
namespace {

#if FEEDBENCH_LINKS_CURL
Curl find_functions() {
#if FEEDBENCH_STATIC
  // Any other service would be loaded from the host, whose C library is not ours.
  __nss_configure_lookup("hosts", "files dns");
#endif
#define FEEDBENCH_LINK(name) &::name,
  return {FEEDBENCH_CURL_FUNCTIONS(FEEDBENCH_LINK)};
}
#else
Curl find_functions() {
  const SharedLibrary library("libcurl.so.4");
  const std::string advice =
      "addresses need libcurl, built with OpenSSL: install Debian's libcurl4, or "
      "conda-forge's libcurl";
#define FEEDBENCH_FIND(name) library.require<decltype(&::name)>(#name, advice),
  return {FEEDBENCH_CURL_FUNCTIONS(FEEDBENCH_FIND)};
}
#endif

}  // namespace

const Curl& curl() {
  static const Curl functions = [] {
    const Curl found = find_functions();
    if (found.curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
      throw Error("libcurl cannot start");
    return found;
  }();
  return functions;
}

}  // namespace feedbench::http
