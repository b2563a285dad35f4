#include <libdeflate.h>

#include <cstring>
#include <memory>

#include "decode/byte_order.h"
#include "decode/chunks.h"
#include "decode/raster/formats.h"
#include "decode/raster/png_plain.h"
#include "decode/raster/rows.h"

namespace feedbench {
namespace {

constexpr std::uint8_t kPaletteType = 3;
constexpr std::size_t kMostDeflateRatio = 1032;

bool read_png_head(const PngChunk& chunk, PlainPng& png) {
  constexpr std::array<std::size_t, 7> kBandsOfType = {1, 0, 3, 1, 2, 0, 4};
  const Bytes body = chunk.body;
  if (chunk.name != "IHDR" || body.size() != 13 || body[9] >= kBandsOfType.size() ||
      load_number(body, 10, 3, true) != 0)
    return false;
  png.colour_type = body[9];
  png.bands = kBandsOfType[body[9]];
  png.sample_bytes = body[8] / 8;
  png.has_palette = body[9] == kPaletteType;
  return png.bands > 0 && (body[8] == 8 || (body[8] == 16 && !png.has_palette));
}

bool has_its_crc(const PngChunk& chunk) {
  return libdeflate_crc32(0, chunk.name.data(), 4 + chunk.body.size()) == chunk.crc;
}

// Several IDAT chunks are joined in `joined`.
bool read_png_chunks(Bytes image, PlainPng& png, Bytes& deflated, Buffer& joined) {
  PngChunks chunks(image);
  std::optional<PngChunk> chunk = chunks.next();
  if (!chunk || !read_png_head(*chunk, png) || !has_its_crc(*chunk)) return false;
  bool has_colours = false;
  for (chunk = chunks.next(); chunk && chunk->name != "IDAT"; chunk = chunks.next()) {
    if (chunk->is_ancillary()) continue;
    const Bytes body = chunk->body;
    if (chunk->name != "PLTE" || has_colours || body.empty() || body.size() % 3 != 0 ||
        body.size() > sizeof png.palette || !has_its_crc(*chunk))
      return false;
    std::memcpy(png.palette.data(), body.data(), body.size());
    png.colours = body.size() / 3;
    has_colours = true;
  }
  joined.resize(0);
  for (; chunk && chunk->name == "IDAT"; chunk = chunks.next()) {
    if (!has_its_crc(*chunk)) return false;
    if (deflated.empty()) {
      deflated = chunk->body;
      continue;
    }
    if (joined.size() == 0) {
      joined.resize(image.size());
      std::memcpy(joined.data(), deflated.data(), deflated.size());
    }
    std::memcpy(joined.data() + deflated.size(), chunk->body.data(), chunk->body.size());
    deflated = {joined.data(), deflated.size() + chunk->body.size()};
  }
  while (chunk && chunk->is_ancillary()) chunk = chunks.next();
  return chunk && chunk->name == "IEND" && has_its_crc(*chunk) && (has_colours || !png.has_palette);
}

bool inflate_png(Bytes deflated, std::size_t size, Buffer& out) {
  if (size / kMostDeflateRatio >= deflated.size()) return false;
  thread_local const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)>
      inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  out.resize(0);
  out.resize(size);
  return inflater && libdeflate_zlib_decompress(inflater.get(), deflated.data(), deflated.size(),
                                                out.data(), size, nullptr) == LIBDEFLATE_SUCCESS;
}

}  // namespace

bool read_plain_png(Bytes image, const ImageHeader& header, std::array<Buffer, 2>& scratch,
                    const std::function<void(const PlainPng& png, Bytes row, int y)>& take) {
  auto& [rows, inflated] = scratch;
  PlainPng png;
  Bytes deflated;
  if (!read_png_chunks(image, png, deflated, rows)) return false;
  const std::size_t pixel_bytes = png.bands * png.sample_bytes;
  const std::size_t row_bytes = pixel_bytes * header.width;
  if (!inflate_png(deflated, (1 + row_bytes) * header.height, inflated)) return false;

  const std::size_t stride = row_bytes + 8;
  rows.resize(0);
  rows.resize(2 * stride);
  std::uint8_t* row = rows.data();
  std::uint8_t* above = row + stride;
  std::memset(above, 0, stride);
  const std::uint8_t* line = inflated.data();
  for (int y = 0; y < header.height; ++y, line += 1 + row_bytes, std::swap(row, above)) {
    const auto filter = static_cast<PngFilter>(line[0]);
    if (filter > PngFilter::paeth) return false;
    unfilter_row(filter, line + 1, above, row_bytes, pixel_bytes, row);
    take(png, {row, row_bytes}, y);
  }
  return true;
}

bool decode_plain_png(Bytes image, const ImageHeader& header, Raster& raster) {
  std::vector<std::uint16_t> samples;
  return read_plain_png(image, header, raster.scratch, [&](const PlainPng& png, Bytes row, int y) {
    if (y == 0) {
      raster.start(header.width, header.height,
                   png.bands >= 3 || png.has_palette ? Colour::rgb : Colour::grey);
      samples.resize(png.sample_bytes == 2 ? row.size() / 2 : 0);
    }
    for (std::size_t i = 0; i < samples.size(); ++i)
      samples[i] = static_cast<std::uint16_t>(row[2 * i] << 8 | row[2 * i + 1]);
    if (png.has_palette) return raster.put_indexed(row, png.palette, y);
    raster.put(samples.empty() ? row : raster.narrow(samples, png.bands), png.bands, 0, y);
  });
}

}  // namespace feedbench
