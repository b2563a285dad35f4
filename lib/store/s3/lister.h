#pragma once

#include "store/http/transport.h"
#include "store/objects/catalog.h"
#include "store/objects/folder_lister.h"
#include "store/s3/bucket_origin.h"
#include "store/s3/listing.h"

namespace feedbench::s3 {

/// Lists a bucket's keys as folders.
class Lister final : public objects::FolderLister {
 public:
  Lister(http::Transport& transport, BucketOrigin& origin, objects::Catalog& catalog)
      : transport_(transport), origin_(origin), catalog_(catalog) {}

  /// ENOENT if no key starts with it. It takes one small page.
  int find_folder(const std::string& folder) const;
  int list_folder(const std::string& folder) const override;
  int list_trees(std::vector<std::string> folders) const override;

 private:
  using Parameters = std::map<std::string, std::string>;
  using Listings = std::map<std::string, objects::Listing>;

  // `each` files a key's path in the listings.
  int list_into(
      const std::string& folder, const Parameters& parameters, const std::vector<KeySpan>& spans,
      const Listings& start,
      const std::function<void(const std::string&, const ListedKey&, Listings&)>& each) const;

  http::Transport& transport_;
  BucketOrigin& origin_;
  objects::Catalog& catalog_;
};

}  // namespace feedbench::s3
