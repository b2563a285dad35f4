#include "decode/chunks.h"

#include "decode/byte_order.h"

namespace feedbench {
namespace {

constexpr std::size_t kChunkHeaderBytes = 8;

Bytes find_riff_chunk(Bytes bytes, std::size_t at, std::string_view name) {
  while (at + kChunkHeaderBytes <= bytes.size()) {
    const std::size_t size = load_number(bytes, at + 4, 4, false);
    if (size > bytes.size() - at - kChunkHeaderBytes) break;
    if (as_text(bytes).substr(at, 4) == name) return bytes.subspan(at + kChunkHeaderBytes, size);
    at += kChunkHeaderBytes + size + size % 2;
  }
  return {};
}

std::string riff_chunk(std::string_view name, std::string_view body) {
  std::string chunk(name);
  for (int shift = 0; shift < 32; shift += 8) chunk += static_cast<char>(body.size() >> shift);
  return chunk.append(body).append(body.size() % 2, '\0');
}

}  // namespace

std::optional<PngChunk> PngChunks::next() {
  constexpr std::size_t kCrcBytes = 4;
  const std::size_t body = at_ + kChunkHeaderBytes;
  const std::size_t size = load_number(png_, at_, 4, true);
  if (body + size + kCrcBytes > png_.size()) return std::nullopt;
  at_ = body + size + kCrcBytes;
  return PngChunk{as_text(png_).substr(body - 4, 4), png_.subspan(body, size),
                  static_cast<std::uint32_t>(load_number(png_, body + size, kCrcBytes, true))};
}

Bytes find_png_chunk(Bytes png, std::string_view name) {
  PngChunks chunks(png);
  while (const std::optional<PngChunk> chunk = chunks.next()) {
    if (chunk->name == name) return chunk->body;
  }
  return {};
}

Bytes find_webp_chunk(Bytes webp, std::string_view name) { return find_riff_chunk(webp, 12, name); }

WebpPicture first_picture_of_webp(Bytes webp) {
  constexpr std::size_t kFrameHeaderBytes = 16;
  const Bytes frame = find_webp_chunk(webp, "ANMF");
  if (frame.empty() && load_number(webp, 4, 4, false) + kChunkHeaderBytes > webp.size()) return {};
  const auto find = [&](std::string_view name) {
    return frame.empty() ? find_webp_chunk(webp, name)
                         : find_riff_chunk(frame, kFrameHeaderBytes, name);
  };
  const Bytes lossy = find("VP8 ");
  return {lossy.empty() ? find("VP8L") : lossy, lossy.empty(), !frame.empty()};
}

std::string first_frame_of_webp(Bytes webp) {
  const WebpPicture picture = first_picture_of_webp(webp);
  if (!picture.is_frame || picture.body.empty()) return "";
  return riff_chunk(
      "RIFF", "WEBP" + riff_chunk(picture.is_lossless ? "VP8L" : "VP8 ", as_text(picture.body)));
}

}  // namespace feedbench
