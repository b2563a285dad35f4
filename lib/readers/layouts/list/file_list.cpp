#include "readers/layouts/list/file_list.h"

#include <fmt/format.h>

#include "feedbench/core/text.h"
#include "readers/layouts/list/lines.h"

namespace feedbench {
namespace {

constexpr std::size_t kEntriesTried = 1000;

// Where the relative paths of a list start, and how they are written.
struct ListBase {
  std::string folder;
  bool backslashes = false;

  std::string key_of(std::string entry) const {
    if (backslashes) std::replace(entry.begin(), entry.end(), '\\', '/');
    return entry;
  }
  std::string root_of(const std::string& key) const { return key.starts_with('/') ? "" : folder; }
};

// The list's own folder, the working folder, or the one above the list.
std::optional<ListBase> base_of_entry(const Store& store, const std::string& list_folder,
                                      const std::string& entry) {
  for (const std::string& folder : {list_folder, std::string(), list_folder + "../"}) {
    for (const bool backslashes : {false, true}) {
      const ListBase base{folder, backslashes};
      const std::string key = base.key_of(entry);
      if (store.status(base.root_of(key) + key).error == 0) return base;
    }
  }
  return std::nullopt;
}

ListBase base_of_list(const Store& store, const std::string& path, const std::string& text) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  std::optional<ListBase> base;
  std::string first;
  std::size_t tried = 0;
  parse_file_list(text, [&](const ListEntry& entry) {
    if (first.empty())
      first = fmt::format("line {} names '{}'", entry.line, entry.path.substr(0, 200));
    if (!base && ++tried <= kEntriesTried) base = base_of_entry(store, folder, entry.path);
  });
  if (base) return *base;
  throw UsageError(
      fmt::format("{}: read as a list of images, but {}", path,
                  first.empty() ? "it has no entries" : "its files are not there: " + first));
}

}  // namespace

void add_file_list(const std::string& path, Findings& findings) {
  const auto bytes = read_whole(findings.store, path);
  if (!bytes) throw_errno(path, "read");
  const std::string text = to_utf8(*bytes);
  const ListBase base = base_of_list(findings.store, path, text);

  std::optional<std::string> common;
  std::size_t unread_labels = 0;
  parse_file_list(text, [&](const ListEntry& entry) {
    const std::string key = base.key_of(entry.path);
    const std::string root = base.root_of(key);
    const std::string file = root + key;
    const bool is_heading =
        !common && !entry.named_as_image && findings.store.status(file).error != 0;
    if (is_heading) return findings.ignore("heading");
    unread_labels += entry.unread_label ? 1 : 0;
    findings.images.add(root, key, entry.label);
    if (!common) common = file;
    common->erase(std::mismatch(common->begin(), common->end(), file.begin(), file.end()).first,
                  common->end());
  });
  if (common) findings.add_root(common->substr(0, common->rfind('/') + 1));
  if (unread_labels > 0) {
    findings.dataset.notes.push_back(
        fmt::format("{} lines of the list have something other than one whole number after the "
                    "path; their label is -1.",
                    unread_labels));
  }
}

}  // namespace feedbench
