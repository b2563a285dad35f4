#include "store/objects/catalog.h"

#include <algorithm>
#include <cerrno>

#include "store/s3/listing.h"

namespace feedbench::objects {

std::string parent_of(const std::string& path) {
  return path.substr(0, path.rfind('/', path.size() - 2) + 1);
}

void Listing::add(std::string_view name, std::uint64_t size, std::int64_t version) {
  exists = true;
  if (name.empty()) return;  // An object that only marks the folder.
  entries_.push_back({names_.size(), size, version});
  names_.append(name).push_back('\0');
}

void Listing::finish() {
  std::sort(entries_.begin(), entries_.end(),
            [this](const Entry& a, const Entry& b) { return name_of(a) < name_of(b); });
  entries_.erase(
      std::unique(entries_.begin(), entries_.end(),
                  [this](const Entry& a, const Entry& b) { return name_of(a) == name_of(b); }),
      entries_.end());
  entries_.shrink_to_fit();
  names_.shrink_to_fit();
}

const Listing::Entry* Listing::find(std::string_view name) const {
  const auto found = std::partition_point(
      entries_.begin(), entries_.end(), [&](const Entry& entry) { return name_of(entry) < name; });
  return found != entries_.end() && name_of(*found) == name ? &*found : nullptr;
}

// Some tools mark a folder with an empty object of the same name.
EntryStatus Listing::status(std::string_view name) const {
  const Entry* file = name.ends_with('/') ? nullptr : find(name);
  if (file == nullptr || file->size == 0) {
    if (find(name.ends_with('/') ? std::string(name) : std::string(name) + "/") != nullptr)
      return {0, EntryKind::folder};
  }
  return file != nullptr ? EntryStatus{0, EntryKind::file, file->size, file->version}
                         : EntryStatus{ENOENT};
}

void Listing::for_each(const Store::EachEntry& each) const {
  for (const Entry& entry : entries_) {
    const std::string_view name = name_of(entry);
    if (name.ends_with('/')) {
      each(name.substr(0, name.size() - 1), EntryKind::folder);
    } else if (entry.size > 0 || status(name).kind == EntryKind::file) {
      each(name, EntryKind::file);
    }
  }
}

void Catalog::add(std::map<std::string, Listing>&& by_folder) {
  for (auto& [folder, listing] : by_folder) listing.finish();
  const MutexLock lock(mutex_);
  for (auto& [folder, listing] : by_folder)
    listings_.emplace(folder, std::make_shared<const Listing>(std::move(listing)));
}

std::shared_ptr<const Listing> Catalog::listing_of(const std::string& folder) const {
  const MutexLock lock(mutex_);
  const auto found = listings_.find(folder);
  return found != listings_.end() ? found->second : nullptr;
}

std::optional<EntryStatus> Catalog::listed_status(const std::string& path) const {
  const std::string parent = parent_of(path);
  if (const auto above = listings_.find(parent); above != listings_.end())
    return above->second->status(std::string_view(path).substr(parent.size()));
  if (const auto as_folder = listings_.find(path);
      as_folder != listings_.end() && as_folder->second->exists)
    return EntryStatus{0, EntryKind::folder};
  return std::nullopt;
}

std::optional<EntryStatus> Catalog::status(const std::string& path) const {
  const MutexLock lock(mutex_);
  if (auto listed = listed_status(path)) return listed;
  if (const auto other = others_.find(path); other != others_.end()) return other->second;
  const auto read = pins_.find(path);
  if (read == pins_.end() || read->second.size.value_or(0) == 0) return std::nullopt;
  return EntryStatus{0, EntryKind::file, read->second.size.value_or(0),
                     s3::version_of_tag(read->second.tag)};
}

void Catalog::remember(const std::string& path, const EntryStatus& status) {
  const MutexLock lock(mutex_);
  others_.emplace(path, status);
}

int Catalog::count_look_in(const std::string& folder) {
  const MutexLock lock(mutex_);
  return ++looks_[folder];
}

Pin Catalog::pin_of(const std::string& path) const {
  const MutexLock lock(mutex_);
  if (const auto found = pins_.find(path); found != pins_.end()) return found->second;
  const auto listed = listed_status(path);
  return listed && listed->kind == EntryKind::file ? Pin{listed->size_bytes} : Pin();
}

bool Catalog::pin(const std::string& path, const Pin& seen) {
  const Pin before = pin_of(path);
  if ((before.size && seen.size && before.size != seen.size) ||
      (!before.tag.empty() && !seen.tag.empty() && before.tag != seen.tag))
    return false;
  const MutexLock lock(mutex_);
  pins_[path] = {before.size ? before.size : seen.size, before.tag.empty() ? seen.tag : before.tag,
                 seen.takes_ranges};
  return true;
}

}  // namespace feedbench::objects
