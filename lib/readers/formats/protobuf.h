#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// The little of protobuf's wire format that `tf.train.Example` and Caffe's Datum need. protozero
/// would do, but conda-forge does not offer it.
namespace feedbench::protobuf {

struct Malformed {};

/// Takes a varint off the front of `bytes`. Throws Malformed.
inline std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size() && i < 10; ++i) {
    value |= std::uint64_t{static_cast<std::uint8_t>(bytes[i]) & 0x7FU} << 7 * i;
    if ((bytes[i] & 0x80) != 0) continue;
    bytes.remove_prefix(i + 1);
    return value;
  }
  throw Malformed();
}

struct Field {
  enum class Type : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

  bool holds_bytes(std::uint64_t wanted) const {
    return number == wanted && type == Type::delimited;
  }

  std::uint64_t number = 0;
  Type type = Type::varint;
  std::uint64_t varint = 0;
  std::string_view bytes;
};

/// Calls `each` with every field of `message`. Throws Malformed.
template <class Each>
void for_each_field(std::string_view message, const Each& each) {
  while (!message.empty()) {
    const std::uint64_t tag = take_varint(message);
    Field field{tag >> 3, static_cast<Field::Type>(tag & 7)};
    std::uint64_t size = 0;
    switch (field.type) {
      case Field::Type::varint:
        field.varint = take_varint(message);
        break;
      case Field::Type::delimited:
        size = take_varint(message);
        break;
      case Field::Type::fixed64:
        size = 8;
        break;
      case Field::Type::fixed32:
        size = 4;
        break;
      default:
        throw Malformed();
    }
    if (field.number == 0 || size > message.size()) throw Malformed();
    field.bytes = message.substr(0, size);
    message.remove_prefix(size);
    each(field);
  }
}

inline std::string varint(std::uint64_t value) {
  std::string out;
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  return out += static_cast<char>(value);
}

/// A field that holds bytes or a message.
inline std::string delimited(std::uint64_t number, std::string_view bytes) {
  return (varint(number << 3 | 2) + varint(bytes.size())).append(bytes);
}

}  // namespace feedbench::protobuf
