#pragma once

#include <optional>
#include <string>
#include <vector>

#include "store/http/transport.h"
#include "store/hub/hub_origin.h"
#include "store/objects/catalog.h"
#include "store/objects/folder_lister.h"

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

class HubLister final : public objects::FolderLister {
 public:
  HubLister(http::Transport& transport, HubOrigin& origin, objects::Catalog& catalog)
      : transport_(transport), origin_(origin), catalog_(catalog) {}

  int list_folder(const std::string& folder) const override;
  /// In one listing of the folder that holds them.
  int list_trees(std::vector<std::string> folders) const override;

 private:
  int find_commit(const HubAddress& address) const;
  int list_tree(const std::string& folder, bool with_all_below) const;

  http::Transport& transport_;
  HubOrigin& origin_;
  objects::Catalog& catalog_;
};

}  // namespace feedbench::hub
