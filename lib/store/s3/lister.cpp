#include "store/s3/lister.h"

#include <algorithm>
#include <cerrno>

#include "feedbench/core/arithmetic.h"
#include "store/http/whole_reply.h"

namespace feedbench::s3 {
namespace {

constexpr std::size_t kMostSpans = 64;
constexpr std::size_t kFewestFoldersInSpan = 8;

struct PageFailure : Error {
  explicit PageFailure(int why) : Error(errno_text(why)), code(why) {}
  int code;
};

class PageExchange final : public http::WholeReply {
 public:
  PageExchange(BucketOrigin& origin, const std::string& folder,
               std::map<std::string, std::string> parameters)
      : origin_(origin), folder_(folder), parameters_(std::move(parameters)) {
    parameters_.insert({{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", key_of(folder)}});
  }

  // Throws PageFailure.
  Page page(http::Transport& transport) {
    if (const int error = fetch(transport)) throw PageFailure(error);
    return std::move(page_);
  }

 private:
  http::Request make_request() override { return origin_.query(folder_, parameters_, trail_); }

  http::Outcome judge(const http::Reply& reply) override {
    if (!reply.is_success()) return origin_.judge(folder_, reply, trail_);
    std::optional<Page> page = parse_page(body());
    if (page) return page_ = std::move(*page), http::Outcome();
    if (body().find("ListBucketResult") == std::string::npos &&
        body().find("<Error") == std::string::npos && !body().empty())
      return http::Outcome::failure(Fault::settings, "the endpoint does not answer as S3 does");
    return {http::Outcome::Kind::retry,
            error_code_of(Fault::store, "the store's listing is damaged, or cannot be continued")};
  }

  BucketOrigin& origin_;
  const std::string& folder_;
  std::map<std::string, std::string> parameters_;
  objects::Trail trail_;
  Page page_;
};

// A new folder appears in the one above it, up to one that is there.
objects::Listing& listing_in(std::map<std::string, objects::Listing>& listings,
                             const std::string& folder) {
  const auto [place, is_new] = listings.try_emplace(folder);
  if (is_new) {
    const std::string parent = objects::parent_of(folder);
    listing_in(listings, parent).add(std::string_view(folder).substr(parent.size()));
  }
  return place->second;
}

}  // namespace

int Lister::list_into(
    const std::string& folder, const Parameters& parameters, const std::vector<KeySpan>& spans,
    const Listings& start,
    const std::function<void(const std::string&, const ListedKey&, Listings&)>& each) const {
  const PageSource source = [&](const std::string& after, const std::string& token) {
    Parameters of_page = parameters;
    if (!token.empty()) of_page["continuation-token"] = token;
    if (token.empty() && !after.empty()) of_page["start-after"] = after;
    return PageExchange(origin_, folder, std::move(of_page)).page(transport_);
  };
  const std::string prefix = key_of(folder);
  const std::string root = folder.substr(0, folder.size() - prefix.size());
  Listings listings = start;
  const auto add = [&](const ListedKey& listed) { each(root + listed.key, listed, listings); };
  try {
    if (!list_keys(source, prefix, spans, true, add)) {
      listings = start;
      list_keys(source, prefix, {{}}, false, add);
    }
  } catch (const PageFailure& failure) {
    return failure.code;
  } catch (const Error& error) {
    return error_code_of(error);
  }
  catalog_.add(std::move(listings));
  return 0;
}

int Lister::find_folder(const std::string& folder) const {
  try {
    const Page page = PageExchange(origin_, folder, {{"max-keys", "1"}}).page(transport_);
    return page.keys.empty() && page.next_token.empty() && !key_of(folder).empty() ? ENOENT : 0;
  } catch (const PageFailure& failure) {
    return failure.code;
  }
}

int Lister::list_folder(const std::string& folder) const {
  return list_into(folder, {{"delimiter", "/"}}, {{}}, {{folder, {}}},
                   [&](const std::string& path, const ListedKey& listed, Listings& listings) {
                     const std::string_view name = std::string_view(path).substr(folder.size());
                     listings[folder].add(name.substr(0, std::min(name.find('/'), name.size()) + 1),
                                          listed.size, listed.version);
                   });
}

int Lister::list_trees(std::vector<std::string> folders) const {
  std::sort(folders.begin(), folders.end());
  std::string top = objects::parent_of(folders.front());
  while (!folders.back().starts_with(top)) top = objects::parent_of(top);
  // All keys in "a/" lie above "a", and below "a0".
  const auto key_without_slash = [&](std::size_t i) {
    const std::string key = key_of(folders[i]);
    return key.substr(0, key.size() - 1);
  };
  const std::size_t step = std::max(divide_up(folders.size(), kMostSpans), kFewestFoldersInSpan);
  std::vector<KeySpan> spans;
  for (std::size_t first = 0; first < folders.size(); first += step) {
    spans.push_back({spans.empty() ? key_without_slash(0) : spans.back().last,
                     key_without_slash(std::min(first + step, folders.size()) - 1) + "0"});
  }
  Listings start;
  for (const std::string& folder : folders) start[folder];
  return list_into(top, {}, spans, start,
                   [&](const std::string& path, const ListedKey& listed, Listings& listings) {
                     const auto next = std::upper_bound(folders.begin(), folders.end(), path);
                     if (next == folders.begin() || !path.starts_with(next[-1])) return;
                     const std::size_t name = path.rfind('/') + 1;
                     listing_in(listings, path.substr(0, name))
                         .add(std::string_view(path).substr(name), listed.size, listed.version);
                   });
}

}  // namespace feedbench::s3
