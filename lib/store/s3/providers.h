#pragma once

#include <optional>

#include "store/s3/settings.h"
#include "store/s3/signature.h"

/// Where credentials come from.
namespace feedbench::s3 {

struct Grant {
  Keys keys;
  std::optional<std::time_t> expires;
  std::string source;  ///< For messages, such as "the environment".
};

/// From the first source that is set up; unset if none is. One that is set up and fails is an
/// Error, since the next would be somebody else's credentials.
std::optional<Grant> find_credentials(const Settings& settings);

/// The service that hands out an instance's role; empty where none may be asked. `root` prefixes
/// /sys, for saved trees.
std::string instance_role_endpoint(const Settings& settings, const std::string& root = "");

/// What a credential_process prints, or a role's service answers. Unset if it is not that.
std::optional<Grant> parse_grant(const std::string& json);

}  // namespace feedbench::s3
