#include "feedbench/readers/scan.h"

#include "feedbench/store/dataset_store.h"
#include "readers/store_source.h"

namespace feedbench {
namespace {

void throw_if_unread(const std::string& path, int error) {
  if (error != 0) throw Error(path + ": cannot read: " + errno_text(error));
}

}  // namespace

std::shared_ptr<const Store> store_of(const Reader& reader) {
  const std::string path = reader.units().empty() ? "" : reader.path(0);
  const auto opened = std::dynamic_pointer_cast<const DatasetStore>(reader.store());
  return opened ? opened->store_for(path) : store_of(path);
}

std::string scan_unit(const Reader& reader, const Store& store, std::size_t unit,
                      const RecordVisitor& visit, const std::function<void(Gap)>& on_gap) {
  if (const Gap* gap = reader.gap_of(unit)) return on_gap(*gap), gap->reason;
  const Unit& place = reader.units()[unit];
  const std::string path = reader.path(unit);
  std::vector<Record> records;
  if (place.kind == Unit::Kind::stream) {
    StoreSource source(store, path, 64 << 10);
    const auto stream = reader.open_stream(unit, source);
    bool is_wanted = true;
    const auto pass_on = [&](std::span<const Record> some) {
      throw_if_unread(path, source.error());
      is_wanted = visit(some, source.read_bytes()) && is_wanted;
    };
    while (stream->read_in_order(records, pass_on, on_gap) && is_wanted) {
    }
    return stream->why_no_records();
  }
  if (std::vector<Read> reads = reader.reads_of(unit); !reads.empty()) {
    std::vector<Buffer> buffers(reads.size());
    std::uint64_t read_bytes = 0;
    for (std::size_t i = 0; i < reads.size(); ++i) {
      reads[i].buffer = &buffers[i];
      store.read(reads[i]);
      read_bytes += buffers[i].size();
    }
    throw_if_unread(path, reads[0].error);
    reader.unpack_reads(unit, reads, records);
    visit(records, read_bytes);
    return "it holds no records";
  }
  Buffer buffer;
  Read read{.path = path, .offset = place.offset, .buffer = &buffer};
  if (place.kind == Unit::Kind::range) read.size = place.size;
  if (place.kind != Unit::Kind::supplied) store.read(read);
  throw_if_unread(path, read.error);
  const Bytes bytes =
      place.kind == Unit::Kind::supplied ? reader.supply(unit, buffer) : buffer.bytes();
  reader.unpack(unit, bytes, records);
  visit(records, bytes.size());
  return "it holds no records";
}

}  // namespace feedbench
