#pragma once

#include <vector>

#include "feedbench/core/record.h"

namespace feedbench {

/// A record on its way through the queues. They need not look at the record itself, which would be
/// a cache miss under their lock.
struct Entry {
  Entry() = default;
  explicit Entry(Record&& given)
      : is_notice(given.notice), record(std::make_unique<Record>(std::move(given))) {}

  bool is_notice = false;
  std::unique_ptr<Record> record;
  std::uint64_t position = 0;  ///< Once it has its place in the final order.
};

using Entries = std::vector<Entry>;

}  // namespace feedbench
