#include "readers/formats/tfrecord/stream.h"

#include <fmt/format.h>

#include "readers/byte_stream.h"
#include "readers/formats/tfrecord/example.h"
#include "readers/formats/tfrecord/framing.h"

namespace feedbench {
namespace {

using tfrecord::kFramingBytes;
using tfrecord::kHeaderBytes;

class TfRecordStream final : public RecordStream {
 public:
  TfRecordStream(ChunkSource& source, const ShardOptions& options)
      : bytes_(source, options.limits.max_inflate_bytes), options_(options) {}

  bool read(std::vector<Record>& records) override {
    constexpr std::uint64_t kBytesPerCall = 256 << 10;
    const std::uint64_t stop = bytes_.position() + kBytesPerCall;
    while (bytes_.position() < stop) {
      if (read_one(records)) continue;
      if (!bytes_.failure().empty()) add_gap(records, {bytes_.position(), bytes_.failure()});
      return false;
    }
    return true;
  }

 private:
  bool read_one(std::vector<Record>& records) {
    const std::uint64_t offset = bytes_.position();
    const auto lose = [&](std::string reason) { add_gap(records, {offset, std::move(reason)}); };
    const auto cut_short = [&] {
      if (bytes_.ended_by_itself()) lose("the shard is cut short in this record");
      return false;
    };
    const Bytes head = bytes_.peek(kHeaderBytes);
    if (head.empty()) return false;
    if (head.size() < kHeaderBytes) return cut_short();

    const auto length = tfrecord::read_header(head);
    if (!length) {
      if (std::string pointer = lfs_pointer_problem(head); offset == 0 && !pointer.empty()) {
        lose(std::move(pointer));
        return false;
      }
      const bool found = find_header();
      lose(found ? fmt::format("the record's header is damaged; the next intact one is at byte {}",
                               bytes_.position())
           : bytes_.ended_by_itself() ? "the record's header is damaged, and no intact one follows"
                                      : "the record's header is damaged");
      return found;
    }
    if (*length > options_.limits.max_record_bytes) {
      records.push_back(Record::bad(offset, oversize_problem(*length, options_.limits)));
      return discard(*length + kFramingBytes);
    }
    const Bytes whole = bytes_.peek(*length + kFramingBytes);
    if (whole.size() < *length + kFramingBytes) return cut_short();
    Record& record = records.emplace_back(
        parse_tfrecord_body(whole.subspan(kHeaderBytes, *length + 4), options_));
    record.offset = offset;
    if (!record.defect) {
      record.copy_image(record.image);
      bytes_.note_sample();
    }
    bytes_.skip(*length + kFramingBytes);
    return true;
  }

  bool find_header() {
    for (Bytes view = bytes_.peek(kHeaderBytes); view.size() >= kHeaderBytes;
         view = bytes_.peek(kHeaderBytes * 64)) {
      std::size_t at = 0;
      while (at + kHeaderBytes <= view.size() && !tfrecord::read_header(view.subspan(at))) ++at;
      bytes_.skip(at);
      if (at + kHeaderBytes <= view.size()) return true;
    }
    return false;
  }

  bool discard(std::uint64_t size) {
    while (size > 0) {
      const std::size_t step = std::min<std::uint64_t>(size, bytes_.peek(1).size());
      if (step == 0) return false;
      bytes_.skip(step);
      size -= step;
    }
    return true;
  }

  ByteStream bytes_;
  const ShardOptions& options_;
};

}  // namespace

Record parse_tfrecord_body(Bytes body, const ShardOptions& options) {
  if (!tfrecord::payload_is_intact(body)) return Record::bad({}, "the record's data fails its CRC");
  return parse_example(body.first(body.size() - 4), options);
}

std::unique_ptr<RecordStream> make_tfrecord_stream(ChunkSource& source,
                                                   const ShardOptions& options) {
  return std::make_unique<TfRecordStream>(source, options);
}

}  // namespace feedbench
