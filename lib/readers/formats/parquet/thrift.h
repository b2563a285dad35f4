#pragma once

#include "readers/formats/shard_bytes.h"

/// Thrift's compact protocol, as far as Parquet's metadata needs it. Every call throws Damage.
namespace feedbench::thrift {

/// A field or a list's element that has not been read yet. One that stays unread is skipped.
class Value {
 public:
  static Value struct_at(ByteCursor& cursor) { return {cursor, kStruct, 0}; }

  bool flag() const { return type_ == kTrue; }
  std::int64_t integer();
  /// Throws Damage if it is negative.
  std::uint64_t count();
  std::string_view text();
  void fields(const std::function<void(int id, Value&)>& each);
  void elements(const std::function<void(Value&)>& each);

 private:
  // clang-format off
  enum Type : std::uint8_t {
    kStop, kTrue, kFalse, kByte, kI16, kI32, kI64, kDouble, kBinary, kList, kSet, kMap, kStruct, kUuid
  };
  // clang-format on

  Value(ByteCursor& cursor, unsigned type, int depth);
  void begin(bool is_its_type);
  void skip();

  ByteCursor& cursor_;
  unsigned type_;
  int depth_;
  bool is_read_ = false;
};

}  // namespace feedbench::thrift
