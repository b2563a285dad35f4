#pragma once

#include <functional>

#include "feedbench/readers/reader.h"
#include "feedbench/store/store.h"

namespace feedbench {

/// The store that the reader's paths lie in.
std::shared_ptr<const Store> store_of(const Reader& reader);

/// Takes some records, which are valid only during the call, and the bytes read so far. False ends
/// the scan.
using RecordVisitor =
    std::function<bool(const std::vector<Record>& records, std::uint64_t read_bytes)>;

/// Reads one unit on the calling thread, without a Loader. Returns what to say if that gave no
/// record. Throws Error if a read fails.
std::string scan_unit(const Reader& reader, const Store& store, std::size_t unit,
                      const RecordVisitor& visit);

}  // namespace feedbench
