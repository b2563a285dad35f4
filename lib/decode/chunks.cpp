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

Bytes find_png_chunk(Bytes png, std::string_view name) {
  for (std::size_t at = 8; at + kChunkHeaderBytes <= png.size();) {
    const std::size_t size = load_number(png, at, 4, true);
    if (size > png.size() - at - kChunkHeaderBytes) break;
    if (as_text(png).substr(at + 4, 4) == name) return png.subspan(at + kChunkHeaderBytes, size);
    at += kChunkHeaderBytes + size + 4;  // And its CRC.
  }
  return {};
}

Bytes find_webp_chunk(Bytes webp, std::string_view name) { return find_riff_chunk(webp, 12, name); }

std::string first_frame_of_webp(Bytes webp) {
  constexpr std::size_t kFrameHeaderBytes = 16;
  const Bytes frame = find_webp_chunk(webp, "ANMF");
  for (const char* coding : {"VP8 ", "VP8L"}) {
    if (const Bytes body = find_riff_chunk(frame, kFrameHeaderBytes, coding); !body.empty())
      return riff_chunk("RIFF", "WEBP" + riff_chunk(coding, as_text(body)));
  }
  return "";
}

}  // namespace feedbench
