#include "feedbench/store/store.h"

#include <cerrno>
#include <limits>

#include "feedbench/core/address.h"

namespace feedbench {

EngineChoice Store::choose_engine(const std::string& name, int depth) const {
  const auto kind = parse_named<EngineKind>("engine", name);
  if (kind == EngineKind::uring)
    throw UsageError("io_uring reads only files of this machine: use the asio engine");
  return feedbench::choose_engine(kind == EngineKind::automatic ? name_of(EngineKind::asio) : name,
                                  depth);
}

std::unique_ptr<Engine> Store::make_engine(const EngineChoice& choice) const {
  return make_thread_pool_engine(choice.depth, [this](Read& one) { read(one); });
}

MountInfo Store::mount_of(const std::string& path) const {
  MountInfo mount{.backing = Backing::service};
  mount.facts.type = is_address(path) ? scheme_of(path) : "store";
  mount.facts.source = origin_of(path);
  mount.facts.point = mount.device_number = mount.facts.source;
  return mount;
}

std::optional<std::string> read_whole(const Store& store, const std::string& path,
                                      std::uint64_t max_bytes) {
  Buffer buffer;
  Read read{.path = path, .max_bytes = max_bytes, .buffer = &buffer};
  store.read(read);
  if (read.error == 0) return std::string(as_text(buffer.bytes()));
  errno = read.error;
  return std::nullopt;
}

}  // namespace feedbench
