#include "readers/formats/lmdb/value.h"

#include <fmt/format.h>

#include "feedbench/core/image_format.h"
#include "feedbench/core/names.h"
#include "readers/formats/protobuf.h"

namespace feedbench::lmdb {
namespace {

struct Datum {
  // Throws protobuf::Malformed.
  explicit Datum(Bytes message) {
    protobuf::for_each_field(as_text(message), [&](const protobuf::Field& field) {
      if (field.number > 7) throw protobuf::Malformed();
      if (field.number == 1) channels = field.varint;
      if (field.number == 2) height = field.varint;
      if (field.number == 3) width = field.varint;
      if (field.holds_bytes(4)) data = as_bytes(field.bytes);
      if (field.number == 5) label = static_cast<std::int32_t>(field.varint);
      if (field.number == 6) has_floats = true;
      if (field.number == 7) is_encoded = field.varint != 0;
    });
  }

  bool is_planes() const {
    return !is_encoded && !data.empty() && std::max({channels, height, width}) <= data.size() &&
           height * width <= data.size() && channels * height * width == data.size();
  }

  std::uint64_t channels = 0;
  std::uint64_t height = 0;
  std::uint64_t width = 0;
  Bytes data;
  std::int64_t label = kNoLabel;
  bool has_floats = false;
  bool is_encoded = false;
};

Record planes_of(const Datum& datum, const Limits& limits) {
  const std::size_t plane = datum.height * datum.width;
  if (datum.channels != 1 && datum.channels != 3)
    return Record::bad(
        {},
        fmt::format("it is a Datum of {} channels, and only 1 or 3 are supported", datum.channels));
  if (plane > limits.max_pixels)
    return Record::bad(
        {}, fmt::format("its {} pixels are past the limit of {} ({})", plane, limits.max_pixels,
                        option_name("max_pixels", "--max-pixels")));
  auto rgb = std::make_shared<std::string>();
  rgb->reserve(3 * plane + Buffer::kSlack);
  for (const std::size_t channel : {2, 1, 0})
    rgb->append(as_text(datum.data.subspan(channel % datum.channels * plane, plane)));
  return {.image = as_bytes(*rgb),
          .label = datum.label,
          .coding = Record::Planes{static_cast<int>(datum.width), static_cast<int>(datum.height)},
          .owner = rgb};
}

std::optional<Datum> datum_in(Bytes value) {
  try {
    return Datum(value);
  } catch (const protobuf::Malformed&) {
    return std::nullopt;
  }
}

}  // namespace

Record parse_value(Bytes value, const Limits& limits) {
  if (sniff_image(value) != ImageFormat::unknown) return {value};
  if (const auto datum = datum_in(value)) {
    if (datum->is_planes()) return planes_of(*datum, limits);
    if (datum->is_encoded || sniff_image(datum->data) != ImageFormat::unknown)
      return {datum->data, datum->label};
    if (datum->has_floats)
      return Record::bad({}, "it is a Datum of floats, which is not supported");
  }
  if (value.size() > 2 && value[0] == 0x80 && value[1] <= 5 && value.back() == '.')
    return Record::bad({}, "it is a Python pickle, which is not supported");
  const std::string foreign = foreign_format_problem(value);
  return Record::bad({}, foreign.empty() ? "it is neither an image nor a Datum" : foreign);
}

}  // namespace feedbench::lmdb
