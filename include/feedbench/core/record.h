#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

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

/// The whole number in `text`, which spreadsheets may have written as "3", +3, 3.0, 3,0 or
/// 3E+00.
std::optional<std::int64_t> parse_label(std::string_view text);

/// One sample before decoding, or the news that one could not be read.
struct Record {
  Bytes image;
  std::int64_t label = kNoLabel;
  std::optional<std::uint64_t> offset;  ///< Where it starts in its shard.

  /// If set, `image` is decoded already: three planes (R, G, B), followed by Buffer::kSlack bytes.
  int pixel_width = 0;
  int pixel_height = 0;

  std::string problem;  ///< If not empty there is no image, and this says why.
  bool notice = false;  ///< The problem is a warning, and stands for no sample.

  /// Keeps `image` alive. A reader leaves it empty when `image` lies in the bytes it was given.
  std::shared_ptr<const void> owner;
  std::uint32_t unit = 0;  ///< Set by the loader.

  std::shared_ptr<const Extras> extras;  ///< Only from a Reader::with_fields.
  int read_error = 0;                    ///< An errno value, if the problem is a failed read.

  /// Of a video's frame: the bytes of its unit, which `owner` keeps alive. `offset` is then the
  /// frame's number, and `image` only an even share of these bytes, to count them by.
  Bytes group;
  const Picture* picture = nullptr;  ///< What a Decoder gets of such a frame, during its call.

  /// The problem is not one sample's: a shard, or a part of it, cannot be read.
  bool is_loss = false;

  /// Makes `image` a copy of `bytes` that this record owns.
  void copy_image(Bytes bytes) {
    auto copy = std::make_shared<std::string>();
    copy->reserve(bytes.size() + Buffer::kSlack);
    copy->assign(as_text(bytes));
    image = as_bytes(*copy);
    owner = std::move(copy);
  }

  static Record bad(std::optional<std::uint64_t> offset, std::string reason) {
    Record record;
    record.offset = offset;
    record.problem = std::move(reason);
    return record;
  }

  static Record lost(std::optional<std::uint64_t> offset, std::string reason) {
    Record record = bad(offset, std::move(reason));
    record.is_loss = true;
    return record;
  }
};

}  // namespace feedbench
