#include "readers/formats/arrays/deflated_member.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/arithmetic.h"
#include "feedbench/readers/scan.h"
#include "readers/seek_points.h"

namespace feedbench::arrays {
namespace {

constexpr std::array<std::uint8_t, 10> kBareGzipHeader = {0x1F, 0x8B, 8};
constexpr std::uint64_t kLeastPointSpacing = 512 << 10;
constexpr std::uint64_t kMostPointsInMember = 8192;

// The member as a gzip file, so that its CRC is checked too.
class MemberAsGzip final : public ChunkSource {
 public:
  MemberAsGzip(const ShardBytes& file, const zip::Member& member, std::uint64_t data_offset)
      : file_(file),
        left_{data_offset, member.stored_bytes},
        trailer_{member.crc, static_cast<std::uint32_t>(member.size)} {}

  Bytes next() override {
    constexpr std::uint64_t kReadBytes = 4 << 20;
    if (!std::exchange(has_started_, true)) return kBareGzipHeader;
    if (left_.size == 0)
      return std::exchange(has_ended_, true)
                 ? Bytes()
                 : Bytes(reinterpret_cast<const std::uint8_t*>(trailer_.data()), sizeof trailer_);
    latest_ = file_.read(left_.offset, std::min(left_.size, kReadBytes));
    left_ = {left_.offset + latest_.bytes.size(), left_.size - latest_.bytes.size()};
    return latest_.bytes;
  }

 private:
  const ShardBytes& file_;
  ByteRange left_;
  std::array<std::uint32_t, 2> trailer_;
  HeldBytes latest_;
  bool has_started_ = false;
  bool has_ended_ = false;
};

class DeflatedStorage final : public Storage {
 public:
  DeflatedStorage(std::shared_ptr<const SeekPoints> points, ByteRange data,
                  std::uint64_t header_bytes, std::uint64_t row_bytes,
                  const Decompressor& decompressor)
      : points_(std::move(points)),
        data_(data),
        header_bytes_(header_bytes),
        row_bytes_(row_bytes),
        decompressor_(decompressor) {}

  std::vector<ByteRange> ranges_of(Rows rows) const override {
    const std::uint64_t start =
        points_->stored_start(point_of(rows.first)) - kBareGzipHeader.size();
    const std::uint64_t end =
        std::min(points_->stored_end(start_of(rows.end())) - kBareGzipHeader.size(), data_.size);
    return {{data_.offset + start, end - start}};
  }

  HeldBytes values_of(Rows rows, std::span<const Bytes> fetched) const override {
    const std::size_t point = point_of(rows.first);
    const std::shared_ptr<Buffer> room =
        decompressor_.room_for(start_of(rows.end()) - points_->inflated_start(point));
    require_sound(points_->inflate(point, fetched[0], {room->data(), room->size()}) == room->size(),
                  "the compressed data");
    return {room->bytes().last(rows.count * row_bytes_), room};
  }

  std::uint64_t end_of_block(std::uint64_t row) const override {
    return divide_up(points_->inflated_end(point_of(row)) - header_bytes_, row_bytes_);
  }

 private:
  std::uint64_t start_of(std::uint64_t row) const { return header_bytes_ + row * row_bytes_; }
  std::size_t point_of(std::uint64_t row) const { return points_->point_before(start_of(row)); }

  std::shared_ptr<const SeekPoints> points_;
  ByteRange data_;
  std::uint64_t header_bytes_;
  std::uint64_t row_bytes_;
  Decompressor decompressor_;
};

}  // namespace

StoragePointer deflated_storage(const ShardBytes& file, const zip::Member& member,
                                std::uint64_t data_offset, std::uint64_t header_bytes,
                                const ArrayShape& shape, const ArrayContext& context) {
  const ShardOptions& options = context.options;
  const auto find_points = [&](std::size_t /*file*/, const std::stop_token& stop) {
    MemberAsGzip stored(file, member, data_offset);
    SeekPointFinder finder(stored, std::max(kLeastPointSpacing, member.size / kMostPointsInMember),
                           options.limits.max_inflate_bytes);
    std::uint64_t inflated = 0;
    for (Bytes more = finder.next(); !more.empty(); more = finder.next()) {
      if (stop.stop_requested()) return std::string();
      require_sound((inflated += more.size()) <= member.size, "the compressed data");
      finder.note_progress();
    }
    const std::optional<SeekPoints> points = finder.finish();
    require_sound(points.has_value(), "the compressed data");
    return points ? points->serialised() : "";
  };
  const std::string found =
      scan_once(*options.store, {file.path()}, fmt::format("npz 1 {}", data_offset), find_points,
                options.on_wait)[0];
  std::string_view text = found;
  auto points = SeekPoints::parse(text);
  require_sound(points && points->inflated_bytes() == member.size, "the compressed data");
  return std::make_shared<DeflatedStorage>(
      std::move(points), ByteRange{data_offset, member.stored_bytes}, header_bytes,
      shape.row().size_bytes(), context.decompressor);
}

}  // namespace feedbench::arrays
