#include "feedbench/readers/reader.h"

#include "feedbench/core/error.h"

namespace feedbench {

std::string Reader::key(std::size_t unit, std::optional<std::uint64_t> offset) const {
  return offset ? path(unit) + ":" + std::to_string(*offset) : path(unit);
}

std::string Reader::file_name(std::size_t /*unit*/, std::optional<std::uint64_t> /*offset*/) const {
  return "";
}

bool RecordStream::read_in_order(std::vector<Record>& records,
                                 const std::function<void(std::span<Record>)>& on_records,
                                 const std::function<void(Gap)>& on_gap) {
  records.clear();
  const bool more = read(records);
  std::size_t done = 0;
  for (auto& [place, gap] : gaps_) {
    on_records(std::span(records).subspan(done, place - done));
    on_gap(std::move(gap));
    done = place;
  }
  gaps_.clear();
  on_records(std::span(records).subspan(done));
  return more;
}

void Reader::unpack(std::size_t /*unit*/, Bytes bytes, std::vector<Record>& records) const {
  records.emplace_back().image = bytes;
}

void Reader::unpack_reads(std::size_t unit, std::span<const Read> /*reads*/,
                          std::vector<Record>& /*records*/) const {
  throw Error(path(unit) + ": the reader overrides reads_of but not unpack_reads");
}

void Reader::unpack_part(std::size_t unit, const Unit& /*part*/, Bytes /*bytes*/,
                         std::vector<Record>& /*records*/) const {
  throw Error(path(unit) + ": the reader overrides find_part but not unpack_part");
}

std::unique_ptr<RecordStream> Reader::open_stream(std::size_t unit, ChunkSource& /*source*/) const {
  throw Error(path(unit) + ": the reader lists a stream but does not override open_stream");
}

Bytes Reader::supply(std::size_t unit, Buffer& /*buffer*/) const {
  throw Error(path(unit) + ": the reader lists a supplied unit but does not override supply");
}

}  // namespace feedbench
