#include "decode/progressive_dc.h"

#include <algorithm>
#include <numeric>

#include "decode/jpeg_markers.h"

namespace feedbench::baseline {
namespace {

constexpr int kHuffmanTables = 0xC4;
constexpr int kQuantisers = 0xDB;
constexpr int kRestartInterval = 0xDD;
constexpr int kMostLowBits = 13;

}  // namespace

bool ProgressiveDcDecoder::decode(Bytes image, const jpeg_decompress_struct& info, Planes& planes) {
  if (info.progressive_mode == 0 || !frame_.load_layout(info)) return false;
  for (std::size_t c = 0; c < frame_.components.size(); ++c) {
    Channel& channel = channels_[c];
    channel.stride = frame_.mcus_across * frame_.components[c].blocks_across;
    channel.values.assign(channel.stride * frame_.mcus_down * frame_.components[c].blocks_down, 0);
    channel.lowest_bit = -1;
  }
  codes_ = {};
  frame_.restart_interval = 0;
  bool has_scanned = false;
  JpegMarkers markers(image);
  for (int marker = markers.next(); marker != JpegMarkers::kEndOfImage; marker = markers.next()) {
    if (marker == 0 || (marker == kQuantisers && has_scanned)) return false;
    if (marker == kHuffmanTables && !read_tables(markers.body())) return false;
    if (marker == kRestartInterval)
      frame_.restart_interval = load_number(markers.body(), 0, 2, true);
    if (marker != JpegMarkers::kStartOfScan) continue;
    has_scanned = true;
    if (!read_scan(info, markers.body(), markers.rest())) return false;
  }

  DcLevels levels;
  for (std::size_t c = 0; c < frame_.components.size(); ++c) {
    Channel& channel = channels_[c];
    const Frame::Component& component = frame_.components[c];
    if (channel.lowest_bit < 0) return false;
    channel.pixels.resize(0);
    channel.pixels.resize(channel.values.size());
    std::transform(channel.values.begin(), channel.values.end(), channel.pixels.data(),
                   [&levels, quantiser = component.quantisers->quantval[0]](std::int16_t value) {
                     return levels.of(value, quantiser);
                   });
    planes.plane[c] = frame_.plane(channel.pixels.data(), channel.stride, component.blocks_across,
                                   component.blocks_down);
  }
  return levels.are_sane();
}

bool ProgressiveDcDecoder::read_tables(Bytes body) {
  constexpr std::size_t kHeadBytes = 17;
  while (body.size() >= kHeadBytes) {
    JHUFF_TBL table{};
    const std::size_t symbols = std::accumulate(&body[1], &body[1] + 16, std::size_t{0});
    if (symbols > std::min(sizeof table.huffval, body.size() - kHeadBytes)) return false;
    std::copy_n(&body[1], 16, table.bits + 1);
    std::copy_n(body.begin() + kHeadBytes, symbols, table.huffval);
    // AC tables have numbers from 16 on.
    if (body[0] < codes_.size() && !codes_[body[0]].emplace().assign(table)) return false;
    body = body.subspan(kHeadBytes + symbols);
  }
  return body.empty();
}

bool ProgressiveDcDecoder::read_scan(const jpeg_decompress_struct& info, Bytes header, Bytes rest) {
  const std::size_t count = load_number(header, 0, 1, true);
  if (count == 0 || header.size() != 2 * count + 4) return false;
  const Bytes band = header.last(3);
  if (band[0] > 0) return true;
  const int known_bit = band[2] >> 4;
  const int lowest_bit = band[2] & 15;
  const bool refines = known_bit > 0;
  if (band[1] != 0 || lowest_bit > kMostLowBits || (refines && lowest_bit != known_bit - 1))
    return false;

  slots_.clear();
  std::size_t c = 0;
  for (std::size_t i = 0; i < count; ++i, ++c) {
    while (c < frame_.components.size() && info.comp_info[c].component_id != header[1 + 2 * i]) ++c;
    const std::size_t table = header[2 + 2 * i] >> 4;
    if (c == frame_.components.size() || table >= codes_.size()) return false;
    Channel& channel = channels_[c];
    std::optional<Code>& code = codes_[table];
    channel.code = code ? &*code : nullptr;
    if (refines ? channel.lowest_bit != known_bit : channel.lowest_bit >= 0 || !code) return false;
    channel.lowest_bit = lowest_bit;
    // A scan of one component has one block in each MCU.
    const std::size_t across = count == 1 ? 1 : frame_.components[c].blocks_across;
    const std::size_t down = count == 1 ? 1 : frame_.components[c].blocks_down;
    for (std::size_t block = 0; block < across * down; ++block)
      slots_.push_back({&channel, block / across * channel.stride + block % across, across,
                        down * channel.stride});
  }
  const std::size_t across =
      count == 1 ? info.comp_info[c - 1].width_in_blocks : frame_.mcus_across;
  const std::size_t down = count == 1 ? info.comp_info[c - 1].height_in_blocks : frame_.mcus_down;
  return frame_.load_scan(rest, across * down) != 0 &&
         read_blocks(across, down, refines, lowest_bit);
}

bool ProgressiveDcDecoder::read_blocks(std::size_t across, std::size_t down, bool refines,
                                       int lowest_bit) {
  const std::uint8_t* const data = frame_.data.data();
  std::uint64_t position = 0;
  std::size_t x = 0;
  std::size_t y = 0;
  for (const std::uint64_t end : frame_.interval_ends) {
    for (Channel& channel : channels_) channel.prediction = 0;
    for (std::size_t done = 0;
         y < down && (done < frame_.restart_interval || frame_.restart_interval == 0); ++done) {
      for (const Slot& slot : slots_) {
        Channel& channel = *slot.channel;
        std::int16_t& value = channel.values[y * slot.down + x * slot.across + slot.offset];
        const std::uint64_t bits = peek(data, position);
        if (refines) {
          value = static_cast<std::int16_t>(value | static_cast<int>(bits >> 63) << lowest_bit);
          ++position;
          continue;
        }
        const Symbol symbol = channel.code->decode(bits);
        if (symbol.length == 0 || symbol.value > kMaxDcBits) return false;
        channel.prediction +=
            static_cast<std::uint32_t>(coefficient(bits << symbol.length, symbol.value));
        value = static_cast<std::int16_t>(channel.prediction << lowest_bit);
        position += symbol.length + symbol.value;
      }
      if (position > end) return false;
      if (++x == across) x = 0, ++y;
    }
    if (!ends_at(position, end)) return false;
    position = end;
  }
  return true;
}

}  // namespace feedbench::baseline
