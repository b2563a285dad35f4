#pragma once

#include <string>
#include <string_view>

/// Paths of the form "scheme://host/name".
namespace feedbench {

/// "s3" for "s3://bucket/key"; empty for a path of this machine.
std::string_view scheme_of(std::string_view path);

inline bool is_address(std::string_view path) { return !scheme_of(path).empty(); }

/// "s3://bucket" for "s3://bucket/key".
std::string_view origin_of(std::string_view address);

/// `text` without what may be secret in an address that it is or holds: a user name and password,
/// and the query of an http or https one. Of WebDataset's "pipe:COMMAND", only the program's name
/// is left. Any other text is returned as it is.
std::string without_secrets(std::string_view text);

/// Throws UsageError if `path`, which is to be written to, is an address.
void require_local_output(const std::string& path);

}  // namespace feedbench
