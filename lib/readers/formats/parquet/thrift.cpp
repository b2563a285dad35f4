#include "readers/formats/parquet/thrift.h"

namespace feedbench::thrift {
namespace {

constexpr int kDeepest = 32;
constexpr const char* kWhat = "its metadata";

}  // namespace

Value::Value(ByteCursor& cursor, unsigned type, int depth)
    : cursor_(cursor), type_(type), depth_(depth) {
  require_sound(depth <= kDeepest && type != kStop && type != kMap && type <= kUuid, kWhat);
}

void Value::begin(bool is_its_type) {
  require_sound(is_its_type, kWhat);
  is_read_ = true;
}

std::int64_t Value::integer() {
  begin(type_ >= kByte && type_ <= kI64);
  return type_ == kByte ? cursor_.number<std::int8_t>() : cursor_.zigzag();
}

std::uint64_t Value::count() {
  const std::int64_t value = integer();
  require_sound(value >= 0, kWhat);
  return static_cast<std::uint64_t>(value);
}

std::string_view Value::text() {
  begin(type_ == kBinary);
  return as_text(cursor_.take(cursor_.varint()));
}

void Value::fields(const std::function<void(int id, Value&)>& each) {
  begin(type_ == kStruct);
  for (std::int16_t id = 0;;) {
    const auto header = cursor_.number<std::uint8_t>();
    if (header == kStop) return;
    id = static_cast<std::int16_t>(header >> 4 != 0 ? id + (header >> 4) : cursor_.zigzag());
    Value field(cursor_, header & 15U, depth_ + 1);
    each(id, field);
    field.skip();
  }
}

void Value::elements(const std::function<void(Value&)>& each) {
  begin(type_ == kList || type_ == kSet);
  const auto header = cursor_.number<std::uint8_t>();
  // In a list a flag takes a byte, so every element takes at least one.
  const unsigned type = std::max<unsigned>(header & 15U, kByte);
  for (std::uint64_t left = header >> 4 == 15 ? cursor_.varint() : header >> 4; left > 0; --left) {
    Value element(cursor_, type, depth_ + 1);
    each(element);
    element.skip();
  }
}

void Value::skip() {
  if (is_read_ || type_ == kTrue || type_ == kFalse) return;
  if (type_ == kStruct) return fields([](int /*id*/, Value& /*field*/) {});
  if (type_ == kList || type_ == kSet) return elements([](Value& /*element*/) {});
  if (type_ == kBinary) {
    text();
  } else if (type_ == kDouble || type_ == kUuid) {
    cursor_.take(type_ == kDouble ? 8 : 16);
  } else {
    integer();
  }
}

}  // namespace feedbench::thrift
