#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "feedbench/core/error.h"

/// Options and results hold names as text. Code turns a name into an enumerator once, here.
namespace feedbench {

/// Specialise it with `static constexpr std::array kNames`, in the order of the enumerators.
template <class Enum>
struct NamesOf;

template <class Enum>
concept NamedEnum = requires {
  NamesOf<Enum>::kNames;
};

template <NamedEnum Enum>
std::string name_of(Enum value) {
  return std::string(NamesOf<Enum>::kNames.at(static_cast<std::size_t>(value)));
}

/// Unset for any other name.
template <NamedEnum Enum>
std::optional<Enum> find_named(std::string_view name) {
  const auto& names = NamesOf<Enum>::kNames;
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

/// Throws UsageError("unknown WHAT 'name': use a, b or c").
[[noreturn]] void throw_unknown_name(std::string_view what, std::string_view name,
                                     std::span<const std::string> known);

template <NamedEnum Enum>
Enum parse_named(std::string_view what, std::string_view name) {
  if (const auto value = find_named<Enum>(name)) return *value;
  const auto& names = NamesOf<Enum>::kNames;
  throw_unknown_name(what, name, std::vector<std::string>(names.begin(), names.end()));
}

/// How a message names an option to its reader: by its name in C++ and Python, such as
/// "max_pixels", or after `name_options_as_flags` by `flag`.
std::string option_name(std::string_view in_code, std::string_view flag);

/// For a program whose users give feedbench's flags. It holds for the whole process.
void name_options_as_flags();

}  // namespace feedbench
