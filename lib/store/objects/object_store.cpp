#include "store/objects/object_store.h"

#include <fmt/format.h>

#include <cerrno>
#include <future>

#include "feedbench/core/address.h"
#include "feedbench/core/stall.h"
#include "store/objects/curl_engine.h"

namespace feedbench::objects {
namespace {

// Enough for S3's 5,500 requests a second at about 100 ms.
constexpr int kDeepest = 512;
// After so many single looks into one folder, listing it is likely to be cheaper.
constexpr int kLooksBeforeListing = 16;

bool is_in_bucket(const std::string& path) { return scheme_of(path) == "s3"; }

bool is_on_hub(const std::string& path) { return scheme_of(path) == "hf"; }

bool has_dots(const std::string& path) {
  return path.find("/./") != std::string::npos || path.find("/../") != std::string::npos;
}

int cannot_list() {
  return error_code_of(Fault::file,
                       "HTTP cannot list a folder: give its files, a range such as "
                       "{000..127}.tar, or a list of addresses");
}

}  // namespace

bool ObjectStore::takes(const std::string& path) {
  const std::string_view scheme = scheme_of(path);
  return scheme == "s3" || scheme == "hf" || scheme == "http" || scheme == "https";
}

std::string ObjectStore::path_for(const std::string& address) const {
  if (is_on_hub(address)) {
    const auto parts = hub::HubAddress::parse(address);
    if (!parts)
      throw UsageError(
          without_secrets(address) +
          ": give a data set as hf://datasets/OWNER/NAME, perhaps with @REVISION and a path");
    const std::string path = parts->root() + parts->path;
    return parts->path.empty() ? path.substr(0, path.size() - 1) : path;
  }
  if (!is_in_bucket(address)) return web_.path_for(address);
  if (address.starts_with("s3://arn:"))
    throw UsageError(
        "an access point's ARN is not supported: give its alias in place of the bucket");
  // A secret key may hold slashes, and must not be shown as a bucket and a prefix.
  if (origin_of(address).find_first_of(":@", std::string_view("s3://").size()) != std::string::npos)
    throw UsageError("an s3:// address takes no keys and no port: they go in the environment");
  const MutexLock lock(mutex_);
  if (has_dots(address)) literal_.insert(address);
  return address;
}

// Layouts join paths as on a disk, where "a/../b" is "b". Empty if it leads out of the bucket.
std::string ObjectStore::without_dots(const std::string& path) const {
  const std::size_t root = origin_of(path).size();
  if (root == path.size()) return path + "/";
  if (!has_dots(path)) return path;
  {
    const MutexLock lock(mutex_);
    const auto next = literal_.upper_bound(path);
    if (next != literal_.begin() && path.starts_with(*std::prev(next))) return path;
  }
  std::string plain = path.substr(0, root + 1);
  for (std::size_t at = root + 1, end = 0; at < path.size(); at = end) {
    end = std::min(path.find('/', at), path.size() - 1) + 1;
    const std::string_view part = std::string_view(path).substr(at, end - at);
    if (part == "../" && plain.size() == root + 1) return "";
    if (part == "../") plain = parent_of(plain);
    if (part != "../" && part != "./") plain += part;
  }
  return plain;
}

std::unique_ptr<ObjectRead> ObjectStore::prepare_read(Read& read, ObjectRead::Done done) const {
  std::string path = takes(read.path) ? without_dots(read.path) : "";
  Origin* origin = is_in_bucket(path) ? static_cast<Origin*>(&buckets_) : &web_;
  if (is_on_hub(path) || hub_.is_at_endpoint(path)) origin = &hub_;
  if (is_on_hub(path) && !hub::HubAddress::parse(path)) origin = nullptr;
  // A GET of a bucket itself would bring its listing.
  if (path.empty() || (is_in_bucket(path) && s3::key_of(path).empty())) origin = nullptr;
  return std::make_unique<ObjectRead>(read, std::move(path), origin, catalog_, std::move(done));
}

void ObjectStore::read(Read& read) const {
  const StallGuard guard(read.path);
  std::promise<void> done;
  const std::future<void> ended = done.get_future();
  const auto one = prepare_read(
      read, [&done](const ObjectRead& /*read*/) { std::promise(std::move(done)).set_value(); });
  one->start(transport_);
  ended.wait();
}

// With a GET of one byte: a HEAD has no body to say what is wrong, and a presigned address refuses
// it.
EntryStatus ObjectStore::ask_for_object(const std::string& path) const {
  Buffer first;
  Read look{.path = path, .size = 1, .buffer = &first};
  read(look);
  if (look.error != 0) return {look.error};
  if (first.size() == 0) return {0, EntryKind::file};
  if (const auto known = catalog_.status(path)) return *known;
  look.size.reset();  // Only its end tells the size of a reply that comes in chunks.
  read(look);
  return {look.error, EntryKind::file, first.size()};
}

// From a listing, which the Hub counts apart from the requests for files.
EntryStatus ObjectStore::ask_hub(const std::string& path) const {
  const auto address = hub::HubAddress::parse(path);
  if (!address) return {ENOENT};
  if (const int error = fetch_listing(address->path.empty() ? address->root() : parent_of(path)))
    return {error};
  return address->path.empty() ? EntryStatus{0, EntryKind::folder}
                               : catalog_.status(path).value_or(EntryStatus{ENOENT});
}

EntryStatus ObjectStore::ask_status(const std::string& path) const {
  if (is_on_hub(path)) return ask_hub(path);
  const bool is_folder = path.ends_with('/');
  if (!is_in_bucket(path)) return is_folder ? EntryStatus{cannot_list()} : ask_for_object(path);
  const std::string parent = parent_of(path);
  if (!s3::key_of(path).empty() && catalog_.count_look_in(parent) == kLooksBeforeListing &&
      fetch_listing(parent) == 0)
    return catalog_.status(path).value_or(EntryStatus{ENOENT});
  const EntryStatus object = is_folder ? EntryStatus{ENOENT} : ask_for_object(path);
  if (object.size_bytes > 0 || fault_of(object.error) != Fault::file) return object;
  const int error = bucket_lister_.find_folder(is_folder ? path : path + "/");
  if (error == 0) return {0, EntryKind::folder};
  return object.error == ENOENT || fault_of(error) != Fault::file ? EntryStatus{error} : object;
}

EntryStatus ObjectStore::status(const std::string& path) const {
  const std::string plain = without_dots(path);
  if (plain.empty()) return {ENOENT};
  const StallGuard guard(path);
  std::optional<EntryStatus> status = catalog_.status(plain);
  if (status) return *status;
  status = ask_status(plain);
  if (status->error == ENOENT) {
    // As in "set.zip/train". Only a name with an extension is worth the request.
    const std::size_t root = origin_of(plain).size();
    const std::size_t dot = plain.rfind('.', plain.rfind('/'));
    if (dot != std::string::npos && dot > root) {
      const EntryStatus above = this->status(plain.substr(0, plain.find('/', dot)));
      if (above.error == ENOTDIR || (above.error == 0 && above.kind == EntryKind::file))
        status->error = ENOTDIR;
    }
  }
  if (fault_of(status->error) == Fault::file) catalog_.remember(plain, *status);
  return *status;
}

const FolderLister* ObjectStore::lister_of(const std::string& path) const {
  if (is_on_hub(path)) return &hub_lister_;
  return is_in_bucket(path) ? &bucket_lister_ : nullptr;
}

int ObjectStore::fetch_listing(const std::string& folder) const {
  const std::string plain = without_dots(folder);
  if (plain.empty()) return ENOENT;
  const FolderLister* lister = lister_of(plain);
  if (lister == nullptr) return cannot_list();
  return catalog_.listing_of(plain) ? 0 : lister->list_folder(plain);
}

Store::FolderId ObjectStore::list(const std::string& folder, const EachEntry& each) const {
  if ((errno = fetch_listing(folder)) != 0) throw_errno(folder, "list");
  catalog_.listing_of(without_dots(folder))->for_each(each);
  return std::nullopt;
}

void ObjectStore::list_ahead(const std::vector<std::string>& folders) const {
  std::vector<std::string> unlisted;
  for (const std::string& folder : folders) {
    std::string plain = without_dots(folder);
    if (lister_of(plain) != nullptr && !catalog_.listing_of(plain))
      unlisted.push_back(std::move(plain));
  }
  if (unlisted.empty()) return;
  const int error = lister_of(unlisted[0])->list_trees(unlisted);
  // A policy may allow the folders, and not the one above them.
  if (fault_of(errno = error) != Fault::file) throw_errno(parent_of(unlisted[0]), "list");
}

EngineChoice ObjectStore::choose_engine(const std::string& name, int depth) const {
  const auto kind = parse_named<EngineKind>("engine", name);
  if (kind != EngineKind::automatic && kind != EngineKind::curl)
    return Store::choose_engine(name, depth);
  if (depth < 1 || depth > 4096) throw UsageError("the depth must be from 1 to 4096");
  EngineChoice choice{name_of(EngineKind::curl), std::min(depth, most_connections_)};
  if (choice.depth < depth) {
    choice.note =
        fmt::format("The limit on open files (ulimit -n) lowers the depth to {}.", choice.depth);
  }
  return choice;
}

std::unique_ptr<Engine> ObjectStore::make_engine(const EngineChoice& choice) const {
  if (find_named<EngineKind>(choice.name) != EngineKind::curl) return Store::make_engine(choice);
  return std::make_unique<CurlEngine>(*this, choice);
}

int ObjectStore::suited_depth(const std::string& /*path*/) const {
  return std::min(kDeepest, most_connections_);
}

MountInfo ObjectStore::mount_of(const std::string& path) const {
  MountInfo mount = Store::mount_of(without_secrets(path));
  std::string host(origin_of(mount.facts.source).substr(scheme_of(path).size() + 3));
  if (is_in_bucket(path)) {
    mount.facts.source = host = buckets_.endpoint_for(path).host;
  } else if (is_on_hub(path)) {
    mount.facts.source = without_secrets(hub_.endpoint());
  } else {
    mount.facts.type = "http";
  }
  mount.facts.is_object_store = true;
  mount.facts.is_aws = s3::is_amazon_s3(host);
  mount.facts.capabilities = capabilities_of_objects(mount.facts.is_aws);
  return mount;
}

}  // namespace feedbench::objects
