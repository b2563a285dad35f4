#include "readers/formats/zip/archive_store.h"

#include <algorithm>
#include <cerrno>
#include <numeric>

#include "feedbench/core/address.h"
#include "feedbench/core/text.h"

namespace feedbench::zip {
namespace {

// Without ".", ".." and empty parts. Unset if it leads out of the archive.
std::optional<std::string> normal_name(std::string_view name) {
  std::string normal;
  for (const std::string_view part : split(name, "/")) {
    if (part == "..") {
      if (normal.empty()) return std::nullopt;
      normal.erase(normal.find('/') == std::string::npos ? 0 : normal.rfind('/'));
    } else if (part != ".") {
      normal.append(normal.empty() ? "" : "/").append(part);
    }
  }
  return normal;
}

}  // namespace

std::size_t ArchiveStore::Archive::first_from(std::string_view name) const {
  return static_cast<std::size_t>(
      std::partition_point(by_name.begin(), by_name.end(),
                           [&](std::uint32_t i) { return directory.names[i] < name; }) -
      by_name.begin());
}

std::size_t ArchiveStore::add(std::uint32_t number, const ShardBytes& file, Directory directory) {
  NameList names;
  for (std::size_t i = 0; i < directory.names.size(); ++i) {
    std::string_view name = directory.names[i];
    // As unzip does, what would lead out of the archive is put at its top.
    while (!normal_name(name)) name.remove_prefix(std::min(name.find('/'), name.size() - 1) + 1);
    const std::string normal = normal_name(name).value_or("");
    names.add(name.ends_with('/') && !normal.empty() ? normal + "/" : normal);
  }
  std::vector<std::uint32_t> order(names.size());
  std::iota(order.begin(), order.end(), 0U);
  std::sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
    const int comparison = names[a].compare(names[b]);
    return comparison != 0 ? comparison < 0 : a > b;
  });
  std::erase_if(order, [&](std::uint32_t i) { return names[i].empty(); });
  std::size_t hidden = 0;
  order.erase(std::unique(order.begin(), order.end(),
                          [&](std::uint32_t a, std::uint32_t b) {
                            if (names[a] != names[b]) return false;
                            hidden += names[a].ends_with('/') ? 0 : 1;
                            return true;
                          }),
              order.end());
  directory.names = std::move(names);
  archives_.emplace(file.path(), Archive{number, file, std::move(directory), std::move(order)});
  return hidden;
}

std::pair<const ArchiveStore::Archive*, std::string> ArchiveStore::resolve(
    const std::string& path) const {
  for (std::size_t end = 0; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    const auto archive = archives_.find(std::string_view(path).substr(0, end));
    if (archive == archives_.end()) continue;
    if (auto name = normal_name(std::string_view(path).substr(end)))
      return {&archive->second, std::move(*name)};
  }
  return {};
}

std::optional<ArchiveStore::Found> ArchiveStore::find(const std::string& path) const {
  const auto [archive, name] = resolve(path);
  if (archive == nullptr) return std::nullopt;
  const std::size_t place = archive->first_from(name);
  if (place == archive->by_name.size() || archive->name_at(place) != name) return std::nullopt;
  return Found{archive->number, &archive->directory.members[archive->by_name[place]]};
}

std::uint32_t ArchiveStore::bytes_to_read(const Member& member) const {
  return member.stored_bytes > limits_.max_record_bytes || member.span > INT32_MAX
             ? 0
             : static_cast<std::uint32_t>(member.span);
}

EntryStatus ArchiveStore::status(const std::string& path) const {
  if (const auto found = path.ends_with('/') ? std::nullopt : find(path))
    return {0, EntryKind::file, found->member->size, found->member->crc};
  const auto [archive, name] = resolve(path);
  if (archive == nullptr) return {ENOENT};
  const std::size_t place = archive->first_from(name + "/");
  const bool is_folder = name.empty() || (place < archive->by_name.size() &&
                                          archive->name_at(place).starts_with(name + "/"));
  return is_folder ? EntryStatus{0, EntryKind::folder} : EntryStatus{ENOENT};
}

Store::FolderId ArchiveStore::list(const std::string& folder, const EachEntry& each) const {
  const auto [archive, name] = resolve(folder);
  if (archive == nullptr) throw Error(folder + ": it lies outside the archive");
  const std::string prefix = name.empty() ? "" : name + "/";
  for (std::size_t place = archive->first_from(prefix);
       place < archive->by_name.size() && archive->name_at(place).starts_with(prefix);) {
    const std::string_view rest = archive->name_at(place++).substr(prefix.size());
    const std::size_t slash = rest.find('/');
    if (rest.empty()) continue;
    each(rest.substr(0, slash),
         slash == std::string_view::npos ? EntryKind::file : EntryKind::folder);
    // '0' is the character after the slash.
    if (slash != std::string_view::npos)
      place = archive->first_from(std::string(prefix).append(rest.substr(0, slash)).append("0"));
  }
  return std::nullopt;
}

void ArchiveStore::read(Read& read) const {
  read.started = read.opened = read.finished = Clock::now();
  read.buffer->resize(0);
  read.error = ENOENT;
  const auto found = find(read.path);
  if (!found) return;
  try {
    const Member& member = *found->member;
    const HeldBytes span =
        resolve(read.path).first->file.read(member.offset, bytes_to_read(member));
    const HeldBytes whole = content_of(member, span.bytes);
    const Bytes rest = whole.bytes.subspan(std::min<std::size_t>(read.offset, whole.bytes.size()));
    read.buffer->resize(std::min<std::size_t>(rest.size(), read.size.value_or(rest.size())));
    std::copy_n(rest.begin(), read.buffer->size(), read.buffer->data());
    read.error = 0;
  } catch (const Damage&) {
    read.error = EBADMSG;
  } catch (const Error&) {
    read.error =
        is_address(read.path) ? error_code_of(Fault::store, "the archive cannot be read") : EIO;
  }
  read.finished = Clock::now();
}

}  // namespace feedbench::zip
