#pragma once

#include <string>

#include "feedbench/core/error.h"

namespace feedbench {

/// Ends the message about what a wheel or the static binary leaves out.
inline constexpr const char* kHowToGetFullBuild =
    "get the .deb, or build from source ('./dev build', or 'pip install' of the checkout)";

/// A library that only some users need, loaded when it is called for. It is never unloaded, since
/// it may leave threads behind. A static program can load none.
class SharedLibrary {
 public:
  /// With `is_global`, libraries that it loads itself see its symbols.
  explicit SharedLibrary(const std::string& name, bool is_global = false);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Why it was not loaded.
  const std::string& failure() const { return failure_; }

  /// The address of a function or a variable in it, or in what it needs. Null if there is none.
  template <class Pointer>
  Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(address_of(symbol));
  }

  /// The same, but throws a UsageError with `advice` if there is none.
  template <class Pointer>
  Pointer require(const char* symbol, const std::string& advice) const {
    if (address_of(symbol) == nullptr) throw UsageError(advice);
    return find<Pointer>(symbol);
  }

  /// Calls a function that returns a status. -1 if there is none.
  template <class... Arguments>
  int call(const char* function, Arguments... arguments) const {
    const auto found = find<int (*)(Arguments...)>(function);
    return found != nullptr ? found(arguments...) : -1;
  }

 private:
  void* address_of(const char* symbol) const;

  void* handle_ = nullptr;
  std::string failure_;
};

}  // namespace feedbench
