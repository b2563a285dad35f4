#include "store/table.h"

#include <map>

#include "feedbench/core/mutex.h"
#include "store/objects/object_store.h"
#include "store/posix/posix_store.h"

namespace feedbench {
namespace {

struct StoreTable {
  const std::shared_ptr<const Store> local = make_posix_store();
  Mutex mutex;
  std::map<std::string, std::shared_ptr<const Store>> by_scheme FEEDBENCH_GUARDED_BY(mutex);
};

// Never destroyed: a loader's threads may outlive main.
StoreTable& store_table() {
  static auto* const table = new StoreTable;
  return *table;
}

}  // namespace

void register_store(const std::string& scheme, std::shared_ptr<const Store> store) {
  if (!store) throw UsageError("register_store needs a store");
  StoreTable& table = store_table();
  const MutexLock lock(table.mutex);
  if (!table.by_scheme.insert({scheme, std::move(store)}).second)
    throw UsageError("there is a store for " + scheme + ":// already");
}

std::shared_ptr<const Store> shared_store_of(const std::string& path) {
  StoreTable& table = store_table();
  const std::size_t scheme_end = path.find("://");
  if (scheme_end == std::string::npos) return table.local;
  const MutexLock lock(table.mutex);
  const auto found = table.by_scheme.find(path.substr(0, scheme_end));
  if (found != table.by_scheme.end()) return found->second;
  return objects::ObjectStore::takes(path) ? nullptr : table.local;
}

std::shared_ptr<const Store> store_of(const std::string& path) {
  const std::shared_ptr<const Store> shared = shared_store_of(path);
  return shared ? shared : std::make_shared<objects::ObjectStore>();
}

}  // namespace feedbench
