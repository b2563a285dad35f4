#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "feedbench/core/array.h"
#include "feedbench/core/buffer.h"
#include "feedbench/core/fields.h"
#include "feedbench/core/picture.h"

namespace feedbench {

/// One thing to fetch, and the grain of a shuffle.
struct Unit {
  enum class Kind : std::uint8_t {
    file,      ///< A whole file of unknown size.
    range,     ///< `size` bytes at `offset` that hold whole records.
    stream,    ///< A file of `size` bytes that can only be parsed from its start.
    supplied,  ///< Bytes that the reader produces itself.
  };

  Kind kind = Kind::file;
  std::uint32_t file = 0;     ///< The reader's own number for the file.
  std::uint32_t records = 1;  ///< 0 for a stream that nobody has counted.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

inline constexpr std::int64_t kNoLabel = -1;

/// The whole number in `text`, which spreadsheets may have written as "3", +3, 3.0, 3,0 or 3E+00.
std::optional<std::int64_t> parse_label(std::string_view text);

/// Why a sample has no image.
struct Defect {
  std::string reason;
  int read_error = 0;    ///< An errno value, if a read failed.
  bool is_loss = false;  ///< Its neighbours are gone for the same reason.
};

/// One sample as it is stored.
struct Record {
  /// `image` is what an image file holds.
  struct Encoded {};
  /// `image` is three planes (R, G, B), followed by Buffer::kSlack bytes.
  struct Planes {
    int width = 0;
    int height = 0;
  };
  /// Only a GroupDecoder can decode it, from its unit's bytes, which `owner` keeps alive. `offset`
  /// is its number in its file, and `image` only an even share of these bytes, to count them by.
  struct InGroup {
    Bytes unit_bytes;
  };
  /// `image` is an array's values, followed by Buffer::kSlack bytes.
  struct Array {
    std::shared_ptr<const ArrayShape> shape;
    bool is_image = false;  ///< It is bytes that have a PixelLayout, and are decoded as pixels.
  };

  Bytes image;
  std::int64_t label = kNoLabel;
  std::optional<std::uint64_t> offset;  ///< Where it starts in its shard.
  std::variant<Encoded, Planes, InGroup, Array> coding;
  std::optional<Defect> defect;  ///< If set, there is no image.

  /// Keeps `image` alive. A reader leaves it empty when `image` lies in the bytes it was given.
  std::shared_ptr<const void> owner;
  std::shared_ptr<const Extras> extras;  ///< Only from a Reader::with_fields.

  // Set by the loader.
  std::uint32_t unit = 0;
  const Picture* picture = nullptr;  ///< What a Decoder gets of one InGroup, during its call.

  bool is_encoded() const { return std::holds_alternative<Encoded>(coding); }
  const Planes* planes() const { return std::get_if<Planes>(&coding); }
  const Array* array() const { return std::get_if<Array>(&coding); }

  /// Makes `image` a copy of `bytes` that this record owns.
  void copy_image(Bytes bytes) {
    auto copy = std::make_shared<std::string>();
    copy->reserve(bytes.size() + Buffer::kSlack);
    copy->assign(as_text(bytes));
    image = as_bytes(*copy);
    owner = std::move(copy);
  }

  static Record bad(std::optional<std::uint64_t> offset, std::string reason) {
    return {.offset = offset, .defect = Defect{std::move(reason)}};
  }
  /// One of those that a damaged stretch is known to have held.
  static Record lost(std::string reason) { return {.defect = Defect{std::move(reason), 0, true}}; }
};

/// A stretch of a shard that gives no record.
struct Gap {
  std::optional<std::uint64_t> offset;
  std::string reason;
  /// Any number of samples may be gone with it. It then takes one place in a plan, so that exactly
  /// one rank meets it. Otherwise it is only a warning.
  bool is_loss = true;
  int read_error = 0;
};

}  // namespace feedbench
