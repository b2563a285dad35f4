#include "readers/formats/arrow/batch.h"

#include <algorithm>
#include <numeric>

#include "feedbench/core/arithmetic.h"

namespace feedbench::arrow {
namespace {

constexpr const char* kBatch = "a record batch";

// A compressed buffer starts with its size, or with -1 if compressing gained nothing.
HeldBytes inflate_buffer(HeldBytes stored, Codec codec, const Decompressor& decompressor) {
  if (codec == Codec::none || stored.bytes.empty()) return stored;
  ByteCursor cursor{stored.bytes};
  const auto size = cursor.number<std::int64_t>();
  if (size == -1) return {cursor.rest, std::move(stored.owner)};
  return decompressor.inflate(codec, cursor.rest, static_cast<std::uint64_t>(size));
}

bool bit_at(Bytes bits, std::uint64_t index) {
  return (number_at<std::uint8_t>(bits, index / 8) >> index % 8 & 1) != 0;
}

std::int64_t integer_in(Bytes value, bool is_signed) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, value.data(), value.size());
  const std::size_t unused = 64 - 8 * value.size();
  return is_signed ? static_cast<std::int64_t>(bits << unused) >> unused
                   : static_cast<std::int64_t>(bits);
}

// All of one column in one batch but its values.
class ColumnLayout {
 public:
  ColumnLayout(const Batch& batch, const Leaf& leaf, const ShardBytes& file,
               Decompressor decompressor)
      : values_(leaf.values), codec_(batch.codec), decompressor_(std::move(decompressor)) {
    const Array& outermost = leaf.lists.empty() ? values_ : leaf.lists[0];
    require_sound(node_of(batch, outermost).length == batch.rows, kBatch);
    for (const Array& list : leaf.lists) {
      std::vector<std::uint64_t> offsets = offsets_of(batch, list, file);
      if (row_starts_.empty()) {
        row_starts_ = std::move(offsets);
        continue;
      }
      require_sound(row_starts_.back() < offsets.size(), kBatch);
      for (std::uint64_t& start : row_starts_) start = offsets[start];
      list_starts_ = std::move(offsets);
    }
    const Batch::Node node = node_of(batch, values_);
    require_sound(first_value(batch.rows) <= node.length, kBatch);
    if (node.nulls > 0) present_ = as_text(read_buffer(batch, values_.buffer, file).bytes);
    if (values_.offset_bytes > 0) value_starts_ = offsets_of(batch, values_, file);
    data = place_of(batch, values_.buffer + (values_.offset_bytes > 0 ? 2 : 1));
    const std::uint64_t needed = values_.offset_bytes == 0 && values_.fixed_size == 0
                                     ? divide_up(node.length, 8)
                                     : first_byte(node.length);
    require_sound(codec_ != Codec::none || needed <= data.size, kBatch);
  }

  // Whether some rows can be read without the others.
  bool can_be_cut() const {
    return codec_ == Codec::none && (values_.offset_bytes > 0 || values_.fixed_size > 0);
  }
  // In `data`.
  std::uint64_t byte_of_row(std::size_t row) const { return first_byte(first_value(row)); }

  Cells decode(Bytes stored, std::size_t first_row, std::size_t end_row) const {
    Cells cells;
    const HeldBytes raw = inflate_buffer({stored}, codec_, decompressor_);
    if (raw.owner) cells.owners.push_back(raw.owner);
    const std::uint64_t skipped = can_be_cut() ? byte_of_row(first_row) : 0;
    for (std::size_t row = first_row; row < end_row; ++row) {
      for (std::uint64_t i = first_value(row); i < first_value(row + 1); ++i) {
        if (std::binary_search(list_starts_.begin(), list_starts_.end(), i))
          cells.list_starts.push_back(static_cast<std::uint32_t>(cells.values()));
        if (!present_.empty() && !bit_at(as_bytes(present_), i)) continue;
        if (values_.offset_bytes == 0 && values_.fixed_size == 0) {
          cells.integers.push_back(bit_at(raw.bytes, i) ? 1 : 0);
        } else {
          add_value(slice_of(raw.bytes, first_byte(i) - skipped, first_byte(i + 1) - first_byte(i)),
                    cells);
        }
      }
      cells.end_row();
    }
    return cells;
  }

  Batch::Place data{};

 private:
  static Batch::Node node_of(const Batch& batch, const Array& array) {
    require_sound(
        array.node < batch.nodes.size() && batch.nodes[array.node].length <= kMostValuesInRun,
        kBatch);
    return batch.nodes[array.node];
  }

  static Batch::Place place_of(const Batch& batch, std::size_t buffer) {
    require_sound(buffer < batch.buffers.size(), kBatch);
    return batch.buffers[buffer];
  }

  HeldBytes read_buffer(const Batch& batch, std::size_t buffer, const ShardBytes& file) const {
    const Batch::Place place = place_of(batch, buffer);
    decompressor_.require_within_limit(place.size);
    return inflate_buffer(file.read(place.offset, place.size), codec_, decompressor_);
  }

  // One more than the array has entries, in rising order.
  std::vector<std::uint64_t> offsets_of(const Batch& batch, const Array& array,
                                        const ShardBytes& file) const {
    const std::uint64_t length = node_of(batch, array).length;
    if (length == 0) return {0};
    const HeldBytes stored =
        array.offset_bytes > 0 ? read_buffer(batch, array.buffer + 1, file) : HeldBytes();
    const Bytes bytes = slice_of(stored.bytes, 0, (length + 1) * array.offset_bytes);
    std::vector<std::uint64_t> offsets(length + 1);
    for (std::size_t i = 0; i <= length; ++i) {
      offsets[i] = array.offset_bytes == 0   ? i * array.fixed_size
                   : array.offset_bytes == 4 ? number_at<std::uint32_t>(bytes, 4 * i)
                                             : number_at<std::uint64_t>(bytes, 8 * i);
    }
    require_sound(std::is_sorted(offsets.begin(), offsets.end()), kBatch);
    return offsets;
  }

  std::uint64_t first_value(std::size_t row) const {
    return row_starts_.empty() ? row : row_starts_[row];
  }

  std::uint64_t first_byte(std::uint64_t value) const {
    return values_.offset_bytes > 0 ? value_starts_[value] : value * values_.fixed_size;
  }

  void add_value(Bytes value, Cells& cells) const {
    if (values_.type == ValueType::integer)
      return cells.integers.push_back(integer_in(value, values_.is_signed));
    if (values_.type == ValueType::float32)
      return cells.reals.push_back(number_at<float>(value, 0));
    if (values_.type == ValueType::float64)
      return cells.reals.push_back(number_at<double>(value, 0));
    cells.blobs.push_back(value);
  }

  Array values_;
  Codec codec_;
  Decompressor decompressor_;
  std::vector<std::uint64_t> row_starts_;    // Empty unless it is a list.
  std::vector<std::uint64_t> list_starts_;   // Empty unless it is a list of lists.
  std::vector<std::uint64_t> value_starts_;  // Empty for values of a fixed size.
  std::string present_;                      // Empty if no value is null.
};

}  // namespace

Batch::Batch(const Table& batch, Place body) : rows(batch.number<std::uint64_t>(0)) {
  require_sound(rows <= kMostValuesInRun, kBatch);
  for (ByteCursor cursor{batch.items(1, sizeof(Node))}; !cursor.rest.empty();)
    nodes.push_back(cursor.number<Node>());
  for (ByteCursor cursor{batch.items(2, sizeof(Place))}; !cursor.rest.empty();) {
    const auto place = cursor.number<Place>();
    require_sound(place.offset <= body.size && place.size <= body.size - place.offset, kBatch);
    buffers.push_back({body.offset + place.offset, place.size});
  }
  if (batch.has(3))
    codec = batch.table(3).number<std::uint8_t>(0) == 0 ? Codec::lz4_frame : Codec::zstd;
}

std::vector<RowRun> runs_in_batch(const Batch& batch, const Leaf& leaf, const ShardBytes& file,
                                  const Decompressor& decompressor) {
  const auto layout = std::make_shared<const ColumnLayout>(batch, leaf, file, decompressor);
  std::vector<RowRun> runs;
  for (std::size_t first = 0, end = 0; first < batch.rows; first = end) {
    Batch::Place place = layout->data;
    end = batch.rows;
    if (layout->can_be_cut()) {
      const std::uint64_t start = layout->byte_of_row(first);
      for (end = first + 1; end < batch.rows && layout->byte_of_row(end + 1) - start <= kRunBytes;)
        ++end;
      place = {place.offset + start, layout->byte_of_row(end) - start};
    }
    decompressor.require_within_limit(place.size);
    runs.push_back({first, static_cast<std::uint32_t>(end - first), place.offset, place.size,
                    [=](Bytes bytes) { return layout->decode(bytes, first, end); }});
  }
  return runs;
}

}  // namespace feedbench::arrow
