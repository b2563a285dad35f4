#include "feedbench/store/store.h"

#include <cerrno>
#include <limits>

namespace feedbench {

EngineChoice Store::choose_engine(const std::string& name, int depth) const {
  const auto kind = parse_named<EngineKind>("engine", name);
  if (kind == EngineKind::uring)
    throw UsageError("io_uring reads only files of this machine: use the asio engine");
  return feedbench::choose_engine(kind == EngineKind::sync ? name : name_of(EngineKind::asio),
                                  depth);
}

std::unique_ptr<Engine> Store::make_engine(const EngineChoice& choice) const {
  return make_thread_pool_engine(choice.depth, [this](Read& one) { read(one); });
}

void Store::evict(const std::vector<std::string>& /*paths*/) const {}

MountInfo Store::mount_of(const std::string& path) const {
  const std::size_t scheme_end = path.find("://");
  MountInfo mount{.backing = Backing::service};
  mount.facts.type = scheme_end == std::string::npos ? "store" : path.substr(0, scheme_end);
  mount.facts.source = path.substr(0, path.find('/', scheme_end + 3));
  mount.facts.point = mount.device_number = mount.facts.source;
  return mount;
}

std::optional<std::string> Store::local_path(const std::string& /*path*/) const {
  return std::nullopt;
}

std::optional<std::string> read_whole(const Store& store, const std::string& path) {
  Buffer buffer;
  Read read{
      .path = path, .max_bytes = std::numeric_limits<std::uint64_t>::max(), .buffer = &buffer};
  store.read(read);
  if (read.error == 0) return std::string(as_text(buffer.bytes()));
  errno = read.error;
  return std::nullopt;
}

}  // namespace feedbench
