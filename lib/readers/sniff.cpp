#include "readers/sniff.h"

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/image_format.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/scan.h"
#include "readers/byte_stream.h"
#include "readers/store_source.h"

namespace feedbench {
namespace {

// How far the search for one good sample goes.
constexpr int kShardsTried = 16;
constexpr std::size_t kRecordsPerShard = 1000;
constexpr std::uint64_t kBytesPerShard = 64 << 20;

// Tries the shard that starts at `unit`, and moves `unit` past it.
std::optional<std::string> why_no_samples_in_shard(const Reader& reader, const Store& store,
                                                   std::size_t& unit) {
  const std::string path = reader.path(unit);
  std::string reason;
  bool found = false;
  std::size_t seen = 0;
  std::uint64_t bytes = 0;
  const auto goes_on = [&] { return !found && seen < kRecordsPerShard && bytes < kBytesPerShard; };
  for (; !found && unit < reader.units().size() && reader.path(unit) == path; ++unit) {
    if (!goes_on()) continue;
    const std::uint64_t before = bytes;
    const auto look_at = [&](std::span<const Record> records, std::uint64_t read) {
      for (const Record& record : records) {
        found = found || !record.defect;
        if (seen++ == 0 && record.defect) reason = record.defect->reason;
      }
      bytes = before + read;
      return goes_on();
    };
    const std::string why_empty = scan_unit(reader, store, unit, look_at, [&](const Gap& gap) {
      if (seen++ == 0) reason = gap.reason;
    });
    if (seen == 0) reason = why_empty;
    found = found || reason.empty();
  }
  return found ? std::nullopt : std::optional(reason);
}

}  // namespace

Sniffed sniff_file(const Store& store, const std::string& path) {
  StoreSource source(store, path, kPageBytes);
  ByteStream bytes(source, Limits().max_inflate_bytes);
  const Bytes head = bytes.peek(512);
  if (source.error() != 0) return {FileKind::unreadable, {}, source.error()};
  if (head.empty()) return {bytes.failure().empty() ? FileKind::empty : FileKind::other};
  // Only its name tells an archive of arrays from any other.
  if (extension_of(path) == "npz") return {FileKind::shard, format_of_file_name(".npz")};
  if (const auto format = format_of_content(head)) return {FileKind::shard, format};
  if (sniff_image(head) != ImageFormat::unknown) return {FileKind::image};
  if (!lfs_pointer_problem(head).empty()) return {FileKind::lfs_pointer};
  if (std::string problem = foreign_format_problem(head);
      !problem.empty() && !is_utf16(as_text(head)))
    return {FileKind::foreign, {}, 0, std::move(problem)};
  const std::string_view text = as_text(head);
  return {is_utf16(text) || text.find('\0') == std::string_view::npos ? FileKind::text
                                                                      : FileKind::other};
}

std::optional<std::string> why_no_samples(const Reader& reader, const Store& store) {
  std::optional<std::string> first_reason;
  std::size_t unit = 0;
  for (int shard = 0; shard < kShardsTried && unit < reader.units().size(); ++shard) {
    const auto reason = why_no_samples_in_shard(reader, store, unit);
    if (!reason) return std::nullopt;
    if (!first_reason) first_reason = reason;
  }
  return first_reason;
}

}  // namespace feedbench
