#include <algorithm>

#include "feedbench/readers/boxes.h"
#include "fuzz/fuzzer.h"
#include "readers/formats/arrays/chunks.h"
#include "readers/layouts/voc/annotation.h"
#include "support/one_file.h"

namespace feedbench {

// The first bytes give a layout, and the others are the file.
void fuzz_chunks(Bytes bytes) {
  using Kind = arrays::Filter::Kind;
  constexpr std::array kKinds = {Kind::lzf, Kind::shuffle, Kind::fletcher32, Kind::deflate,
                                 Kind::zstd};
  try {
    ByteCursor cursor{bytes};
    const auto below = [&](unsigned end) { return cursor.number<std::uint8_t>() % end; };
    arrays::ChunkLayout layout{{{ElementType::Kind::integer, 1U << below(4)}}};
    layout.fill.assign(layout.shape.type.size_bytes, 'f');
    for (unsigned axes = 1 + below(3); axes > 0; --axes) {
      layout.shape.sides.push_back(1 + below(6));
      layout.sides.push_back(1 + below(6));
    }
    for (unsigned filters = below(4); filters > 0; --filters)
      layout.filters.push_back({kKinds.at(below(kKinds.size())), below(10)});
    for (unsigned chunks = below(8); chunks > 0; --chunks)
      layout.chunks.push_back({below(64), below(256), below(8)});
    const ArrayShape shape = layout.shape;
    const ShardBytes file(std::make_shared<test::OneFileStore>("a", cursor.rest), "a");
    const auto storage = arrays::chunked_storage(file, std::move(layout), Decompressor({}));
    const HeldBytes all = arrays::read_all(file, *storage, shape);
    require(all.bytes.size() == shape.size_bytes(), "all values come");

    const arrays::Rows last{shape.rows() - 1, 1};
    std::vector<Bytes> fetched;
    for (const arrays::ByteRange& range : storage->ranges_of(last))
      fetched.push_back(cursor.rest.subspan(range.offset, range.size));
    require(std::ranges::equal(storage->values_of(last, fetched).bytes,
                               all.bytes.last(shape.row().size_bytes())),
            "a row alone is what it is among all");
  } catch (const Damage&) {
    return;
  }
}

void fuzz_voc(Bytes bytes) {
  std::optional<std::string> moved;
  try {
    if (VocAnnotation::parse(as_text(bytes)))
      moved = moved_voc_annotation(as_text(bytes), {}, {-0.2, 0.1, 1.5, 0.8}, 30, 20);
  } catch (const Error&) {
    return;
  }
  for (const auto& [name, box] :
       moved ? VocAnnotation::parse(*moved).value_or(VocAnnotation()).objects
             : VocAnnotation().objects)
    require(box.x1 >= 0 && box.x1 < box.x2 && box.x2 <= 30 && box.y1 >= 0 && box.y1 < box.y2 &&
                box.y2 <= 20,
            "a moved box lies in its image");
}

}  // namespace feedbench
