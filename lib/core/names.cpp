#include "feedbench/core/names.h"

#include <fmt/format.h>

#include <atomic>

#include "feedbench/core/text.h"

namespace feedbench {
namespace {

std::atomic<bool> options_are_flags = false;

}  // namespace

void throw_unknown_name(std::string_view what, std::string_view name,
                        std::span<const std::string> known) {
  throw UsageError(fmt::format("unknown {} '{}': use {}", what, name, join_words(known, "or")));
}

std::string option_name(std::string_view in_code, std::string_view flag) {
  return std::string(options_are_flags ? flag : in_code);
}

void name_options_as_flags() { options_are_flags = true; }

}  // namespace feedbench
