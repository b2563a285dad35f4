#include "feedbench/readers/range_reader.h"

#include <algorithm>

#include "readers/seek_points.h"

namespace feedbench {
namespace {

// Never just over 1 MiB: NFS and cloud disks would spend a whole operation on the remainder.
constexpr std::uint64_t kMaxRangeBytes = (1 << 20) - 8192;
// Reading across a larger gap costs more than another operation does.
constexpr std::uint64_t kMaxGapBytes = 64 << 10;

}  // namespace

bool RangeReader::extends_last_range(std::uint32_t file, std::uint64_t offset,
                                     std::uint32_t size) const {
  if (units_.empty()) return false;
  const Unit& last = units_.back();
  const std::uint64_t end = last.offset + last.size;
  return last.kind == Unit::Kind::range && last.file == file && last.size > 0 &&
         offset <= end + kMaxGapBytes && last.offset <= offset + size + kMaxGapBytes &&
         std::max(end, offset + size) - std::min(last.offset, offset) <= kMaxRangeBytes;
}

void RangeReader::add_record(std::uint32_t file, std::uint64_t offset, std::uint32_t size) {
  if (!extends_last_range(file, offset, size)) {
    units_.push_back({Unit::Kind::range, file, 0, offset, 0});
    first_record_.push_back(places_.size());
  }
  Unit& range = units_.back();
  if (offset < range.offset) {
    const auto earlier = static_cast<std::uint32_t>(range.offset - offset);
    for (std::size_t i = first_record_.back(); i < places_.size(); ++i) places_[i].start += earlier;
    range.offset = offset;
    range.size += earlier;
  }
  places_.push_back({static_cast<std::uint32_t>(offset - range.offset), size});
  range.size = std::max(range.size, offset + size - range.offset);
  ++range.records;
}

void RangeReader::add_inflated_record(std::uint32_t file,
                                      const std::shared_ptr<const SeekPoints>& points,
                                      std::uint64_t offset, std::uint32_t size) {
  const std::size_t point = points->point_before(offset);
  const auto last = inflations_.find(units_.size() - 1);
  if (last == inflations_.end() || last->second.points != points || last->second.point != point) {
    inflations_[units_.size()] = {points, point};
    units_.push_back({Unit::Kind::range, file, 0, points->stored_start(point), 0});
    first_record_.push_back(places_.size());
  }
  const std::uint64_t start = offset - points->inflated_start(point);
  places_.push_back({static_cast<std::uint32_t>(start), size});
  Inflation& inflation = inflations_.rbegin()->second;
  inflation.size = std::max(inflation.size, start + size);
  Unit& range = units_.back();
  range.size = std::max(range.size, points->stored_end(offset + size) - range.offset);
  ++range.records;
}

void RangeReader::add_damage(std::size_t file, std::string reason,
                             std::optional<std::uint64_t> offset) {
  add_gap_unit(file, {offset, std::move(reason)});
  first_record_.push_back(places_.size());
}

void RangeReader::add_bad_record(std::size_t file, Record record) {
  bad_records_[units_.size()] = std::move(record);
  units_.push_back({Unit::Kind::range, static_cast<std::uint32_t>(file), 1, 0, 0});
  first_record_.push_back(places_.size());
}

std::optional<std::size_t> RangeReader::record_at(std::size_t unit,
                                                  std::optional<std::uint64_t> offset) const {
  const Unit& range = units_[unit];
  if (range.kind != Unit::Kind::range || range.size == 0) return std::nullopt;
  for (std::size_t i = first_record_[unit]; i < first_record_[unit] + range.records; ++i) {
    if (range.offset + places_[i].start == offset) return i;
  }
  return std::nullopt;
}

void RangeReader::add_stream(const Unit& whole) {
  units_.push_back(whole);
  first_record_.push_back(places_.size());
}

void RangeReader::unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const {
  if (const auto bad = bad_records_.find(unit); bad != bad_records_.end())
    return records.push_back(bad->second);
  const auto found = inflations_.find(unit);
  if (found == inflations_.end()) return unpack_part(unit, units_[unit], bytes, records);
  const auto& [points, point, size] = found->second;
  const auto inflated = std::make_shared<Buffer>();
  inflated->resize(size);
  inflated->resize(points->inflate(point, bytes, {inflated->data(), size}));
  const std::size_t first = records.size();
  parse_records(unit, points->inflated_start(point), points->inflated_start(point),
                inflated->bytes(), records);
  for (Record& record : std::span(records).subspan(first)) {
    if (!record.owner) record.owner = inflated;
  }
}

std::optional<Unit> RangeReader::find_part(std::size_t unit, std::uint32_t first,
                                           std::uint32_t count) const {
  Unit part = units_[unit];
  if (part.kind != Unit::Kind::range || part.size == 0 || inflations_.contains(unit))
    return std::nullopt;
  std::uint64_t begin = part.size;
  std::uint64_t end = 0;
  for (const Place& place : std::span(places_).subspan(first_record_[unit] + first, count)) {
    begin = std::min<std::uint64_t>(begin, place.start);
    end = std::max(end, std::uint64_t{place.start} + place.size);
  }
  part.offset += begin;
  part.size = end - begin;
  return part;
}

void RangeReader::unpack_part(std::size_t unit, const Unit& part, Bytes bytes,
                              std::vector<Record>& records) const {
  parse_records(unit, units_[unit].offset, part.offset, bytes, records);
}

void RangeReader::parse_records(std::size_t unit, std::uint64_t origin, std::uint64_t bytes_offset,
                                Bytes bytes, std::vector<Record>& records) const {
  const std::size_t first = first_record_[unit];
  for (std::size_t number = first; number < first + units_[unit].records; ++number) {
    const std::uint64_t offset = origin + places_[number].start;
    const std::uint32_t size = places_[number].size;
    records.push_back(offset >= bytes_offset && offset + size <= bytes_offset + bytes.size()
                          ? parse_record(number, bytes.subspan(offset - bytes_offset, size))
                          : Record::lost("the shard ends before this record does"));
    if (!records.back().offset) records.back().offset = offset;
  }
}

}  // namespace feedbench
