#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "feedbench/host/mount.h"
#include "feedbench/io/engine.h"

namespace feedbench {

enum class EntryKind : std::uint8_t {
  file,
  folder,
  other,    ///< Such as a FIFO or a device.
  link,     ///< Only in a listing. `Store::status` says what it leads to,
  unknown,  ///< and what this is.
};

struct EntryStatus {
  int error = 0;  ///< For `errno_text`.
  EntryKind kind = EntryKind::other;
  std::uint64_t size_bytes = 0;
  std::int64_t version = 0;  ///< Changes when the content does, such as the time of the last write.
};

/// Counts all that a store sends, for whatever purpose.
struct RequestMeter {
  std::atomic<std::uint64_t> sent = 0;
  std::atomic<std::uint64_t> limit = UINT64_MAX;  ///< With `sent` there, reads fail.
};

/// Holds bytes under paths whose parts are separated by slashes. Nothing ever writes to one. Every
/// method may be called from several threads at once.
///
/// Override `status`, `list` and `read`, and give it to `register_store`.
class Store {
 public:
  /// Equal for two paths that lead to one folder. Unset in a store without links.
  using FolderId = std::optional<std::pair<std::uint64_t, std::uint64_t>>;
  using EachEntry = std::function<void(std::string_view name, EntryKind kind)>;

  virtual ~Store() = default;

  /// Follows links.
  virtual EntryStatus status(const std::string& path) const = 0;

  /// Calls `each` for what lies directly in `folder`, which ends in a slash, in any order. Throws
  /// Error unless the listing is whole.
  virtual FolderId list(const std::string& folder, const EachEntry& each) const = 0;

  /// Does `read` on the calling thread, and sets all that an engine sets. A failure goes into its
  /// `error`: this never throws.
  virtual void read(Read& read) const = 0;

  /// Resolves an engine's name for this store, or throws UsageError. By default "sync" calls `read`
  /// on the decode threads, and "auto" and "asio" on a pool of threads.
  virtual EngineChoice choose_engine(const std::string& name, int depth) const;
  /// For a choice that is not blocking. The store outlives the engine.
  virtual std::unique_ptr<Engine> make_engine(const EngineChoice& choice) const;

  /// Drops these files from any cache that this machine keeps. By default there is none.
  virtual void evict(const std::vector<std::string>& /*paths*/) const {}

  /// What reports call the place of `path`. By default a service whose type is the path's scheme.
  virtual MountInfo mount_of(const std::string& path) const;

  /// Reads in flight that suit `path` when nothing has been measured.
  virtual int suited_depth(const std::string& path) const { return mount_of(path).default_depth(); }

  /// `path` as an absolute path without links, if it lies in this machine's file systems.
  virtual std::optional<std::string> local_path(const std::string& /*path*/) const { return {}; }

  /// The path for an address as a user gives it. The store keeps what is secret in it, such as a
  /// signed query, so that the path can be shown. By default the address itself.
  virtual std::string path_for(const std::string& address) const { return address; }

  /// A hint that these `folders` of one depth, and all below them, are about to be listed.
  virtual void list_ahead(const std::vector<std::string>& /*folders*/) const {}

  /// Null for a store that sends no requests.
  virtual RequestMeter* meter() const { return nullptr; }
};

/// From now on, paths that start with "`scheme`://" lie in `store`. Any thread may call it. Throws
/// UsageError if the scheme is taken.
void register_store(const std::string& scheme, std::shared_ptr<const Store> store);

/// The store that is registered for the path's scheme; or for s3, hf, http and https an object
/// store; or else this machine's file systems. An object store remembers what it has listed and
/// which versions it has read, so each call gives a new one.
std::shared_ptr<const Store> store_of(const std::string& path);

/// `store`, with every read done by an engine from `make_engine`. Without a factory, `store`
/// itself.
std::shared_ptr<const Store> with_engine(std::shared_ptr<const Store> store,
                                         EngineFactory make_engine);

/// The whole file, or nothing with errno set: to EFBIG past `max_bytes`.
std::optional<std::string> read_whole(const Store& store, const std::string& path,
                                      std::uint64_t max_bytes = UINT64_MAX);

}  // namespace feedbench
