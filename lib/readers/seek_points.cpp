// With zlib, since ISA-L cannot stop at the end of a block.

#include "readers/seek_points.h"

#include <zlib.h>

#include <algorithm>
#include <array>

namespace feedbench {
namespace {

constexpr std::size_t kWindowBytes = 32 << 10;
constexpr std::size_t kFoundChunkBytes = 256 << 10;
constexpr int kRawDeflate = -MAX_WBITS;
constexpr int kGzipOrZlib = MAX_WBITS + 32;
// Bits of z_stream::data_type.
constexpr int kAtBorder = 128;
constexpr int kInLastBlock = 64;
constexpr int kSpareBits = 7;
// Data that shrinks more than this gets more points, so that a range stays small in memory.
constexpr std::uint64_t kUsualMostRatio = 8;
constexpr std::string_view kSeekMagic = "seek points\n";

void start_inflating(z_stream& stream, int window_bits) {
  if (inflateInit2(&stream, window_bits) != Z_OK) throw std::bad_alloc();
}

template <class Item>
void append_items(std::string& text, std::span<const Item> items) {
  text.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

template <class Item>
bool take_items(std::string_view& text, std::span<Item> items) {
  if (text.size() < items.size_bytes()) return false;
  text.copy(reinterpret_cast<char*>(items.data()), items.size_bytes());
  text.remove_prefix(items.size_bytes());
  return true;
}

}  // namespace

std::string SeekPoints::serialised() const {
  std::string text(kSeekMagic);
  append_items<std::uint64_t>(
      text, std::array<std::uint64_t, 3>{borders_.size(), points_.size(), trailer_bytes_});
  append_items<Border>(text, borders_);
  append_items<Border>(text, points_);
  return text + windows_;
}

std::shared_ptr<const SeekPoints> SeekPoints::parse(std::string_view& text) {
  if (!text.starts_with(kSeekMagic)) return nullptr;
  std::string_view rest = text.substr(kSeekMagic.size());
  std::array<std::uint64_t, 3> counts{};
  if (!take_items<std::uint64_t>(rest, counts) || counts[0] == 0 ||
      counts[0] > rest.size() / sizeof(Border) || counts[1] == 0 ||
      counts[1] > rest.size() / kWindowBytes)
    return nullptr;
  auto found = std::make_shared<SeekPoints>();
  found->borders_.resize(counts[0]);
  found->points_.resize(counts[1]);
  found->windows_.resize(counts[1] * kWindowBytes);
  found->trailer_bytes_ = counts[2];
  if (!take_items<Border>(rest, found->borders_) || !take_items<Border>(rest, found->points_) ||
      !take_items<char>(rest, found->windows_))
    return nullptr;
  text = rest;
  return found;
}

std::size_t SeekPoints::point_before(std::uint64_t inflated) const {
  const auto after =
      std::partition_point(points_.begin() + 1, points_.end(),
                           [&](const Border& point) { return point.inflated <= inflated; });
  return static_cast<std::size_t>(after - points_.begin()) - 1;
}

std::uint64_t SeekPoints::stored_start(std::size_t point) const {
  return points_[point].stored - (points_[point].bits > 0 ? 1 : 0);
}

std::uint64_t SeekPoints::stored_end(std::uint64_t inflated) const {
  return std::partition_point(borders_.begin(), borders_.end() - 1,
                              [&](const Border& border) { return border.inflated < inflated; })
      ->stored;
}

std::size_t SeekPoints::inflate(std::size_t point, Bytes stored,
                                std::span<std::uint8_t> out) const {
  if (stored.empty()) return 0;
  z_stream stream{};
  start_inflating(stream, kRawDeflate);
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ender(&stream, inflateEnd);
  if (const auto bits = static_cast<int>(points_[point].bits & kSpareBits); bits > 0) {
    inflatePrime(&stream, bits, stored[0] >> (8 - bits));
    stored = stored.subspan(1);
  }
  inflateSetDictionary(&stream, reinterpret_cast<const Bytef*>(&windows_[point * kWindowBytes]),
                       kWindowBytes);
  stream.next_in = const_cast<Bytef*>(stored.data());
  stream.avail_in = static_cast<uInt>(stored.size());
  stream.next_out = out.data();
  stream.avail_out = static_cast<uInt>(out.size());
  // Raw deflate leaves the first member's trailer. Those of later ones are read with their headers.
  for (auto trailer = static_cast<uInt>(trailer_bytes_);
       ::inflate(&stream, Z_NO_FLUSH) == Z_STREAM_END && stream.avail_out > 0 &&
       stream.avail_in > trailer;
       trailer = 0) {
    stream.next_in += trailer;
    stream.avail_in -= trailer;
    inflateReset2(&stream, kGzipOrZlib);
  }
  return out.size() - stream.avail_out;
}

SeekPointFinder::SeekPointFinder(ChunkSource& stored, std::uint64_t spacing,
                                 std::uint64_t max_inflate_bytes)
    : source_(stored),
      spacing_(spacing),
      max_inflate_bytes_(std::min<std::uint64_t>(max_inflate_bytes, INT32_MAX)),
      stream_(std::make_unique<z_stream>()) {
  chunk_.resize(kFoundChunkBytes);
  start_inflating(*stream_, kGzipOrZlib);
}

SeekPointFinder::~SeekPointFinder() { inflateEnd(stream_.get()); }

Bytes SeekPointFinder::next() {
  z_stream& stream = *stream_;
  stream.next_out = chunk_.data();
  stream.avail_out = kFoundChunkBytes;
  while (stream.avail_out > 0 && !has_ended_) {
    if (stream.avail_in == 0) {
      const Bytes more = source_.next();
      if (stored_ == 0 && !more.empty()) found_.trailer_bytes_ = more[0] == 0x1F ? 8 : 4;
      stream.next_in = const_cast<Bytef*>(more.data());
      stream.avail_in = static_cast<uInt>(more.size());
      stored_ += more.size();
      if (more.empty() && is_between_members_) {
        has_ended_ = true;
        break;
      }
    }
    const uInt room = stream.avail_out;
    const int status = inflate(&stream, Z_BLOCK);
    inflated_ += room - stream.avail_out;
    is_between_members_ = status == Z_STREAM_END;
    if (is_between_members_) inflateReset(&stream);
    if (status == Z_OK && (stream.data_type & (kAtBorder | kInLastBlock)) == kAtBorder)
      note_border();
    const std::uint64_t since =
        std::min(last_progress_, found_.points_.empty() ? 0 : found_.points_.back().inflated);
    has_ended_ = has_failed_ =
        (status != Z_OK && status != Z_STREAM_END) || inflated_ - since > max_inflate_bytes_;
  }
  return chunk_.bytes().first(kFoundChunkBytes - stream.avail_out);
}

void SeekPointFinder::note_border() {
  const SeekPoints::Border border{inflated_, stored_ - stream_->avail_in,
                                  static_cast<std::uint64_t>(stream_->data_type & kSpareBits)};
  found_.borders_.push_back(border);
  if (const auto& points = found_.points_;
      !points.empty() && border.stored - points.back().stored < spacing_ &&
      border.inflated - points.back().inflated < kUsualMostRatio * spacing_)
    return;
  found_.points_.push_back(border);
  std::array<Bytef, kWindowBytes> window{};
  uInt size = 0;
  inflateGetDictionary(stream_.get(), window.data(), &size);
  found_.windows_.append(kWindowBytes - size, '\0').append(window.begin(), window.begin() + size);
}

std::optional<SeekPoints> SeekPointFinder::finish() {
  while (!next().empty()) {
  }
  if (has_failed_ || found_.points_.empty()) return std::nullopt;
  found_.borders_.push_back({inflated_, stored_});
  return std::move(found_);
}

}  // namespace feedbench
