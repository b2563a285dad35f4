#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/http/transport.h"
#include "store/hub/hub_origin.h"
#include "store/objects/catalog.h"

namespace feedbench::hub {

struct TreeEntry {
  std::string path;  ///< In the repository.
  bool is_folder = false;
  std::uint64_t size = 0;
  std::int64_t version = 0;
};

/// One page of a listing. Unset if it is something else.
std::optional<std::vector<TreeEntry>> parse_tree(const std::string& json);

/// The address that a Link header gives for the next page; empty if there is none.
std::string next_page_in(std::string_view links);

/// Lists folders of the Hub into a Catalog. Each call returns 0 or a code for `errno_text`, and a
/// failure adds nothing.
struct HubLister {
  /// One that does not exist is listed as such.
  int list_folder(const std::string& folder) const;
  /// With all below them, in one listing of the folder that holds them.
  int list_trees(const std::vector<std::string>& folders) const;

  http::Transport& transport;
  HubOrigin& origin;
  objects::Catalog& catalog;
};

}  // namespace feedbench::hub
