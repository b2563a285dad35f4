#include "readers/formats/arrow/schema.h"

#include "feedbench/core/text.h"

namespace feedbench::arrow {
namespace {

// The members of the union Type in Schema.fbs.
// clang-format off
enum TypeId : std::uint8_t {
  kNull = 1, kInt, kFloat, kBinary, kUtf8, kBool, kDecimal, kDate, kTime, kTimestamp, kInterval, kList,
  kStruct, kUnion, kFixedBinary, kFixedList, kMap, kDuration, kLargeBinary, kLargeUtf8, kLargeList
};
// clang-format on

// Fields can share a table, so a small schema could stand for any number of them.
constexpr std::size_t kMostArrays = 1 << 16;
constexpr int kDeepestField = 64;

Array integer_array(std::int32_t bits, bool is_signed) {
  require_sound(bits == 8 || bits == 16 || bits == 32 || bits == 64, "its schema");
  return {.fixed_size = static_cast<std::uint64_t>(bits / 8),
          .is_signed = is_signed,
          .type = ValueType::integer};
}

Array integer_array(const Table& type) {
  return integer_array(type.number<std::int32_t>(0), type.number<std::uint8_t>(1) != 0);
}

Array array_of(unsigned id, const Table& type) {
  switch (id) {
    case kInt:
      return integer_array(type);
    case kFloat: {
      const auto precision = type.number<std::int16_t>(0);
      if (precision == 1) return {.fixed_size = 4, .type = ValueType::float32};
      return precision == 2 ? Array{.fixed_size = 8, .type = ValueType::float64} : Array();
    }
    case kBinary:
    case kLargeBinary:
      return {.offset_bytes = id == kBinary ? 4U : 8U, .type = ValueType::bytes};
    case kUtf8:
    case kLargeUtf8:
      return {.offset_bytes = id == kUtf8 ? 4U : 8U, .type = ValueType::text};
    case kFixedBinary:
      require_sound(type.number<std::int32_t>(0) > 0, "its schema");
      return {.fixed_size = type.number<std::uint32_t>(0), .type = ValueType::bytes};
    case kBool:
      return {.type = ValueType::integer};
    case kDate:
      return integer_array(type.number<std::int16_t>(0, 1) == 0 ? 32 : 64, true);
    case kTime:
      return integer_array(type.number<std::int32_t>(1, 32), true);
    case kTimestamp:
    case kDuration:
      return integer_array(64, true);
    case kList:
    case kMap:
    case kLargeList:
      return {.offset_bytes = id == kLargeList ? 8U : 4U};
    case kFixedList:
      return {.fixed_size = type.number<std::uint32_t>(0)};
    default:
      return {};
  }
}

class FieldWalk {
 public:
  explicit FieldWalk(Schema& schema) : schema_(schema) {}

  void visit(const Table& field, const std::string& name, Leaf leaf, int depth) {
    const unsigned id = field.number<std::uint8_t>(2);
    require_sound(id > 0 && depth < kDeepestField && nodes_ < kMostArrays && name.size() < 1024,
                  "its schema");
    if (id == kUnion || id > kLargeList)
      throw UsageError("the type of its column " + quoted_name(name) + " is not supported");
    const bool is_list = id == kList || id == kMap || id == kLargeList || id == kFixedList;
    const Array array = array_of(id, field.table(3));
    if (field.has(4)) {
      const Table encoding = field.table(4);
      leaf.dictionary = encoding.number<std::int64_t>(0);
      leaf.dictionary_values = array;
      leaf.values =
          placed(encoding.has(1) ? integer_array(encoding.table(1)) : integer_array(32, true), 2);
    } else if (is_list || id == kStruct) {
      const Array placed_array = placed(array, array.offset_bytes > 0 ? 2 : 1);
      if (is_list) leaf.lists.push_back(placed_array);
      for (const Table& child : field.tables(5))
        visit(child, is_list ? name : name + "." + std::string(child.text(0)), leaf, depth + 1);
      return;
    } else {
      leaf.values = placed(array, id == kNull ? 0 : array.offset_bytes > 0 ? 3 : 2);
      if (id == kNull) return;
    }
    schema_.columns.push_back({name, array.type, static_cast<int>(leaf.lists.size())});
    schema_.leaves.push_back(std::move(leaf));
  }

 private:
  Array placed(Array array, std::size_t buffers) {
    array.node = nodes_++;
    array.buffer = buffers_;
    buffers_ += buffers;
    return array;
  }

  Schema& schema_;
  std::size_t nodes_ = 0;
  std::size_t buffers_ = 0;
};

}  // namespace

Schema::Schema(const Table& schema) {
  if (schema.number<std::int16_t>(0) != 0) throw UsageError("big-endian Arrow is not supported");
  FieldWalk walk(*this);
  for (const Table& field : schema.tables(1)) walk.visit(field, std::string(field.text(0)), {}, 0);
  for (const Table& pair : schema.tables(2)) {
    if (pair.text(0) == "huggingface") features = pair.text(1);
  }
}

}  // namespace feedbench::arrow
