#include "readers/patterns.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cerrno>

#include "feedbench/core/address.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

constexpr std::size_t kMostExpansions = std::size_t{1} << 22;

// What stands between braces. Empty if it is neither a range nor a list.
std::vector<std::string> alternatives_of(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) {
    const auto parts = split(text, ",");
    return parts.size() > 1 ? std::vector<std::string>(parts.begin(), parts.end())
                            : std::vector<std::string>();
  }
  const auto first = parse_number<std::uint32_t>(text.substr(0, dots));
  const auto last = parse_number<std::uint32_t>(text.substr(dots + 2));
  if (!first || !last || *last < *first || *last - *first >= kMostExpansions) return {};
  std::vector<std::string> numbers(*last - *first + 1);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = fmt::format("{:0{}}", *first + i, dots);
  return numbers;
}

void expand_braces(const std::string& path, std::size_t from, std::vector<std::string>& paths) {
  const std::size_t open = path.find('{', from);
  const std::size_t close = path.find('}', open);
  if (paths.size() > kMostExpansions)
    throw UsageError(without_secrets(path) + ": the pattern names too many files");
  if (close == std::string::npos) return paths.push_back(path);
  const auto alternatives =
      alternatives_of(std::string_view(path).substr(open + 1, close - open - 1));
  if (alternatives.empty()) expand_braces(path, close, paths);
  for (const std::string& one : alternatives)
    expand_braces(std::string(path).replace(open, close - open + 1, one), open + one.size(), paths);
}

// What comes before `from` is no pattern.
void expand_wildcards(const Store& store, const std::string& path, std::size_t from,
                      std::vector<std::string>& paths) {
  const std::size_t wildcard = path.find_first_of("*?[", from);
  if (wildcard == std::string::npos) {
    if (store.status(path).error == 0) paths.push_back(path);
    return;
  }
  const std::size_t begin = path.rfind('/', wildcard) + 1;
  const std::string folder = begin == 0 ? "./" : path.substr(0, begin);
  const std::string part = path.substr(begin, path.find('/', wildcard) - begin);
  const EntryStatus status = store.status(folder);
  if (is_address(folder) && status.error != 0 && status.error != ENOENT && status.error != ENOTDIR)
    throw UsageError(folder + ": " + errno_text(status.error));
  if (status.kind != EntryKind::folder) return;
  std::vector<std::string> names;
  store.list(folder, [&](std::string_view name, EntryKind /*kind*/) {
    if (name == part || fnmatch(part.c_str(), std::string(name).c_str(), FNM_PERIOD) == 0)
      names.emplace_back(name);
  });
  std::sort(names.begin(), names.end());
  for (const std::string& name : names)
    expand_wildcards(store, std::string(path).replace(begin, part.size(), name),
                     begin + name.size(), paths);
}

}  // namespace

std::vector<std::string> expand_pattern(const Store& store, const std::string& given) {
  const std::string literal = store.path_for(given);
  const std::size_t from = is_address(literal) ? origin_of(literal).size() : 0;
  if (literal.find_first_of("{*?[", from) == std::string::npos || store.status(literal).error == 0)
    return {literal};
  std::vector<std::string> patterns;
  expand_braces(given, 0, patterns);
  std::vector<std::string> paths;
  for (const std::string& one : patterns) {
    const std::string pattern = store.path_for(one);
    const std::size_t before = paths.size();
    if (pattern.find_first_of("*?[", from) != std::string::npos)
      expand_wildcards(store, pattern, from, paths);
    if (paths.size() == before) paths.push_back(pattern);
  }
  return paths;
}

}  // namespace feedbench
