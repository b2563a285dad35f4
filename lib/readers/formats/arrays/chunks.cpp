#include "readers/formats/arrays/chunks.h"

#include <algorithm>
#include "feedbench/core/arithmetic.h"

namespace feedbench::arrays {
namespace {

// Reading across a larger gap costs more than another operation does.
constexpr std::uint64_t kWidestGapInRange = 32 << 10;

class ChunkedStorage final : public Storage {
 public:
  ChunkedStorage(ChunkLayout layout, const Decompressor& decompressor)
      : layout_(std::move(layout)),
        grid_(layout_.grid()),
        chunks_in_block_(grid_.row().elements()),
        chunk_bytes_(ArrayShape{layout_.shape.type, layout_.sides}.size_bytes()),
        decompressor_(decompressor) {
    decompressor.require_within_limit(chunk_bytes_);
  }

  std::vector<ByteRange> ranges_of(Rows rows) const override {
    std::vector<ByteRange> pieces;
    for (const Chunk& chunk : chunks_of(rows)) {
      if (chunk.size > 0) pieces.push_back({chunk.offset, chunk.size});
    }
    std::ranges::sort(pieces, {}, &ByteRange::offset);
    std::vector<ByteRange> ranges;
    for (const ByteRange& piece : pieces) {
      if (ranges.empty() ||
          piece.offset > ranges.back().offset + ranges.back().size + kWidestGapInRange)
        ranges.push_back(piece);
      ByteRange& last = ranges.back();
      last.size = std::max(last.size, piece.offset + piece.size - last.offset);
    }
    return ranges;
  }

  HeldBytes values_of(Rows rows, std::span<const Bytes> fetched) const override {
    const std::vector<ByteRange> ranges = ranges_of(rows);
    const auto content_of = [&](const Chunk& chunk) {
      const auto range = std::ranges::upper_bound(ranges, chunk.offset, {}, &ByteRange::offset) - 1;
      const Bytes stored =
          slice_of(fetched[range - ranges.begin()], chunk.offset - range->offset, chunk.size);
      HeldBytes content =
          undo_filters(layout_.filters, chunk.skipped_filters, stored, chunk_bytes_, decompressor_);
      require_sound(content.bytes.size() == chunk_bytes_, "a chunk");
      return content;
    };
    const std::span<const Chunk> chunks = chunks_of(rows);
    const std::uint64_t row_bytes = layout_.shape.row().size_bytes();
    const std::uint64_t expected = end_chunk_of(rows) - first_chunk_of(rows);
    const bool is_all_written =
        chunks.size() == expected && std::ranges::all_of(chunks, &Chunk::size);
    if (is_all_written && expected == 1 && chunk_bytes_ / rows_in_chunk() == row_bytes) {
      const HeldBytes content = content_of(chunks[0]);
      return {
          content.bytes.subspan(rows.first % rows_in_chunk() * row_bytes, rows.count * row_bytes),
          content.owner};
    }
    const std::shared_ptr<Buffer> values = decompressor_.room_for(rows.count * row_bytes);
    const std::uint64_t value_bytes = layout_.shape.type.size_bytes;
    if (!is_all_written)
      copy_box({{values->size() / value_bytes, 0, value_bytes}}, value_bytes,
               as_bytes(layout_.fill).data(), values->data());
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      if (chunks[i].size > 0)
        place(first_chunk_of(rows) + i, content_of(chunks[i]).bytes, rows, values->data());
    }
    return {values->bytes(), values};
  }

  std::uint64_t end_of_block(std::uint64_t row) const override {
    return (row / rows_in_chunk() + 1) * rows_in_chunk();
  }
  std::uint64_t rows_in_chunk() const override { return layout_.sides[0]; }

 private:
  std::uint64_t first_chunk_of(Rows rows) const {
    return rows.first / rows_in_chunk() * chunks_in_block_;
  }
  std::uint64_t end_chunk_of(Rows rows) const {
    return divide_up(rows.end(), rows_in_chunk()) * chunks_in_block_;
  }

  std::span<const Chunk> chunks_of(Rows rows) const {
    const std::span<const Chunk> all = layout_.chunks;
    return all.first(std::min(end_chunk_of(rows), all.size()))
        .subspan(std::min(first_chunk_of(rows), all.size()));
  }

  // Copies what lies in `rows` of the chunk with that number.
  void place(std::uint64_t number, Bytes content, Rows rows, std::uint8_t* values) const {
    const std::uint64_t value_bytes = layout_.shape.type.size_bytes;
    std::vector<CopiedAxis> axes(layout_.sides.size());
    const std::uint8_t* from = content.data();
    std::uint64_t from_step = value_bytes;
    std::uint64_t to_step = value_bytes;
    for (std::size_t axis = axes.size(); axis-- > 0; number /= grid_.sides[axis]) {
      const Rows wanted = axis == 0 ? rows : Rows{0, layout_.shape.sides[axis]};
      const std::uint64_t start = number % grid_.sides[axis] * layout_.sides[axis];
      const std::uint64_t first = std::max(start, wanted.first);
      axes[axis] = {std::min(start + layout_.sides[axis], wanted.end()) - first, from_step,
                    to_step};
      from += (first - start) * from_step;
      values += (first - wanted.first) * to_step;
      from_step *= layout_.sides[axis];
      to_step *= wanted.count;
    }
    copy_box(std::move(axes), value_bytes, from, values);
  }

  ChunkLayout layout_;
  ArrayShape grid_;
  std::uint64_t chunks_in_block_;
  std::uint64_t chunk_bytes_;
  Decompressor decompressor_;
};

}  // namespace

ArrayShape ChunkLayout::grid() const {
  ArrayShape counts;
  for (std::size_t axis = 0; axis < sides.size(); ++axis)
    counts.sides.push_back(shape.sides[axis] / sides[axis] +
                           (shape.sides[axis] % sides[axis] > 0 ? 1 : 0));
  return counts;
}

StoragePointer chunked_storage(const ShardBytes& file, ChunkLayout layout,
                               const Decompressor& decompressor) {
  if (!std::ranges::all_of(
          layout.chunks, [&](const Chunk& chunk) { return file.holds(chunk.offset, chunk.size); }))
    throw Damage("it is cut short or damaged: a chunk lies past its end");
  return std::make_shared<ChunkedStorage>(std::move(layout), decompressor);
}

}  // namespace feedbench::arrays
