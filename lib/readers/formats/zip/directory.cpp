#include "readers/formats/zip/directory.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "feedbench/readers/shard_reader.h"

namespace feedbench::zip {
namespace {

constexpr const char* kDirectory = "its directory";
constexpr std::uint64_t kEndBytes = 22;
constexpr std::uint64_t kLocatorBytes = 20;
constexpr std::uint64_t kEnd64Bytes = 56;
constexpr std::uint64_t kEntryBytes = 46;
constexpr std::uint64_t kLocalHeaderBytes = 30;
// Of a name, an extra field or a comment.
constexpr std::uint64_t kLongestPart = 65535;

struct DirectoryPlace {
  std::uint64_t offset;
  std::uint64_t size;
  std::uint64_t shift;  // Bytes that were put in front of the archive after it was written.
};

// Unset if the end record is not among the last `size` bytes.
std::optional<std::uint64_t> find_end_record(const ShardBytes& file, std::uint64_t size) {
  const std::uint64_t start = file.size() - std::min(file.size(), size);
  const HeldBytes tail = file.read_up_to(start, size);
  if (tail.bytes.size() < kEndBytes) return std::nullopt;
  const std::size_t at = as_text(tail.bytes).rfind("PK\5\6", tail.bytes.size() - kEndBytes);
  return at == std::string_view::npos ? std::nullopt : std::optional(start + at);
}

DirectoryPlace find_directory(const ShardBytes& file) {
  auto found = find_end_record(file, kEndBytes);
  if (!found) found = find_end_record(file, kEndBytes + kLongestPart);
  if (!found)
    throw Damage("it does not end as a zip archive does: it is cut short, or something else");
  std::uint64_t end = *found;
  const HeldBytes record = file.read(end, kEndBytes);
  std::uint64_t disk = number_at<std::uint16_t>(record.bytes, 4);
  std::uint64_t size = number_at<std::uint32_t>(record.bytes, 12);
  std::uint64_t offset = number_at<std::uint32_t>(record.bytes, 16);
  if (constexpr std::uint64_t kBoth = kEnd64Bytes + kLocatorBytes; end >= kBoth) {
    const HeldBytes wide = file.read(end - kBoth, kBoth);
    if (as_text(wide.bytes).starts_with("PK\6\6") &&
        as_text(wide.bytes).substr(kEnd64Bytes).starts_with("PK\6\7")) {
      end -= kBoth;
      disk = number_at<std::uint32_t>(wide.bytes, 16);
      size = number_at<std::uint64_t>(wide.bytes, 40);
      offset = number_at<std::uint64_t>(wide.bytes, 48);
    }
  }
  if (disk != 0)
    throw UsageError(file.path() +
                     ": it is part of a split archive: join the parts with 'zip -s 0' first");
  require_sound(size <= end && offset <= end - size, kDirectory);
  // Before memory is set aside for a size that may be false.
  require_sound(size == 0 || as_text(file.read(end - size, 4).bytes) == "PK\1\2", kDirectory);
  return {end - size, size, end - size - offset};
}

// A field that is all ones has its value in extra field 1.
void widen(Member& member, ByteCursor extras) {
  while (extras.rest.size() >= 4) {
    const auto id = extras.number<std::uint16_t>();
    const std::size_t size = extras.number<std::uint16_t>();
    ByteCursor values{extras.take(std::min(size, extras.rest.size()))};
    if (id != 1) continue;
    for (std::uint64_t* field : {&member.size, &member.stored_bytes, &member.offset}) {
      if (*field == UINT32_MAX) *field = values.number<std::uint64_t>();
    }
  }
}

std::string method_problem(std::uint16_t method) {
  static const std::map<std::uint16_t, const char*> names = {
      {9, "Deflate64"}, {12, "bzip2"}, {14, "LZMA"}, {93, "zstd"}, {95, "xz"}, {98, "PPMd"}};
  return fmt::format("it is compressed with {}, which is not supported: unpack the archive first",
                     names.contains(method) ? names.at(method) : fmt::format("method {}", method));
}

}  // namespace

Directory::Directory(const ShardBytes& file) {
  const DirectoryPlace place = find_directory(file);
  const HeldBytes entries = file.read(place.offset, place.size);
  // By its size, since writers without zip64 let the count of entries wrap around.
  for (ByteCursor cursor{entries.bytes}; !cursor.rest.empty();) {
    const Bytes entry = cursor.take(kEntryBytes);
    require_sound(as_text(entry).starts_with("PK\1\2"), kDirectory);
    Member member{.offset = number_at<std::uint32_t>(entry, 42),
                  .stored_bytes = number_at<std::uint32_t>(entry, 20),
                  .size = number_at<std::uint32_t>(entry, 24),
                  .crc = number_at<std::uint32_t>(entry, 16),
                  .method = number_at<std::uint16_t>(entry, 10),
                  .is_encrypted = (number_at<std::uint16_t>(entry, 8) & 1) != 0};
    std::string name(as_text(cursor.take(number_at<std::uint16_t>(entry, 28))));
    widen(member, {cursor.take(number_at<std::uint16_t>(entry, 30))});
    cursor.take(number_at<std::uint16_t>(entry, 32));
    member.offset += place.shift;
    std::replace(name.begin(), name.end(), '\\', '/');
    names.add(name);
    members.push_back(member);
  }

  // Only a local header says how long it is, so a member is read up to the next one.
  std::vector<Member*> by_offset(members.size());
  std::iota(by_offset.begin(), by_offset.end(), members.data());
  std::stable_sort(by_offset.begin(), by_offset.end(),
                   [](const Member* a, const Member* b) { return a->offset > b->offset; });
  std::uint64_t next = place.offset;
  for (Member* member : by_offset) {
    member->offset = std::min(member->offset, next);
    member->span = std::min(next - member->offset, std::min(member->stored_bytes, next) +
                                                       kLocalHeaderBytes + 2 * kLongestPart);
    next = member->offset;
  }
}

std::uint64_t start_of_data(const Member& member, Bytes span) {
  if (member.method != kStored && member.method != kDeflated)
    throw Damage(method_problem(member.method));
  require_sound(as_text(span).starts_with("PK\3\4"), "its header");
  return kLocalHeaderBytes + number_at<std::uint16_t>(span, 26) +
         number_at<std::uint16_t>(span, 28);
}

HeldBytes extract(const Member& member, Bytes span, const Limits& limits,
                  const Decompressor& decompressor) {
  if (const std::uint64_t size = std::max(member.size, member.stored_bytes);
      size > limits.max_record_bytes)
    throw Damage(oversize_problem(size, limits));
  const std::uint64_t start = start_of_data(member, span);
  HeldBytes content = decompressor.inflate(member.method == kStored ? Codec::none : Codec::deflate,
                                           slice_of(span, start, member.stored_bytes), member.size);
  if (crc32_of(content.bytes) != member.crc) throw Damage("it is damaged: the CRC does not match");
  return content;
}

}  // namespace feedbench::zip
