#include "store/s3/listing.h"

#include <algorithm>
#include <pugixml.hpp>
#include <set>

#include "feedbench/core/error.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "store/http/message.h"

namespace feedbench::s3 {
namespace {

constexpr std::size_t kPagesInFlight = 64;

bool is_before(const ListedKey& a, const ListedKey& b) { return a.key < b.key; }

// A key at which the rest of a span is likely to part well. The page shows which characters the
// names count in, and from which place on they change. Its last key, counted up at each earlier
// place, gives ever farther keys, and the middle one is taken. Unset if the span ends soon.
std::optional<std::string> cut_after(const Page& page, std::size_t prefix_size,
                                     const std::string& end) {
  constexpr std::size_t kFewestChoices = 3;
  const std::string& first = page.keys.front().key;
  const std::string& last = page.keys.back().key;
  const auto changing = static_cast<std::size_t>(
      std::mismatch(first.begin(), first.end(), last.begin(), last.end()).first - first.begin());
  std::set<char> digits;
  for (const ListedKey& listed : page.keys) {
    for (const char c : listed.key.substr(std::min(changing, listed.key.size()), 2)) {
      if (c > 0 && std::isalnum(c) != 0) digits.insert(c);
    }
  }
  std::vector<std::string> cuts;
  for (std::size_t place = std::min(changing, last.size()); place-- > prefix_size;) {
    if (!digits.contains(last[place])) continue;
    for (auto digit = digits.upper_bound(last[place]); digit != digits.end(); ++digit) {
      std::string cut = last.substr(0, place) + *digit;
      if (end.empty() || cut < end) cuts.push_back(std::move(cut));
    }
  }
  if (cuts.size() < kFewestChoices) return std::nullopt;
  return cuts[cuts.size() / 2];
}

struct Cursor {
  KeySpan span;
  std::string token;
  std::string latest;  // The last key of the page before.
  Page page;
};

}  // namespace

std::int64_t version_of_tag(std::string_view tag) {
  std::uint64_t hash = 0;
  for (const char c : tag) hash = c == '"' ? hash : mix_seed(hash, static_cast<std::uint8_t>(c));
  return static_cast<std::int64_t>(hash);
}

std::optional<Page> parse_page(std::string_view xml) {
  pugi::xml_document document;
  if (!document.load_buffer(xml.data(), xml.size(),
                            pugi::parse_default | pugi::parse_ws_pcdata_single))
    return std::nullopt;
  const pugi::xml_node result = document.child("ListBucketResult");
  const std::string_view is_truncated = result.child_value("IsTruncated");
  Page page;
  if (is_truncated != "false") page.next_token = result.child_value("NextContinuationToken");
  if (is_truncated != "false" && page.next_token.empty()) return std::nullopt;
  // S3 then writes a blank as +. Some stores ignore the request, and do not say it back.
  const bool is_encoded = !result.child("EncodingType").empty();
  const auto decoded = [&](std::string key) {
    if (!is_encoded) return key;
    std::replace(key.begin(), key.end(), '+', ' ');
    return http::percent_decoded(key);
  };
  for (const pugi::xml_node object : result.children("Contents")) {
    const auto size = parse_number<std::uint64_t>(object.child_value("Size"));
    if (!size) return std::nullopt;
    page.keys.push_back(
        {decoded(object.child_value("Key")), *size, version_of_tag(object.child_value("ETag"))});
  }
  const auto objects = std::ssize(page.keys);
  for (const pugi::xml_node folder : result.children("CommonPrefixes")) {
    for (const pugi::xml_node prefix : folder.children("Prefix"))
      page.keys.push_back({decoded(prefix.child_value())});
  }
  page.came_sorted = std::is_sorted(page.keys.begin(), page.keys.begin() + objects, is_before) &&
                     std::is_sorted(page.keys.begin() + objects, page.keys.end(), is_before);
  std::sort(page.keys.begin(), page.keys.end(), is_before);
  return page;
}

bool list_keys(const PageSource& source, const std::string& prefix, std::vector<KeySpan> spans,
               bool may_cut, const std::function<void(const ListedKey&)>& each) {
  bool relies_on_order = spans.size() > 1 || !spans[0].last.empty();
  std::vector<Cursor> cursors;
  cursors.reserve(spans.size());
  for (KeySpan& span : spans) cursors.push_back({std::move(span)});
  std::set<std::pair<std::string, std::string>> tokens_used;
  // A cut may be in vain, and costs a request. So a listing of two pages gets none.
  for (bool is_first_round = true; !cursors.empty(); is_first_round = false) {
    parallel_for(cursors.size(), kPagesInFlight, [&](std::size_t i) {
      cursors[i].page = source(cursors[i].span.after, cursors[i].token);
    });
    std::vector<Cursor> next;
    std::size_t spans_open = cursors.size();
    for (Cursor& cursor : cursors) {
      const Page& page = cursor.page;
      KeySpan& span = cursor.span;
      if (!page.came_sorted || (!page.keys.empty() && page.keys[0].key < cursor.latest)) {
        if (relies_on_order) return false;
        may_cut = false;
      }
      const auto is_past = [&](const std::string& key) {
        return !span.last.empty() && key > span.last;
      };
      for (const ListedKey& listed : page.keys) {
        if (!listed.key.starts_with(prefix)) throw Error("the store lists keys of another prefix");
        if (listed.key > span.after && !is_past(listed.key)) each(listed);
      }
      if (!page.keys.empty()) cursor.latest = page.keys.back().key;
      if (page.next_token.empty() || is_past(cursor.latest)) continue;
      if (!tokens_used.emplace(span.after, page.next_token).second)
        throw Error("the store's listing goes round in a circle");
      cursor.token = page.next_token;
      const bool is_worth_a_cut = may_cut && !is_first_round && spans_open < kPagesInFlight &&
                                  !page.keys.empty() && cursor.latest > span.after;
      if (const auto cut =
              is_worth_a_cut ? cut_after(page, prefix.size(), span.last) : std::nullopt) {
        next.push_back({{*cut, std::exchange(span.last, *cut)}});
        ++spans_open;
        relies_on_order = true;
      }
      next.push_back({std::move(span), std::move(cursor.token), std::move(cursor.latest)});
    }
    cursors = std::move(next);
  }
  return true;
}

}  // namespace feedbench::s3
