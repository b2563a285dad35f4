#include "readers/formats/tar/sample_table.h"

#include <fmt/format.h>

#include "feedbench/core/text.h"
#include "readers/formats/tar/stream.h"

namespace feedbench::tar {
namespace {

constexpr std::size_t kHeaderBytes = 512;
constexpr std::size_t kSizeInHeader = 124;
// Padding, and the headers of a long name.
constexpr std::uint64_t kMostBytesBetweenNeighbours = 8192;
constexpr std::uint64_t kLargestNeighbourBytes = 64 << 10;

bool is_header_of(Bytes header, std::uint64_t size) {
  return starts_with_tar_header(header) &&
         std::strtoull(std::string(as_text(header.subspan(kSizeInHeader, 12))).c_str(), nullptr,
                       8) == size;
}

// Throws Error with the reason alone.
std::string read_member(const std::string& path, Place place, const ShardOptions& options) {
  if (place.size > options.limits.max_record_bytes)
    throw Error(oversize_problem(place.size, options.limits));
  Buffer buffer;
  Read read{.path = path, .offset = place.offset, .size = place.size, .buffer = &buffer};
  options.store->read(read);
  if (read.error != 0) throw Error(errno_text(read.error));
  if (buffer.size() < place.size) throw Error("the shard ends before it does");
  return std::string(as_text(buffer.bytes()));
}

}  // namespace

std::uint32_t SampleTable::number_of(const std::string& field) {
  const auto [known, is_new] = field_numbers_.try_emplace(field, fields_.size());
  if (is_new) fields_.add(field);
  return known->second;
}

Place place_to_read(const IndexedSample& sample, bool takes_large) {
  std::uint64_t begin = sample.members[0].place.offset - kHeaderBytes;
  std::uint64_t end = sample.members[0].place.end();
  std::vector<Place> small;
  for (const auto& [field, place] : sample.members) {
    if (takes_large || place.size <= kLargestNeighbourBytes) small.push_back(place);
  }
  std::sort(small.begin(), small.end(), [](Place a, Place b) { return a.offset < b.offset; });
  for (const Place place : small) {
    if (place.offset <= end + kMostBytesBetweenNeighbours) end = std::max(end, place.end());
  }
  for (auto place = small.rbegin(); place != small.rend(); ++place) {
    if (place->end() + kMostBytesBetweenNeighbours >= begin) begin = std::min(begin, place->offset);
  }
  return {begin, end - begin};
}

void SampleTable::add(std::uint32_t file, const IndexedSample& sample, Place read) {
  samples_.push_back({read.offset, sample.header_offset, sample.label, members_.size(),
                      number_of(sample.label_field), file});
  for (const auto& [field, place] : sample.members) members_.push_back({place, number_of(field)});
  keys_.add(sample.key);
}

std::span<const SampleTable::Member> SampleTable::members_of(std::size_t number) const {
  const std::size_t end =
      number + 1 < samples_.size() ? samples_[number + 1].first_member : members_.size();
  return std::span(members_).first(end).subspan(samples_[number].first_member);
}

Record SampleTable::parse(std::size_t number, Bytes bytes, const FileTable& shards,
                          const ShardOptions& options) const {
  const Sample& sample = samples_[number];
  const auto bytes_at = [&](Place place) -> std::optional<Bytes> {
    if (place.offset < sample.start || place.end() > sample.start + bytes.size()) return {};
    return bytes.subspan(place.offset - sample.start, place.size);
  };
  const std::span<const Member> members = members_of(number);
  const Member& image = members[0];
  if (!is_header_of(*bytes_at({image.place.offset - kHeaderBytes, kHeaderBytes}), image.place.size))
    return Record::bad(sample.header_offset,
                       "the member's header is damaged, or the index is stale");
  Record record{
      .image = *bytes_at(image.place), .label = sample.label, .offset = sample.header_offset};
  // A label can be changed without moving anything, so the shard has the last word.
  for (const Member& member : members.subspan(1)) {
    if (const auto label =
            member.field == sample.label_field ? bytes_at(member.place) : std::nullopt)
      record.label = parse_label(as_text(*label)).value_or(kNoLabel);
  }
  if (!options.fields) return record;

  auto extras =
      std::make_shared<Extras>(Extras{std::string(keys_[number]), std::string(fields_[image.field]),
                                      std::string(fields_[sample.label_field])});
  for (const Member& member : members) {
    const std::string field(fields_[member.field]);
    const bool is_taken = &member == &image || member.field == sample.label_field;
    if (is_taken ? !options.fields->has_named(field) : !options.fields->takes(field)) continue;
    try {
      const auto near = bytes_at(member.place);
      extras->fields.push_back(
          {field, SampleField::Texts{
                      near ? std::string(as_text(*near))
                           : read_member(shards.path(sample.file), member.place, options)}});
    } catch (const Error& error) {
      return Record::bad(sample.header_offset,
                         fmt::format("cannot read its {}: {}", quoted_name(field), error.what()));
    }
  }
  record.extras = std::move(extras);
  return record;
}

}  // namespace feedbench::tar
