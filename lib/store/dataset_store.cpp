#include "feedbench/store/dataset_store.h"

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>

#include "feedbench/core/address.h"
#include "store/block_cache.h"
#include "store/objects/object_store.h"
#include "store/table.h"

namespace feedbench {

struct DatasetStore::State {
  struct Failure {
    std::string path;
    const char* action;
    int error;
  };

  // Returns whether it reaches beyond the file.
  bool note(const std::string& path, const char* action, int error) {
    if (fault_of(error) == Fault::file) return false;
    const MutexLock lock(mutex);
    if (is_opening && !first_failure) first_failure = {path, action, error};
    return true;
  }

  void throw_if_failed() {
    const MutexLock lock(mutex);
    if (!first_failure) return;
    errno = first_failure->error;
    throw_errno(first_failure->path, first_failure->action);
  }

  // Made on first use, so that local data pays nothing for it.
  std::shared_ptr<const objects::ObjectStore> objects() {
    const MutexLock lock(mutex);
    if (!made_objects) made_objects = std::make_shared<objects::ObjectStore>();
    return made_objects;
  }

  BlockCache cache;
  Mutex mutex;
  std::shared_ptr<const objects::ObjectStore> made_objects FEEDBENCH_GUARDED_BY(mutex);
  bool is_opening FEEDBENCH_GUARDED_BY(mutex) = true;
  std::optional<Failure> first_failure FEEDBENCH_GUARDED_BY(mutex);
};

DatasetStore::DatasetStore() : state_(std::make_unique<State>()) {}
DatasetStore::~DatasetStore() = default;

std::shared_ptr<const Store> DatasetStore::store_for(const std::string& path) const {
  const std::shared_ptr<const Store> shared = shared_store_of(path);
  return shared ? shared : state_->objects();
}

std::vector<std::string> DatasetStore::finish_opening() {
  state_->cache.close();
  state_->throw_if_failed();
  const MutexLock lock(state_->mutex);
  state_->is_opening = false;
  return state_->made_objects ? state_->made_objects->notes() : std::vector<std::string>();
}

EntryStatus DatasetStore::status(const std::string& path) const {
  if (const auto shared = shared_store_of(path)) return shared->status(path);
  state_->throw_if_failed();
  const EntryStatus status = state_->objects()->status(path);
  if (!state_->note(path, "open", status.error)) return status;
  errno = status.error;
  throw_errno(path, "open");
}

Store::FolderId DatasetStore::list(const std::string& folder, const EachEntry& each) const {
  if (const auto shared = shared_store_of(folder)) return shared->list(folder, each);
  state_->throw_if_failed();
  const int error = state_->objects()->fetch_listing(folder);
  if (error == 0) return state_->objects()->list(folder, each);
  state_->note(folder, "list", error);
  errno = error;
  throw_errno(folder, "list");
}

void DatasetStore::read(Read& read) const {
  if (const auto shared = shared_store_of(read.path)) return shared->read(read);
  {
    // Each of a thousand shards would otherwise wait the outage out.
    const MutexLock lock(state_->mutex);
    read.error = state_->first_failure ? state_->first_failure->error : 0;
  }
  if (read.error != 0) return read.buffer->resize(0);
  state_->cache.read(*state_->objects(), read);
  state_->note(read.path, "read", read.error);
}

MountInfo DatasetStore::mount_of(const std::string& path) const {
  return store_for(path)->mount_of(path);
}

std::optional<std::string> DatasetStore::local_path(const std::string& path) const {
  return store_for(path)->local_path(path);
}

std::string DatasetStore::path_for(const std::string& address) const {
  const std::shared_ptr<const Store> store = store_for(address);
  if (store != shared_store_of("")) return store->path_for(address);
  const std::size_t colon = address.find(":/");
  const bool is_command = address.starts_with("pipe:");
  if (std::error_code error;
      (colon == std::string::npos && !is_command) || std::filesystem::exists(address, error))
    return address;
  if (is_command) {
    throw UsageError(without_secrets(address) +
                     ": commands are not run: give the s3://, http:// or https:// address itself");
  }
  if (is_address(address) || without_secrets(address) != address) {
    throw UsageError(fmt::format(
        "{}: only s3://, hf://, http:// and https:// addresses can be read, in lower case; "
        "for another store that "
        "speaks S3, give s3://BUCKET/PREFIX and set AWS_ENDPOINT_URL",
        without_secrets(address)));
  }
  if (objects::ObjectStore::takes(address.substr(0, colon) + "://")) {
    throw UsageError(address.substr(0, colon) +
                     ":/ lacks its second slash, which a pathlib.Path drops: give a string");
  }
  return address;
}

void DatasetStore::list_ahead(const std::vector<std::string>& folders) const {
  if (!folders.empty()) store_for(folders[0])->list_ahead(folders);
}

}  // namespace feedbench
