#include "store/s3/lister.h"

#include <algorithm>
#include <cerrno>
#include <future>

#include "feedbench/core/arithmetic.h"
#include "store/s3/listing.h"

namespace feedbench::s3 {
namespace {

using Parameters = std::map<std::string, std::string>;
using Listings = std::map<std::string, objects::Listing>;

constexpr std::size_t kLargestPageBytes = 64 << 20;
constexpr std::size_t kMostSpans = 64;
constexpr std::size_t kFewestFoldersInSpan = 8;

struct PageFailure : Error {
  explicit PageFailure(int why) : Error(errno_text(why)), code(why) {}
  int code;
};

class PageExchange final : public http::Exchange {
 public:
  PageExchange(BucketOrigin& origin, const std::string& folder, Parameters parameters)
      : origin_(origin), folder_(folder), parameters_(std::move(parameters)) {
    parameters_.insert({{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", key_of(folder)}});
  }

  // Throws PageFailure.
  Page fetch(http::Transport& transport) {
    std::future<int> ended = ended_.get_future();
    transport.submit(*this);
    if (const int error = ended.get()) throw PageFailure(error);
    return std::move(page_);
  }

 private:
  http::Request request() override {
    xml_.clear();
    return origin_.query(folder_, parameters_, trail_);
  }

  bool take(const http::Reply& /*reply*/, Bytes bytes) override {
    return xml_.append(as_text(bytes)).size() < kLargestPageBytes;
  }

  http::Outcome judge(const http::Reply& reply) override {
    if (!reply.is_success()) return origin_.judge(folder_, reply, trail_);
    std::optional<Page> page = parse_page(xml_);
    if (page) return page_ = std::move(*page), http::Outcome();
    if (xml_.find("ListBucketResult") == std::string::npos &&
        xml_.find("<Error") == std::string::npos && !xml_.empty())
      return http::Outcome::failure(Fault::settings, "the endpoint does not answer as S3 does");
    return {http::Outcome::Kind::retry,
            error_code_of(Fault::store, "the store's listing is damaged, or cannot be continued")};
  }

  void finish(int error, const RequestCounts& /*counts*/) override {
    std::promise(std::move(ended_)).set_value(error);
  }

  BucketOrigin& origin_;
  const std::string& folder_;
  Parameters parameters_;
  objects::Trail trail_;
  std::string xml_;
  Page page_;
  std::promise<int> ended_;
};

// `each` files a key's path in the listings.
int list_into(const Lister& lister, const std::string& folder, const Parameters& parameters,
              const std::vector<KeySpan>& spans, const Listings& start,
              const std::function<void(const std::string&, const ListedKey&, Listings&)>& each) {
  const PageSource source = [&](const std::string& after, const std::string& token) {
    Parameters of_page = parameters;
    if (!token.empty()) of_page["continuation-token"] = token;
    if (token.empty() && !after.empty()) of_page["start-after"] = after;
    return PageExchange(lister.origin, folder, std::move(of_page)).fetch(lister.transport);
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
  lister.catalog.add(std::move(listings));
  return 0;
}

// A new folder appears in the one above it, up to one that is there.
objects::Listing& listing_in(Listings& listings, const std::string& folder) {
  const auto [place, is_new] = listings.try_emplace(folder);
  if (is_new) {
    const std::string parent = objects::parent_of(folder);
    listing_in(listings, parent).add(std::string_view(folder).substr(parent.size()));
  }
  return place->second;
}

}  // namespace

int Lister::find_folder(const std::string& folder) const {
  try {
    const Page page = PageExchange(origin, folder, {{"max-keys", "1"}}).fetch(transport);
    return page.keys.empty() && page.next_token.empty() && !key_of(folder).empty() ? ENOENT : 0;
  } catch (const PageFailure& failure) {
    return failure.code;
  }
}

int Lister::list_folder(const std::string& folder) const {
  return list_into(*this, folder, {{"delimiter", "/"}}, {{}}, {{folder, {}}},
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
  return list_into(*this, top, {}, spans, start,
                   [&](const std::string& path, const ListedKey& listed, Listings& listings) {
                     const auto next = std::upper_bound(folders.begin(), folders.end(), path);
                     if (next == folders.begin() || !path.starts_with(next[-1])) return;
                     const std::size_t name = path.rfind('/') + 1;
                     listing_in(listings, path.substr(0, name))
                         .add(std::string_view(path).substr(name), listed.size, listed.version);
                   });
}

}  // namespace feedbench::s3
