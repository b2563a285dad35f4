#pragma once

#include <set>
#include <unordered_map>

#include "readers/findings.h"

namespace feedbench {

/// How the entries of a list or a column lead to files.
struct ImagePlace {
  std::string folder;  ///< Where relative ones start.
  bool backslashes = false;
  std::size_t dropped_folders = 0;  ///< At the front of each: another machine's.
  std::string extension;            ///< For ids: that of the first one found, with its dot.
  bool was_searched = false;        ///< The user should hear of it.
  bool takes_addresses = false;     ///< Entries such as "s3://bucket/a.jpg" are read from there.

  std::string key_of(std::string entry) const;
  std::string root_of(const std::string& key) const { return key.starts_with('/') ? "" : folder; }
};

/// Finds the images of the list at `list_path`.
class PlaceFinder {
 public:
  PlaceFinder(const std::string& list_path, const Findings& findings);

  /// Where the first of `entries` that exists as it is written lies: in the list's folder, the
  /// working folder or the one above the list; or in the folder that the options name.
  std::optional<ImagePlace> as_written(const std::vector<std::string>& entries) const;
  /// Also in the folders near the list, with an extension, or without their first folders. Throws
  /// UsageError if several places fit.
  std::optional<ImagePlace> by_search(const std::vector<std::string>& entries);

  /// Whether they are addresses, and the options name no folder to take instead.
  bool are_addresses(const std::vector<std::string>& entries) const;

  /// Makes `by_search` start one folder higher. False if it cannot.
  bool move_search_up();

  bool exists(const ImagePlace& place, const std::string& entry) const;

 private:
  const std::vector<std::string>& folders_near();
  std::optional<ImagePlace> fit_in(const std::string& folder, const std::string& entry) const;

  const Store& store_;
  std::string list_path_;
  std::vector<std::string> starts_;
  bool is_given_;
  std::vector<std::string> near_;
};

/// Adds a list's files to the findings.
class ListedImages {
 public:
  ListedImages(ImagePlace place, Findings& findings)
      : place_(std::move(place)), findings_(findings) {}

  void add(const std::string& entry, std::int64_t label);
  void finish();

 private:
  std::string with_stored_extension(const std::string& key);

  ImagePlace place_;
  Findings& findings_;
  std::optional<std::string> common_;
  std::set<std::string> folders_;
  // By the folder and the stem, for ids.
  std::map<std::string, std::unordered_map<std::string, std::string>> names_;
};

}  // namespace feedbench
