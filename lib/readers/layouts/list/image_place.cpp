#include "readers/layouts/list/image_place.h"

#include <fmt/format.h>

#include <array>

#include "feedbench/core/address.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"
#include "readers/folder_walk.h"
#include "readers/splits.h"

namespace feedbench {
namespace {

constexpr std::array kIdExtensions = {".jpg", ".png",  ".jpeg", ".JPEG", ".JPG",
                                      ".tif", ".tiff", ".webp", ".bmp",  ".PNG"};
// A search looks for this many entries, in folders that have no more siblings than this: more are
// classes.
constexpr std::size_t kEntriesSought = 8;
constexpr std::size_t kMostSiblings = 24;
constexpr int kSearchDepth = 2;

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace

std::string ImagePlace::key_of(std::string entry) const {
  if (is_address(entry)) entry = without_secrets(entry).substr(scheme_of(entry).size() + 3);
  if (backslashes) std::replace(entry.begin(), entry.end(), '\\', '/');
  for (std::size_t i = 0; i < dropped_folders; ++i) entry.erase(0, entry.find('/') + 1);
  return extension.empty() || has_image_extension(entry) ? entry : entry + extension;
}

PlaceFinder::PlaceFinder(const std::string& list_path, const Findings& findings)
    : store_(findings.store),
      list_path_(list_path),
      starts_{folder_of(list_path), "", folder_of(list_path) + "../"},
      is_given_(!findings.options.images.empty()) {
  if (!is_given_) return;
  const std::string& given = findings.options.images;
  // A web server shows no folders.
  if (!is_address(given) && store_.status(given).kind != EntryKind::folder)
    throw UsageError(given + ": not a folder, so it cannot hold the images");
  starts_ = {with_slash(given)};
}

bool PlaceFinder::exists(const ImagePlace& place, const std::string& entry) const {
  if (place.takes_addresses) return is_address(entry);
  const auto is_there = [&](const ImagePlace& tried) {
    const std::string key = tried.key_of(entry);
    const EntryStatus status = store_.status(tried.root_of(key) + key);
    return status.error == 0 && status.kind != EntryKind::folder;
  };
  if (place.extension.empty()) return is_there(place);
  ImagePlace other = place;
  return is_there(place) ||
         std::any_of(kIdExtensions.begin(), kIdExtensions.end(), [&](const char* extension) {
           other.extension = extension;
           return is_there(other);
         });
}

bool PlaceFinder::are_addresses(const std::vector<std::string>& entries) const {
  return !is_given_ && 2 * std::count_if(entries.begin(), entries.end(), is_address) >=
                           std::max<std::ptrdiff_t>(std::ssize(entries), 1);
}

std::optional<ImagePlace> PlaceFinder::as_written(const std::vector<std::string>& entries) const {
  if (are_addresses(entries)) return ImagePlace{.takes_addresses = true};
  // The store remembers the answers, so the loop does not wait for one after the other.
  if (is_address(starts_[0]) && !entries.empty() && !exists({starts_[0]}, entries[0])) {
    const std::size_t tried = std::min<std::size_t>(entries.size(), waiting_threads());
    parallel_for(tried * starts_.size(), waiting_threads(),
                 [&](std::size_t i) { exists({starts_[i / tried]}, entries[i % tried]); });
  }
  for (const std::string& entry : entries) {
    if (is_given_ && entry.starts_with('/') && !entry.starts_with(starts_[0])) continue;
    for (const std::string& folder : starts_) {
      for (const bool backslashes : {false, true}) {
        if (backslashes && entry.find('\\') == std::string::npos) continue;
        if (ImagePlace place{folder, backslashes}; exists(place, entry)) return place;
      }
    }
  }
  return std::nullopt;
}

const std::vector<std::string>& PlaceFinder::folders_near() {
  if (!near_.empty()) return near_;
  near_ = {starts_.front()};
  for (std::size_t first = 0, depth = 0; depth < kSearchDepth; ++depth) {
    for (const std::size_t end = near_.size(); first < end; ++first) {
      const std::string parent = near_[first];
      const std::vector<std::string> names = readable_subfolders_of(store_, parent);
      if (names.size() > kMostSiblings) continue;
      for (const std::string& name : names) near_.push_back(parent + name + "/");
    }
  }
  if (starts_.size() > 1) near_.push_back(starts_.back());
  return near_;
}

bool PlaceFinder::move_search_up() {
  if (is_given_ || store_.status(starts_.back()).error != 0) return false;
  starts_ = {starts_.back()};
  near_.clear();
  return true;
}

// The way that keeps most of the entry.
std::optional<ImagePlace> PlaceFinder::fit_in(const std::string& folder,
                                              const std::string& entry) const {
  ImagePlace place{folder, entry.find('\\') != std::string::npos};
  place.was_searched = !is_given_;
  if (!has_image_extension(entry)) place.extension = kIdExtensions[0];
  const std::string key = place.key_of(entry);
  const auto folders = static_cast<std::size_t>(std::count(key.begin(), key.end(), '/'));
  for (; place.dropped_folders <= folders; ++place.dropped_folders) {
    const bool is_relative = !place.key_of(entry).starts_with('/');
    if (is_relative && exists(place, entry)) return place;
  }
  return std::nullopt;
}

std::optional<ImagePlace> PlaceFinder::by_search(const std::vector<std::string>& entries) {
  std::vector<std::string> sought;
  const std::size_t stride = entries.size() / kEntriesSought + 1;
  for (std::size_t i = entries.size(); i > 0; i -= std::min(i, stride))
    sought.push_back(entries[i - 1]);

  struct Fitting {
    ImagePlace place;
    std::ptrdiff_t found = 0;
    bool is_named_as_the_list = false;

    auto rank() const {
      return std::tuple(found, -static_cast<std::ptrdiff_t>(place.dropped_folders),
                        is_named_as_the_list);
    }
  };
  const std::vector<std::string>& folders = folders_near();
  const auto list_split = split_in(list_path_.substr(list_path_.rfind('/') + 1));
  std::vector<Fitting> fits(folders.size());
  parallel_for(folders.size(), waiting_threads(), [&](std::size_t i) {
    std::optional<ImagePlace> place;
    for (std::size_t k = 0; !place && k < (sought.size() + 1) / 2; ++k)
      place = fit_in(folders[i], sought[k]);
    if (!place) return;
    fits[i] = {*place,
               std::count_if(sought.begin(), sought.end(),
                             [&](const std::string& entry) { return exists(*place, entry); }),
               list_split && split_in(folders[i].substr(folders[0].size())) == list_split};
  });
  std::stable_sort(fits.begin(), fits.end(),
                   [](const Fitting& a, const Fitting& b) { return a.rank() > b.rank(); });
  if (fits[0].found == 0 || 2 * fits[0].found < std::ssize(sought)) return std::nullopt;
  if (fits.size() > 1 && fits[1].rank() == fits[0].rank()) {
    throw UsageError(fmt::format("{}: its images could be those in {} or in {}: choose with {}",
                                 list_path_, quoted_name(fits[0].place.folder),
                                 quoted_name(fits[1].place.folder),
                                 option_name("images", "--images")));
  }
  return fits[0].place;
}

// Ids may stand for files of several formats.
std::string ListedImages::with_stored_extension(const std::string& key) {
  const std::string folder = folder_of(key);
  const auto [known, is_new] = names_.try_emplace(folder);
  std::unordered_map<std::string, std::string>& names = known->second;
  const std::string path = (place_.folder + folder).empty() ? "./" : place_.folder + folder;
  if (is_new && findings_.store.status(path).kind == EntryKind::folder) {
    findings_.store.list(path, [&](std::string_view name, EntryKind /*kind*/) {
      if (!has_image_extension(name)) return;
      std::string& chosen = names[std::string(name.substr(0, name.rfind('.')))];
      if (chosen.empty() || name < chosen) chosen = name;  // JPEG before PNG, which may be a mask.
    });
  }
  const auto found = names.find(key.substr(folder.size(), key.rfind('.') - folder.size()));
  return found != names.end() ? folder + found->second : key;
}

void ListedImages::add(const std::string& entry, std::int64_t label) {
  if (place_.takes_addresses && is_address(entry)) {
    const std::string path = findings_.store.path_for(entry);
    const std::size_t host = scheme_of(path).size() + 3;
    return findings_.images.add(path.substr(0, host), path.substr(host), label);
  }
  std::string key = place_.key_of(entry);
  if (!place_.extension.empty() && !has_image_extension(entry)) key = with_stored_extension(key);
  const std::string root = place_.root_of(key);
  const std::string file = root + key;
  findings_.images.add(root, key, label);
  folders_.insert(folder_of(file));
  if (!common_) common_ = file;
  common_->erase(std::mismatch(common_->begin(), common_->end(), file.begin(), file.end()).first,
                 common_->end());
}

void ListedImages::finish() {
  findings_.dataset.labels_are_listed = true;
  if (common_) findings_.add_root(folder_of(*common_));
  // The folder above class folders is the data's too, unless the list itself starts there.
  const std::string above = folder_of(common_.value_or(""));
  const auto is_child = [&](const std::string& folder) {
    return folder.find('/', above.size()) + 1 == folder.size();
  };
  if (above != place_.folder && !above.empty() &&
      std::all_of(folders_.begin(), folders_.end(), is_child))
    folders_ = {above};
  for (const std::string& folder : folders_) {
    if (!is_address(folder))
      findings_.dataset.listed_folders.push_back(folder.empty() ? "./" : folder);
  }
  if (!place_.was_searched) return;
  const auto folders = split(place_.folder, "/");
  findings_.note(
      fmt::format("The listed images were found in {}{}; {} names another folder.",
                  quoted_name(folders.empty() ? "." : folders.back()),
                  place_.dropped_folders > 0 ? ", without the first folders of their paths" : "",
                  option_name("images", "--images")));
}

}  // namespace feedbench
