#include "store/hub/hub_lister.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <set>

#include "feedbench/core/address.h"
#include "feedbench/core/text.h"
#include "store/http/whole_reply.h"
#include "store/s3/listing.h"

namespace feedbench::hub {
namespace {

// One request to the Hub's API. A renamed data set redirects.
class ApiCall final : public http::WholeReply {
 public:
  ApiCall(HubOrigin& origin, std::string url) : origin_(origin), url_(std::move(url)) {}

  std::string next_url;

 private:
  http::Request make_request() override {
    http::Request made = origin_.with_token({url_});
    if (!origin_.is_at_endpoint(url_)) throw Error("the Hub's listing leads to another server");
    return made;
  }

  http::Outcome judge(const http::Reply& reply) override {
    if (!reply.location.empty()) {
      url_ = reply.location;
      return {http::Outcome::Kind::repeat, error_code_of(Fault::store, "its redirects never end")};
    }
    next_url = next_page_in(reply.header("link"));
    if (reply.is_success()) return {};
    return origin_.outcome_of(reply).value_or(http::Outcome::failure(
        Fault::settings, fmt::format("the Hub answers with the status {}", reply.status)));
  }

  HubOrigin& origin_;
  std::string url_;
};

int not_like_the_hub() {
  return error_code_of(Fault::settings,
                       "the endpoint does not answer as the Hugging Face Hub does");
}

std::string api_of(const HubOrigin& origin, const HubAddress& address) {
  return fmt::format("{}/api/datasets/{}", origin.endpoint(), address.repository);
}

}  // namespace

int HubLister::find_commit(const HubAddress& address) const {
  if (!origin_.commit_of(address).empty()) return 0;
  ApiCall call(
      origin_,
      fmt::format("{}/revision/{}?expand=sha", api_of(origin_, address),
                  address.revision.empty() ? "main" : http::percent_encoded(address.revision)));
  if (const int error = call.fetch(transport_)) return error;
  simdjson::dom::parser parser;
  std::string_view commit;
  if (parser.parse(call.body())["sha"].get(commit) != simdjson::SUCCESS || commit.empty() ||
      commit.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    return not_like_the_hub();
  origin_.set_commit(address, std::string(commit));
  return 0;
}

int HubLister::list_tree(const std::string& folder, bool with_all_below) const {
  const std::optional<HubAddress> address = HubAddress::parse(folder);
  if (!address) return ENOENT;
  if (const int error = find_commit(*address)) return error;
  const std::string path = "/" + address->path;
  std::string url = fmt::format(
      "{}/tree/{}{}?recursive={}", api_of(origin_, *address), origin_.commit_of(*address),
      http::percent_encoded(path.substr(0, path.size() - 1), "/"), with_all_below);
  std::map<std::string, objects::Listing> listings;
  listings[folder].exists = address->path.empty();
  for (std::set<std::string> seen; !url.empty();) {
    if (!seen.insert(url).second)
      return error_code_of(Fault::store, "the Hub's listing goes round in a circle");
    ApiCall call(origin_, url);
    const int error = call.fetch(transport_);
    if (error == ENOENT && seen.size() == 1) break;
    if (error != 0)
      return error == ENOENT ? error_code_of(Fault::store, "the Hub's listing breaks off") : error;
    const auto entries = parse_tree(call.body());
    if (!entries) return not_like_the_hub();
    for (const TreeEntry& entry : *entries) {
      const std::string whole = address->root() + entry.path + (entry.is_folder ? "/" : "");
      const std::string parent = objects::parent_of(whole);
      if (with_all_below ? parent.starts_with(folder) : parent == folder)
        listings[parent].add(std::string_view(whole).substr(parent.size()), entry.size,
                             entry.version);
    }
    url = call.next_url;
  }
  catalog_.add(std::move(listings));
  return 0;
}

std::optional<std::vector<TreeEntry>> parse_tree(const std::string& json) {
  simdjson::dom::parser parser;
  simdjson::dom::array list;
  if (parser.parse(json).get(list) != simdjson::SUCCESS) return std::nullopt;
  std::vector<TreeEntry> entries;
  for (const simdjson::dom::element item : list) {
    std::string_view type;
    std::string_view path;
    std::string_view content;
    TreeEntry entry;
    if (item["type"].get(type) != simdjson::SUCCESS ||
        item["path"].get(path) != simdjson::SUCCESS || path.empty() || path.ends_with('/') ||
        path.find('\0') != std::string_view::npos)
      return std::nullopt;
    entry.path = path;
    entry.is_folder = type == "directory";
    if (!entry.is_folder && (item["size"].get(entry.size) != simdjson::SUCCESS ||
                             item["oid"].get(content) != simdjson::SUCCESS))
      return std::nullopt;
    entry.version = s3::version_of_tag(content);
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::string next_page_in(std::string_view links) {
  for (std::size_t open = links.find('<'); open != std::string_view::npos;) {
    const std::size_t close = links.find('>', open);
    if (close == std::string_view::npos) break;
    const std::size_t next = links.find('<', close);
    const std::vector<std::string_view> words = split(links.substr(close, next - close), ">;,=\" ");
    if (std::ranges::count(words, "next") > 0)
      return std::string(links.substr(open + 1, close - open - 1));
    open = next;
  }
  return "";
}

int HubLister::list_folder(const std::string& folder) const { return list_tree(folder, false); }

int HubLister::list_trees(std::vector<std::string> folders) const {
  const auto [first, last] = std::ranges::minmax(folders);
  std::string top = objects::parent_of(first);
  while (!last.starts_with(top)) top = objects::parent_of(top);
  return list_tree(top, true);
}

}  // namespace feedbench::hub
