#include "store/hub/hub_address.h"

#include <algorithm>

#include "store/http/message.h"

namespace feedbench::hub {
namespace {

constexpr std::string_view kDatasets = "hf://datasets/";

bool is_hub_name(std::string_view name) {
  return name.find_first_not_of('.') != std::string_view::npos &&
         http::percent_encoded(name) == name;
}

// Takes it off the front of `rest`, which then starts at a slash or is empty.
std::string_view take_part(std::string_view& rest, std::size_t from = 0) {
  const std::string_view part = rest.substr(0, rest.find('/', from));
  rest.remove_prefix(part.size());
  return part;
}

}  // namespace

std::optional<HubAddress> HubAddress::parse(std::string_view path) {
  if (!path.starts_with(kDatasets)) return std::nullopt;
  std::string_view rest = path.substr(kDatasets.size());
  const std::string_view owner = take_part(rest);
  if (rest.empty()) return std::nullopt;
  const std::size_t name_end = std::min(rest.find_first_of("@/", 1), rest.size());
  const std::string_view name = rest.substr(1, name_end - 1);
  rest.remove_prefix(name_end);
  if (!is_hub_name(owner) || !is_hub_name(name)) return std::nullopt;
  HubAddress address{std::string(owner).append("/").append(name)};
  if (rest.starts_with('@')) {
    // As in huggingface_hub, only these two kinds of revision may be given with their slashes.
    std::size_t kind_size = 0;
    for (const std::string_view kind : {"@refs/convert/", "@refs/pr/"})
      kind_size = rest.starts_with(kind) ? kind.size() : kind_size;
    address.revision = http::percent_decoded(take_part(rest, kind_size).substr(1));
    if (address.revision.find_first_not_of('.') == std::string::npos) return std::nullopt;
  }
  address.path = rest.substr(rest.empty() ? 0 : 1);
  return address;
}

std::string HubAddress::root() const {
  return std::string(kDatasets) + repository + (revision.empty() ? "" : "@") +
         http::percent_encoded(revision) + "/";
}

}  // namespace feedbench::hub
