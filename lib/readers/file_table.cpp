#include "feedbench/readers/file_table.h"

namespace feedbench {

void FileTable::add(std::string_view root, std::string_view key, std::int64_t label) {
  const std::string_view middle = key.substr(0, key.rfind('/') + 1);
  const auto is_its_folder = [&](const Folder& folder) {
    return folder.root_length == root.size() && folder.path.starts_with(root) &&
           std::string_view(folder.path).substr(root.size()) == middle;
  };
  std::uint32_t folder = entries_.empty() ? 0 : entries_.back().folder;
  if (folders_.empty() || !is_its_folder(folders_[folder])) {
    std::string path = std::string(root).append(middle);
    const auto [place, is_new] = folder_numbers_.try_emplace(
        std::to_string(root.size()) + ":" + path, static_cast<std::uint32_t>(folders_.size()));
    if (is_new) folders_.push_back({std::move(path), root.size()});
    folder = place->second;
  }
  entries_.push_back({names_.size(), label, folder});
  names_.append(key.substr(middle.size())).push_back('\0');
}

void FileTable::reserve(std::size_t files, std::size_t name_bytes) {
  entries_.reserve(entries_.size() + files);
  names_.reserve(names_.size() + name_bytes);
}

void FileTable::shrink_to_fit() {
  folder_numbers_ = {};
  entries_.shrink_to_fit();
  names_.shrink_to_fit();
}

std::string FileTable::path(std::size_t file) const {
  const Entry& entry = entries_[file];
  return folders_[entry.folder].path + &names_[entry.name_offset];
}

std::string FileTable::key(std::size_t file) const {
  return path(file).substr(folders_[entries_[file].folder].root_length);
}

FileTable FileTable::where(const std::function<bool(const std::string& key)>& test) const {
  FileTable chosen;
  for (std::size_t i = 0; i < size(); ++i) {
    const Folder& folder = folders_[entries_[i].folder];
    if (const std::string file_key = key(i); test(file_key))
      chosen.add(std::string_view(folder.path).substr(0, folder.root_length), file_key, label(i));
  }
  return chosen;
}

}  // namespace feedbench
