#include "readers/formats/parquet/metadata.h"

#include "readers/formats/parquet/thrift.h"

namespace feedbench::parquet {
namespace {

using thrift::Value;

constexpr int kDeepestSchema = 64;

struct SchemaElement {
  enum Repetition : std::uint8_t { kRequired, kOptional, kRepeated };
  // ConvertedType's numbers. Writers give it beside the newer LogicalType.
  enum Meaning : std::uint8_t {
    kUtf8 = 0,
    kList = 3,
    kEnum = 4,
    kDecimal = 5,
    kUint32 = 13,
    kJson = 19,
    kNone = 255
  };

  explicit SchemaElement(Value& value) {
    value.fields([&](int id, Value& field) {
      if (id == 1) physical = field.count();
      if (id == 2) fixed_bytes = field.integer();
      if (id == 3) repetition = field.count();
      if (id == 4) name = field.text();
      if (id == 5) children = field.count();
      if (id == 6) meaning = field.count();
      if (id == 10) field.fields([&](int kind, Value& /*details*/) { logical = kind; });
    });
  }

  ValueType value_type() const {
    constexpr int kLogicalFloat16 = 15;
    if (meaning == kDecimal || logical == kLogicalFloat16) return ValueType::other;
    switch (static_cast<Physical>(physical.value_or(0))) {
      case Physical::int96:
        return ValueType::other;
      case Physical::float32:
        return ValueType::float32;
      case Physical::float64:
        return ValueType::float64;
      case Physical::bytes:
      case Physical::fixed:
        return meaning == kUtf8 || meaning == kEnum || meaning == kJson ? ValueType::text
                                                                        : ValueType::bytes;
      default:
        return ValueType::integer;
    }
  }

  std::optional<std::uint64_t> physical;
  std::int64_t fixed_bytes = 0;
  std::uint64_t repetition = kRequired;
  std::string name;
  std::uint64_t children = 0;
  std::uint64_t meaning = kNone;
  int logical = 0;
};

// The schema is a tree, listed depth first.
class SchemaWalk {
 public:
  SchemaWalk(const std::vector<SchemaElement>& elements, Footer& footer)
      : elements_(elements), footer_(footer) {
    for (std::uint64_t left = take().children; left > 0; --left) visit("", {}, 0, 0);
  }

 private:
  const SchemaElement& take() {
    require_sound(next_ < elements_.size(), "its schema");
    return elements_[next_++];
  }

  // A list wraps its elements in two levels, whose names say nothing.
  void visit(std::string name, Leaf leaf, int unnamed_levels, int depth) {
    const SchemaElement& element = take();
    require_sound(depth < kDeepestSchema && name.size() < 4096 &&
                      element.physical.value_or(0) <= static_cast<unsigned>(Physical::fixed),
                  "its schema");
    if (unnamed_levels == 0) name += (name.empty() ? "" : ".") + element.name;
    leaf.max_definition += element.repetition != SchemaElement::kRequired ? 1 : 0;
    leaf.max_repetition += element.repetition == SchemaElement::kRepeated ? 1 : 0;
    const int unnamed_below = element.meaning == SchemaElement::kList        ? 2
                              : unnamed_levels == 2 && element.children == 1 ? 1
                                                                             : 0;
    for (std::uint64_t i = 0; i < element.children; ++i)
      visit(name, leaf, unnamed_below, depth + 1);
    if (element.children > 0 || !element.physical) return;
    leaf.physical = static_cast<Physical>(*element.physical);
    leaf.fixed_bytes = static_cast<std::uint32_t>(element.fixed_bytes);
    leaf.is_unsigned = element.meaning == SchemaElement::kUint32;
    footer_.leaves.push_back(leaf);
    footer_.columns.push_back({name, element.value_type(), static_cast<int>(leaf.max_repetition)});
  }

  const std::vector<SchemaElement>& elements_;
  Footer& footer_;
  std::size_t next_ = 0;
};

std::uint64_t count_dictionary_users(Value& statistics) {
  std::uint64_t users = 0;
  statistics.elements([&](Value& entry) {
    std::uint64_t type = 0;
    std::uint64_t encoding = 0;
    std::uint64_t pages = 0;
    entry.fields([&](int id, Value& field) {
      if (id == 1) type = field.count();
      if (id == 2) encoding = field.count();
      if (id == 3) pages = field.count();
    });
    if (type != PageHeader::kDictionary && uses_dictionary(encoding)) users += pages;
  });
  return users;
}

void parse_column_metadata(Value& value, Chunk& chunk) {
  std::int64_t dictionary_offset = 0;
  value.fields([&](int id, Value& field) {
    if (id == 4) chunk.codec = field.count();
    if (id == 7) chunk.size = field.count();
    if (id == 9) chunk.offset = field.count();
    if (id == 11) dictionary_offset = field.integer();
    if (id == 13) chunk.dictionary_users = count_dictionary_users(field);
  });
  // Some writers put 0 for none.
  if (dictionary_offset > 0)
    chunk.offset = std::min<std::uint64_t>(chunk.offset, dictionary_offset);
}

RowGroup parse_row_group(Value& value) {
  RowGroup group;
  const auto add_chunk = [&](Value& column) {
    Chunk& chunk = group.chunks.emplace_back();
    column.fields([&](int id, Value& field) {
      if (id == 3) parse_column_metadata(field, chunk);
      if (id == 4) chunk.index_offset = field.count();
      if (id == 5) chunk.index_size = field.count();
    });
  };
  value.fields([&](int id, Value& field) {
    if (id == 1) field.elements(add_chunk);
    if (id == 3) group.rows = field.count();
  });
  return group;
}

}  // namespace

Footer::Footer(Bytes bytes) {
  std::vector<SchemaElement> schema;
  const auto read_pair = [&](Value& pair) {
    std::string_view key;
    pair.fields([&](int id, Value& field) {
      if (id == 1) key = field.text();
      if (id == 2 && key == "huggingface") features = field.text();
    });
  };
  ByteCursor cursor{bytes};
  Value::struct_at(cursor).fields([&](int id, Value& field) {
    if (id == 2) field.elements([&](Value& element) { schema.emplace_back(element); });
    if (id == 3) rows = field.count();
    if (id == 4) field.elements([&](Value& group) { groups.push_back(parse_row_group(group)); });
    if (id == 5) field.elements(read_pair);
    if (id == 8) is_encrypted = true;
  });
  const SchemaWalk walk(schema, *this);
  // Some writers leave the file's count at 0, and other readers go by the groups' alone.
  if (rows == 0) {
    for (const RowGroup& group : groups) rows += group.rows;
  }
  std::uint64_t left = rows;
  for (const RowGroup& group : groups) {
    require_sound(group.chunks.size() == leaves.size() && group.rows <= left, "its footer");
    left -= group.rows;
  }
  require_sound(left == 0, "its footer");
}

PageHeader::PageHeader(ByteCursor& cursor) {
  const auto version_1 = [&](int id, Value& field) {
    if (id == 1) values = field.count();
    if (id == 2) encoding = field.count();
  };
  const auto version_2 = [&](int id, Value& field) {
    if (id == 1) values = field.count();
    if (id == 4) encoding = field.count();
    if (id == 5) definition_bytes = field.count();
    if (id == 6) repetition_bytes = field.count();
    if (id == 7) is_compressed = field.flag();
  };
  Value::struct_at(cursor).fields([&](int id, Value& field) {
    if (id == 1) type = field.count();
    if (id == 2) raw_bytes = field.count();
    if (id == 3) stored_bytes = field.count();
    if (id == 4) crc = static_cast<std::uint32_t>(field.integer());
    if (id == 5 || id == 7) field.fields(version_1);
    if (id == 8) field.fields(version_2);
  });
  require_sound(values <= kMostValuesInRun && stored_bytes > 0, "a page's header");
}

std::vector<PagePlace> parse_offset_index(Bytes bytes) {
  std::vector<PagePlace> pages;
  const auto add_page = [&](Value& location) {
    PagePlace& page = pages.emplace_back();
    location.fields([&](int id, Value& field) {
      if (id == 1) page.offset = field.count();
      if (id == 2) page.size = field.count();
      if (id == 3) page.first_row = field.count();
    });
  };
  ByteCursor cursor{bytes};
  Value::struct_at(cursor).fields([&](int id, Value& field) {
    if (id == 1) field.elements(add_page);
  });
  return pages;
}

}  // namespace feedbench::parquet
