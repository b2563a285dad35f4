#include "store/http/curl.h"

#include <dlfcn.h>
#ifdef FEEDBENCH_STATIC
#include <nss.h>
#endif

#include "feedbench/core/error.h"

namespace feedbench::http {
namespace {

#ifdef FEEDBENCH_STATIC
Curl find_functions() {
  // Any other service would be loaded from the host, whose C library is not ours.
  __nss_configure_lookup("hosts", "files dns");
#define FEEDBENCH_LINK(name) &::name,
  return {FEEDBENCH_CURL_FUNCTIONS(FEEDBENCH_LINK)};
}
#else
Curl find_functions() {
  void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  const auto find = [library](const char* name) {
    void* const function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) {
      throw UsageError(
          "addresses need libcurl, built with OpenSSL: install Debian's libcurl4, or "
          "conda-forge's libcurl");
    }
    return function;
  };
#define FEEDBENCH_FIND(name) reinterpret_cast<decltype(&::name)>(find(#name)),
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
