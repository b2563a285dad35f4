#include <algorithm>
#include <deque>
#include <limits>

#include "feedbench/core/error.h"
#include "feedbench/core/mutex.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/format.h"
#include "feedbench/readers/video.h"
#include "readers/formats/built_in.h"

namespace feedbench {
namespace {

// Half a block is lost to each file.
constexpr std::uint32_t kFileOverheadBytes = 2048;

struct FormatTable {
  Mutex mutex;
  // A deque, so that a row stays where it is. The first three are in DatasetFormat's order.
  std::deque<Format> rows FEEDBENCH_GUARDED_BY(mutex) = {
      {.name = "files", .written_overhead_bytes = kFileOverheadBytes},
      tfrecord_format(),
      tar_format(),
      zip_format(),
      lmdb_format(),
      parquet_format(),
      arrow_format(),
      video_format(),
      npy_format(),
      hdf5_format(),
  };
};

// Never destroyed: a loader's threads may outlive main.
FormatTable& format_table() {
  static auto* const table = new FormatTable;
  return *table;
}

template <class Test>
std::optional<DatasetFormat> first_format(const Test& test) {
  for (const DatasetFormat format : shard_formats()) {
    if (test(format_of(format))) return format;
  }
  return std::nullopt;
}

}  // namespace

DatasetFormat register_format(Format format) {
  if (format.name.empty() || !format.recognise || !format.open)
    throw UsageError("a format needs a name, recognise and open");
  if (format.title.empty()) format.title = format.name;
  FormatTable& table = format_table();
  const MutexLock lock(table.mutex);
  for (const Format& row : table.rows) {
    if (row.name == format.name)
      throw UsageError("there is a format '" + format.name + "' already");
  }
  if (table.rows.size() > std::numeric_limits<std::uint8_t>::max())
    throw UsageError("the table of formats is full");
  table.rows.push_back(std::move(format));
  return static_cast<DatasetFormat>(table.rows.size() - 1);
}

const Format& format_of(DatasetFormat format) {
  FormatTable& table = format_table();
  const MutexLock lock(table.mutex);
  return table.rows.at(static_cast<std::size_t>(format));
}

std::string_view name_of(DatasetFormat format) { return format_of(format).name; }

std::vector<DatasetFormat> shard_formats() {
  FormatTable& table = format_table();
  const MutexLock lock(table.mutex);
  std::vector<DatasetFormat> formats(table.rows.size() - 1);
  for (std::size_t i = 0; i < formats.size(); ++i) formats[i] = static_cast<DatasetFormat>(i + 1);
  return formats;
}

std::optional<DatasetFormat> find_format(std::string_view name) {
  return first_format([&](const Format& row) { return row.name == name; });
}

std::optional<DatasetFormat> format_of_content(Bytes head) {
  return first_format([&](const Format& row) { return row.recognise(head); });
}

// The mark that comes last decides, as in "train-00000-of-00008.tar".
std::optional<DatasetFormat> format_of_file_name(std::string_view name) {
  const std::string lower = lower_case(name);
  std::optional<DatasetFormat> found;
  std::size_t latest = 0;
  for (const DatasetFormat format : shard_formats()) {
    for (const std::string& mark : format_of(format).name_marks) {
      const std::size_t at = lower.rfind(mark);
      if (at != std::string::npos && at >= latest) found = format, latest = at;
    }
  }
  return found;
}

}  // namespace feedbench
