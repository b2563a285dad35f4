#pragma once

#include <cerrno>

#include "feedbench/readers/dataset.h"
#include "feedbench/readers/scan.h"

namespace feedbench::test {

/// Holds one file, in memory.
class OneFileStore final : public Store {
 public:
  OneFileStore(std::string path, Bytes bytes) : path_(std::move(path)), bytes_(bytes) {}

  EntryStatus status(const std::string& path) const override {
    return path == path_ ? EntryStatus{0, EntryKind::file, bytes_.size()} : EntryStatus{ENOENT};
  }

  FolderId list(const std::string& folder, const EachEntry& /*each*/) const override {
    throw Error(folder + ": not a folder");
  }

  void read(Read& read) const override {
    read.error = status(read.path).error;
    const Bytes rest = bytes_.subspan(std::min<std::size_t>(read.offset, bytes_.size()));
    read.buffer->resize(std::min<std::size_t>(rest.size(), read.size.value_or(rest.size())));
    std::copy_n(rest.begin(), read.buffer->size(), read.buffer->data());
  }

 private:
  std::string path_;
  Bytes bytes_;
};

/// What came of reading a file to its end, with its fields.
struct FileContent {
  std::vector<std::string> images;
  std::size_t problems = 0;  ///< A refusal is one.
  bool kept_its_counts = true;
};

inline FileContent content_of(const std::string& path, Bytes bytes) {
  const auto store = std::make_shared<OneFileStore>(path, bytes);
  FileContent content;
  try {
    const Dataset data = open_dataset(
        {path},
        {.limits = {.max_record_bytes = 1 << 20, .max_inflate_bytes = 1 << 20}, .store = store});
    const auto reader = data.reader->with_fields({});
    for (std::size_t unit = 0; unit < reader->units().size(); ++unit) {
      scan_unit(
          *reader, *store, unit,
          [&](std::span<const Record> records, std::uint64_t /*bytes*/) {
            const std::uint32_t promised = reader->units()[unit].records;
            content.kept_its_counts =
                content.kept_its_counts && (promised == 0 || promised == records.size());
            for (const Record& record : records) {
              if (!record.defect) content.images.emplace_back(as_text(record.image));
              content.problems += record.defect ? 1 : 0;
            }
            return true;
          },
          [&](const Gap&) { ++content.problems; });
    }
  } catch (const UsageError&) {
    ++content.problems;
  }
  return content;
}

}  // namespace feedbench::test
