#include "readers/formats/codecs.h"

#include <fmt/format.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zstd.h>

#include <limits>

namespace feedbench {
namespace {

// Room for one page of a 100 MB row group, since fresh memory costs more than inflating does.
constexpr std::size_t kIdleInflatedBytes = 160 << 20;

bool inflate_deflate(Bytes in, std::span<std::uint8_t> out, std::uint32_t wrapper) {
  const std::unique_ptr<inflate_state> state(new inflate_state);  // 80 kB that need no clearing.
  std::size_t done = 0;
  do {  // A gzip page may have several members.
    isal_inflate_init(state.get());
    state->crc_flag = wrapper;
    state->next_in = const_cast<std::uint8_t*>(in.data());
    state->avail_in = static_cast<std::uint32_t>(in.size());
    state->next_out = out.data() + done;
    state->avail_out = static_cast<std::uint32_t>(out.size() - done);
    if (isal_inflate(state.get()) != ISAL_DECOMP_OK || state->block_state != ISAL_BLOCK_FINISH)
      return false;
    done = out.size() - state->avail_out;
    in = in.last(state->avail_in);
  } while (wrapper == ISAL_GZIP && done < out.size() && !in.empty());
  return done == out.size();
}

bool inflate_lz4_frame(Bytes in, std::span<std::uint8_t> out) {
  LZ4F_dctx* context = nullptr;
  if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)) != 0)
    throw std::bad_alloc();
  std::size_t written = out.size();
  std::size_t taken = in.size();
  const std::size_t left =
      LZ4F_decompress(context, out.data(), &written, in.data(), &taken, nullptr);
  LZ4F_freeDecompressionContext(context);
  return left == 0 && written == out.size();
}

bool inflate_lz4_block(Bytes in, std::span<std::uint8_t> out) {
  return LZ4_decompress_safe(reinterpret_cast<const char*>(in.data()),
                             reinterpret_cast<char*>(out.data()), static_cast<int>(in.size()),
                             static_cast<int>(out.size())) == std::ssize(out);
}

// Each block follows its inflated and its stored size, both big-endian.
bool inflate_lz4_hadoop(Bytes in, std::span<std::uint8_t> out) {
  constexpr std::size_t kSizesBytes = 8;
  while (in.size() >= kSizesBytes) {
    const std::uint32_t inflated = __builtin_bswap32(number_at<std::uint32_t>(in, 0));
    const std::uint32_t stored = __builtin_bswap32(number_at<std::uint32_t>(in, 4));
    in = in.subspan(kSizesBytes);
    if (stored > in.size() || inflated > out.size() ||
        !inflate_lz4_block(in.first(stored), out.first(inflated)))
      return false;
    in = in.subspan(stored);
    out = out.subspan(inflated);
  }
  return in.empty() && out.empty();
}

bool inflate_exactly(Codec codec, Bytes in, std::span<std::uint8_t> out) {
  const char* source = as_text(in).data();
  char* target = reinterpret_cast<char*>(out.data());
  std::size_t size = 0;
  switch (codec) {
    case Codec::snappy:
      return snappy::GetUncompressedLength(source, in.size(), &size) && size == out.size() &&
             snappy::RawUncompress(source, in.size(), target);
    case Codec::zstd:
      return ZSTD_decompress(target, out.size(), source, in.size()) == out.size();
    case Codec::lz4_block:
      return inflate_lz4_block(in, out);
    case Codec::lz4_hadoop:  // Old versions of Arrow wrote a bare block under this name.
      return inflate_lz4_hadoop(in, out) || inflate_lz4_block(in, out);
    case Codec::lz4_frame:
      return inflate_lz4_frame(in, out);
    case Codec::zlib:
      return inflate_deflate(in, out, ISAL_ZLIB);
    default:
      return inflate_deflate(in, out, codec == Codec::gzip ? ISAL_GZIP : ISAL_DEFLATE);
  }
}

}  // namespace

// The libraries count in 32 bits.
Decompressor::Decompressor(const Limits& limits)
    : max_bytes_(std::min<std::uint64_t>(limits.max_inflate_bytes,
                                         std::numeric_limits<std::int32_t>::max())),
      pool_(kIdleInflatedBytes) {}

void Decompressor::require_within_limit(std::uint64_t size) const {
  if (size > max_bytes_) {
    throw Damage(fmt::format("a block of {} bytes is past the limit of {} ({})", size, max_bytes_,
                             option_name("max_inflate_bytes", "--max-inflate-bytes")));
  }
}

std::shared_ptr<Buffer> Decompressor::room_for(std::uint64_t size) const {
  require_within_limit(size);
  std::shared_ptr<Buffer> buffer = pool_.acquire();
  buffer->resize(size);
  return buffer;
}

HeldBytes Decompressor::inflate(Codec codec, Bytes stored, std::uint64_t size) const {
  if (codec == Codec::none) return {stored};
  if (size == 0) return {};
  require_within_limit(stored.size());
  const std::shared_ptr<Buffer> buffer = room_for(size);
  require_sound(!stored.empty() && inflate_exactly(codec, stored, {buffer->data(), size}),
                "the compressed data");
  return {buffer->bytes(), buffer};
}

std::uint32_t crc32_of(Bytes bytes) { return crc32_gzip_refl(0, bytes.data(), bytes.size()); }

}  // namespace feedbench
