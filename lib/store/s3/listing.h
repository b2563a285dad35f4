#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

/// Lists keys a page at a time, with many pages in flight. It knows nothing of HTTP.
namespace feedbench::s3 {

/// An object, or with a delimiter also a folder, whose key ends in a slash.
struct ListedKey {
  std::string key;
  std::uint64_t size = 0;
  std::int64_t version = 0;
};

struct Page {
  std::vector<ListedKey> keys;  ///< Sorted.
  bool came_sorted = true;
  std::string next_token;  ///< Empty on the last page.
};

/// Of a reply to ListObjectsV2. Unset unless it is whole, and says how to go on.
std::optional<Page> parse_page(std::string_view xml);

/// For EntryStatus::version.
std::int64_t version_of_tag(std::string_view tag);

/// The keys that are above `after` and at most `last`.
struct KeySpan {
  std::string after;
  std::string last;  ///< Empty: to the end.
};

/// The page that follows `token`, or if that is empty the key `after`. Called from many threads.
using PageSource = std::function<Page(const std::string& after, const std::string& token)>;

/// Calls `each` on the calling thread, once for each key under `prefix` in `spans`, in any order.
/// While pages go on, it cuts the spans further. Returns false, having given only some, if the
/// store's order does not allow for several spans: list again with one, and without `may_cut`.
/// Throws Error.
bool list_keys(const PageSource& source, const std::string& prefix, std::vector<KeySpan> spans,
               bool may_cut, const std::function<void(const ListedKey&)>& each);

}  // namespace feedbench::s3
