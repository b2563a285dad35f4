#pragma once

#include <memory>
#include <optional>

#include "feedbench/readers/reader.h"

struct z_stream_s;

namespace feedbench {

/// The places in a gzip or zlib file from which it can be inflated without its start. Each takes
/// the 32 KiB before it. Once they are all there, any thread may call it.
class SeekPoints {
 public:
  /// The start of a deflate block.
  struct Border {
    std::uint64_t inflated = 0;
    std::uint64_t stored = 0;  ///< The first byte that is all its own.
    std::uint64_t bits = 0;    ///< Its own in the byte before that.
  };

  /// Takes what `serialised` wrote off the start of `text`. Null if that is something else.
  static std::shared_ptr<const SeekPoints> parse(std::string_view& text);
  std::string serialised() const;

  std::uint64_t inflated_bytes() const { return borders_.back().inflated; }
  /// The number of the last point at or before this inflated byte.
  std::size_t point_before(std::uint64_t inflated) const;
  std::uint64_t inflated_start(std::size_t point) const { return points_[point].inflated; }
  std::uint64_t inflated_end(std::size_t point) const {
    return point + 1 < points_.size() ? points_[point + 1].inflated : inflated_bytes();
  }
  std::uint64_t stored_start(std::size_t point) const;
  /// How far the file must be read to give all before this inflated byte.
  std::uint64_t stored_end(std::uint64_t inflated) const;

  /// Fills `out` from the file's bytes from the point's `stored_start` on. Returns how much of it
  /// they gave.
  std::size_t inflate(std::size_t point, Bytes stored, std::span<std::uint8_t> out) const;

 private:
  friend class SeekPointFinder;

  std::vector<Border> borders_;  // All of them, and then the file's end.
  std::vector<Border> points_;
  std::string windows_;  // One for each point.
  std::uint64_t trailer_bytes_ = 0;
};

/// Gives the inflated bytes of a gzip or zlib file, and finds its SeekPoints on the way.
class SeekPointFinder final : public ChunkSource {
 public:
  /// Points are about `spacing` stored bytes apart.
  SeekPointFinder(ChunkSource& stored, std::uint64_t spacing, std::uint64_t max_inflate_bytes);
  ~SeekPointFinder() override;

  Bytes next() override;
  /// Call after every few records: the inflate limit counts from there.
  void note_progress() { last_progress_ = inflated_; }

  /// Reads the rest. Unset if the file is damaged, or inflates past the limit between two such
  /// calls or two points.
  std::optional<SeekPoints> finish();

 private:
  void note_border();

  ChunkSource& source_;
  std::uint64_t spacing_;
  std::uint64_t max_inflate_bytes_;
  std::unique_ptr<z_stream_s> stream_;
  Buffer chunk_;
  SeekPoints found_;
  std::uint64_t stored_ = 0;  // Taken from the source so far.
  std::uint64_t inflated_ = 0;
  std::uint64_t last_progress_ = 0;
  bool is_between_members_ = false;
  bool has_ended_ = false;
  bool has_failed_ = false;
};

}  // namespace feedbench
