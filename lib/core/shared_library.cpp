#include "feedbench/core/shared_library.h"

#include <dlfcn.h>

namespace feedbench {

#if FEEDBENCH_STATIC
// Any library would be built for the system's own C library, and not for the one that we carry.
SharedLibrary::SharedLibrary(const std::string& name, bool /*is_global*/)
    : failure_("the static binary cannot load " + name) {}
#else
SharedLibrary::SharedLibrary(const std::string& name, bool is_global)
    : handle_(dlopen(name.c_str(), RTLD_LAZY | (is_global ? RTLD_GLOBAL : RTLD_LOCAL))) {
  if (handle_ == nullptr) failure_ = dlerror();
}
#endif

void* SharedLibrary::address_of(const char* symbol) const {
  return handle_ != nullptr ? dlsym(handle_, symbol) : nullptr;
}

}  // namespace feedbench
