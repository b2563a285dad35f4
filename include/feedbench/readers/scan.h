#pragma once

#include <functional>
#include <stop_token>

#include "feedbench/readers/reader.h"
#include "feedbench/store/store.h"

namespace feedbench {

/// The store that the reader's paths lie in.
std::shared_ptr<const Store> store_of(const Reader& reader);

/// Takes some records, which are valid only during the call, and the bytes read so far. False ends
/// the scan.
using RecordVisitor =
    std::function<bool(std::span<const Record> records, std::uint64_t read_bytes)>;

/// Reads one unit on the calling thread, without a Loader. Returns what to say if that gave no
/// record. Throws Error if a read fails.
std::string scan_unit(
    const Reader& reader, const Store& store, std::size_t unit, const RecordVisitor& visit,
    const std::function<void(Gap)>& on_gap = [](const Gap&) {});

/// Reads the whole of file number `file`, unless `stop` is requested, and says what it found.
using FileScan = std::function<std::string(std::size_t file, const std::stop_token& stop)>;

/// What `scan` says of each of `paths`. The answers are kept in the user's cache folder under
/// `recipe`, and hold until a file's size or version changes. Processes that ask at once share the
/// work. With an empty recipe, or without such a folder, nothing is kept. `on_wait` is
/// `parallel_for`'s.
std::vector<std::string> scan_once(const Store& store, const std::vector<std::string>& paths,
                                   const std::string& recipe, const FileScan& scan,
                                   const std::function<void()>& on_wait);

}  // namespace feedbench
