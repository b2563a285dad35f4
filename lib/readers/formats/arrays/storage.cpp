#include "readers/formats/arrays/storage.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace feedbench::arrays {
namespace {

class ContiguousStorage final : public Storage {
 public:
  ContiguousStorage(std::uint64_t offset, std::uint64_t row_bytes)
      : offset_(offset), row_bytes_(row_bytes) {}

  std::vector<ByteRange> ranges_of(Rows rows) const override {
    return {{offset_ + rows.first * row_bytes_, rows.count * row_bytes_}};
  }
  HeldBytes values_of(Rows /*rows*/, std::span<const Bytes> fetched) const override {
    return {fetched[0]};
  }

 private:
  std::uint64_t offset_;
  std::uint64_t row_bytes_;
};

class StorageInMemory final : public Storage {
 public:
  StorageInMemory(HeldBytes values, std::uint64_t row_bytes)
      : values_(std::move(values)), row_bytes_(row_bytes) {}

  std::vector<ByteRange> ranges_of(Rows /*rows*/) const override { return {}; }
  HeldBytes values_of(Rows rows, std::span<const Bytes> /*fetched*/) const override {
    return {slice_of(values_.bytes, rows.first * row_bytes_, rows.count * row_bytes_),
            values_.owner};
  }

 private:
  HeldBytes values_;
  std::uint64_t row_bytes_;
};

template <class Word, class Swap>
void swap_each(std::span<std::uint8_t> bytes, const Swap& swap) {
  for (std::size_t at = 0; at + sizeof(Word) <= bytes.size(); at += sizeof(Word)) {
    Word word{};
    std::memcpy(&word, &bytes[at], sizeof word);
    word = swap(word);
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

// The size of the numbers whose bytes have an order.
std::uint32_t word_bytes_of(ElementType type) {
  using Kind = ElementType::Kind;
  return type.kind == Kind::bytes     ? 1
         : type.kind == Kind::unicode ? 4
                                      : type.size_bytes / (type.kind == Kind::complex ? 2 : 1);
}

class ReorderedStorage final : public Storage {
 public:
  ReorderedStorage(StoragePointer stored, ArrayShape shape, std::uint32_t swapped_bytes,
                   bool is_fortran, const Decompressor& decompressor)
      : stored_(std::move(stored)),
        shape_(std::move(shape)),
        swapped_bytes_(swapped_bytes),
        is_fortran_(is_fortran),
        decompressor_(decompressor) {}

  std::vector<ByteRange> ranges_of(Rows rows) const override {
    return stored_->ranges_of(needed_for(rows));
  }

  HeldBytes values_of(Rows rows, std::span<const Bytes> fetched) const override {
    const HeldBytes stored = stored_->values_of(needed_for(rows), fetched);
    const std::shared_ptr<Buffer> room =
        decompressor_.room_for(rows.count * shape_.row().size_bytes());
    const std::span<std::uint8_t> values(room->data(), room->size());
    if (is_fortran_) {
      transpose(rows, stored.bytes, values);
    } else {
      std::ranges::copy(stored.bytes, values.begin());
    }
    if (swapped_bytes_ == 2)
      swap_each<std::uint16_t>(values, [](auto word) { return __builtin_bswap16(word); });
    if (swapped_bytes_ == 4)
      swap_each<std::uint32_t>(values, [](auto word) { return __builtin_bswap32(word); });
    if (swapped_bytes_ == 8)
      swap_each<std::uint64_t>(values, [](auto word) { return __builtin_bswap64(word); });
    return {values, room};
  }

  std::uint64_t end_of_block(std::uint64_t row) const override {
    return is_fortran_ ? shape_.rows() : stored_->end_of_block(row);
  }
  std::uint64_t rows_in_chunk() const override {
    return is_fortran_ ? shape_.rows() : stored_->rows_in_chunk();
  }

 private:
  Rows needed_for(Rows rows) const { return is_fortran_ ? Rows{0, shape_.rows()} : rows; }

  // In bands of rows, so that all of each cache line that is fetched gets used.
  void transpose(Rows rows, Bytes stored, std::span<std::uint8_t> values) const {
    constexpr std::uint64_t kBandRows = 16;
    const std::uint64_t value_bytes = shape_.type.size_bytes;
    const std::uint64_t row_bytes = shape_.row().size_bytes();
    std::vector<CopiedAxis> axes;
    std::uint64_t from_step = value_bytes * shape_.rows();
    std::uint64_t to_step = row_bytes;
    for (const std::uint64_t side : shape_.row().sides) {
      axes.push_back({side, from_step, to_step /= side});
      from_step *= side;
    }
    axes.push_back({0, value_bytes, row_bytes});
    for (std::uint64_t row = 0; row < rows.count; row += kBandRows) {
      axes.back().count = std::min(kBandRows, rows.count - row);
      copy_box(axes, value_bytes, &stored[(rows.first + row) * value_bytes],
               &values[row * row_bytes]);
    }
  }

  StoragePointer stored_;
  ArrayShape shape_;
  std::uint32_t swapped_bytes_;
  bool is_fortran_;
  Decompressor decompressor_;
};

// `run_bytes` may be a constant, which makes each copy one instruction.
template <class Size>
void copy_runs(std::span<const CopiedAxis> axes, Size run_bytes, const std::uint8_t* from,
               std::uint8_t* to) {
  const auto [count, from_step, to_step] = axes[0];
  for (std::uint64_t i = 0; i < count && axes.size() > 1; ++i)
    copy_runs(axes.subspan(1), run_bytes, from + i * from_step, to + i * to_step);
  for (std::uint64_t i = 0; i < count && axes.size() == 1; ++i)
    std::memcpy(to + i * to_step, from + i * from_step, run_bytes);
}

template <std::size_t Size>
constexpr std::integral_constant<std::size_t, Size> kRunOf{};

}  // namespace

StoragePointer contiguous_storage(const ShardBytes& file, std::uint64_t offset,
                                  const ArrayShape& shape) {
  if (!file.holds(offset, shape.size_bytes())) {
    throw Damage(
        fmt::format("it is cut short, or its header is false: {} does not fit in its {} bytes",
                    shape.text(), file.size()));
  }
  return std::make_shared<ContiguousStorage>(offset, shape.row().size_bytes());
}

StoragePointer storage_in_memory(HeldBytes values, const ArrayShape& shape) {
  return std::make_shared<StorageInMemory>(std::move(values), shape.row().size_bytes());
}

StoragePointer reordered_storage(StoragePointer stored, const ArrayShape& shape, bool is_big_endian,
                                 bool is_fortran, const Decompressor& decompressor) {
  const std::uint32_t swapped_bytes = is_big_endian ? word_bytes_of(shape.type) : 1;
  is_fortran = is_fortran && shape.sides.size() > 1 && shape.elements() > 0;
  if (is_fortran) decompressor.require_within_limit(shape.size_bytes());
  if (swapped_bytes == 1 && !is_fortran) return stored;
  return std::make_shared<ReorderedStorage>(std::move(stored), shape, swapped_bytes, is_fortran,
                                            decompressor);
}

HeldBytes read_all(const ShardBytes& file, const Storage& storage, const ArrayShape& shape) {
  const Rows all{0, shape.rows()};
  std::vector<HeldBytes> held;
  std::vector<Bytes> fetched;
  for (const ByteRange& range : storage.ranges_of(all))
    fetched.push_back(held.emplace_back(file.read(range.offset, range.size)).bytes);
  HeldBytes values = storage.values_of(all, fetched);
  if (!values.owner && !held.empty()) values.owner = held[0].owner;
  return values;
}

void copy_box(std::vector<CopiedAxis> axes, std::uint64_t value_bytes, const std::uint8_t* from,
              std::uint8_t* to) {
  std::erase_if(axes, [](const CopiedAxis& axis) { return axis.count == 1; });
  std::uint64_t run_bytes = value_bytes;
  for (; !axes.empty() && axes.back().from_step == run_bytes && axes.back().to_step == run_bytes;
       axes.pop_back())
    run_bytes *= axes.back().count;
  if (axes.empty()) axes.push_back({1, 0, 0});
  if (run_bytes == 1) return copy_runs(axes, kRunOf<1>, from, to);
  if (run_bytes == 2) return copy_runs(axes, kRunOf<2>, from, to);
  if (run_bytes == 4) return copy_runs(axes, kRunOf<4>, from, to);
  copy_runs(axes, run_bytes, from, to);
}

}  // namespace feedbench::arrays
