#pragma once

#include "readers/formats/shard_bytes.h"

namespace feedbench::arrow {

/// A FlatBuffers table, read with every offset checked. Fields go by their place in the schema.
/// Every call throws Damage.
class Table {
 public:
  /// One without fields.
  Table() = default;
  static Table root_of(Bytes bytes) { return {bytes, number_at<std::uint32_t>(bytes, 0)}; }

  bool has(int field) const { return place_of(field) != 0; }

  template <class Number>
  Number number(int field, Number by_default = 0) const {
    return has(field) ? number_at<Number>(bytes_, place_of(field)) : by_default;
  }

  Table table(int field) const {
    return has(field) ? Table(bytes_, follow(place_of(field))) : Table();
  }
  std::string_view text(int field) const { return as_text(items(field, 1)); }

  /// The bytes of a vector of numbers or structs.
  Bytes items(int field, std::uint64_t item_bytes) const {
    if (!has(field)) return {};
    const std::uint64_t start = follow(place_of(field));
    return slice_of(bytes_, start + 4, number_at<std::uint32_t>(bytes_, start) * item_bytes);
  }

  std::vector<Table> tables(int field) const {
    const Bytes offsets = items(field, 4);
    std::vector<Table> all;
    for (std::size_t at = 0; at < offsets.size(); at += 4)
      all.push_back({bytes_, follow(offsets.data() - bytes_.data() + at)});
    return all;
  }

 private:
  Table(Bytes bytes, std::uint64_t start) : bytes_(bytes), start_(start) {
    const std::uint64_t vtable = start - number_at<std::int32_t>(bytes, start);
    places_ = slice_of(bytes, vtable, number_at<std::uint16_t>(bytes, vtable));
  }

  // 0 if it is absent.
  std::uint64_t place_of(int field) const {
    const std::size_t at = 4 + 2 * static_cast<std::size_t>(field);
    const unsigned offset = at + 2 <= places_.size() ? number_at<std::uint16_t>(places_, at) : 0;
    return offset == 0 ? 0 : start_ + offset;
  }

  std::uint64_t follow(std::uint64_t place) const {
    return place + number_at<std::uint32_t>(bytes_, place);
  }

  Bytes bytes_;
  Bytes places_;
  std::uint64_t start_ = 0;
};

}  // namespace feedbench::arrow
