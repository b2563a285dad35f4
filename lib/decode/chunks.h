#pragma once

#include <optional>
#include <string>

#include "feedbench/core/buffer.h"

/// PNG and WebP files as their lists of chunks.
namespace feedbench {

struct PngChunk {
  /// Whether a decoder may pass over it.
  bool is_ancillary() const { return name[0] >= 'a' && name[0] <= 'z'; }

  std::string_view name;  ///< Its body follows it in memory.
  Bytes body;
  std::uint32_t crc = 0;
};

class PngChunks {
 public:
  explicit PngChunks(Bytes png) : png_(png) {}

  /// Unset at the end, and for a chunk that is cut short.
  std::optional<PngChunk> next();

 private:
  Bytes png_;
  std::size_t at_ = 8;
};

/// The body of the first chunk with that name; empty if there is none.
Bytes find_png_chunk(Bytes png, std::string_view name);
Bytes find_webp_chunk(Bytes webp, std::string_view name);

inline constexpr const char* kPartialFirstFrame =
    "an animation whose first frame does not fill it is not supported";

/// The coded colours of a still image or a frame.
struct WebpPicture {
  Bytes body;  ///< Empty if there is none, or the file is cut short.
  bool is_lossless = false;
  bool is_frame = false;
};
WebpPicture first_picture_of_webp(Bytes webp);

/// The first frame of an animated WebP, as a file of its own. Empty for a still image.
std::string first_frame_of_webp(Bytes webp);

}  // namespace feedbench
