#pragma once

#include "store/http/transport.h"
#include "store/objects/catalog.h"
#include "store/s3/bucket_origin.h"

namespace feedbench::s3 {

/// Lists a bucket's keys as folders. Folders end in a slash. Each call returns 0 or a code for
/// `errno_text`, and adds to the catalog only what is whole.
struct Lister {
  /// ENOENT if no key starts with it. It takes one small page.
  int find_folder(const std::string& folder) const;
  int list_folder(const std::string& folder) const;
  /// All below `folders`, which are of one depth, in far fewer requests than one for each.
  int list_trees(std::vector<std::string> folders) const;

  http::Transport& transport;
  BucketOrigin& origin;
  objects::Catalog& catalog;
};

}  // namespace feedbench::s3
