#pragma once

#include <map>

#include "store/hub/hub_address.h"
#include "store/objects/web_origin.h"

namespace feedbench::hub {

/// The Hugging Face Hub: its hf:// paths, and web addresses at its endpoint. The token goes to that
/// endpoint alone, wherever a reply leads.
class HubOrigin final : public objects::Origin {
 public:
  /// `web` follows its redirects, and outlives it.
  explicit HubOrigin(objects::WebOrigin& web);

  /// Such as "https://huggingface.co".
  const std::string& endpoint() const { return endpoint_; }
  bool is_at_endpoint(std::string_view url) const;

  /// All that is read of a repository is of one commit. Empty until it is set.
  std::string commit_of(const HubAddress& address) const;
  void set_commit(const HubAddress& address, const std::string& commit);

  /// These two throw UsageError for a wrong endpoint or token.
  http::Request request(const std::string& path, const std::string& range, const std::string& tag,
                        objects::Trail& trail) override;
  http::Request with_token(http::Request request);

  http::Outcome judge(const std::string& path, const http::Reply& reply,
                      objects::Trail& trail) override;
  /// For a failure that the Hub itself gave. Unset if it does not say what is wrong.
  std::optional<http::Outcome> outcome_of(const http::Reply& reply);

  bool serves_pages() const override { return true; }
  int reported(int error) const override { return web_.reported(error); }

 private:
  std::string web_path_of(const std::string& path) const;
  const std::string& token() FEEDBENCH_REQUIRES(mutex_);

  objects::WebOrigin& web_;
  std::string endpoint_;
  mutable Mutex mutex_;
  std::optional<std::string> token_ FEEDBENCH_GUARDED_BY(mutex_);
  std::map<std::string, std::string> commits_ FEEDBENCH_GUARDED_BY(mutex_);  // By HubAddress::root.
};

}  // namespace feedbench::hub
