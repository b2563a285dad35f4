#include "pixels/kernels.h"

#include <cstring>

#include "pixels/rows.h"

// Highway compiles this file once for each instruction set. Arrays of vectors need a fixed size.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pixels/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedbench::pixels::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;

constexpr int kHalf = 1 << (Taps::kFractionBits - 1);

Vectors vectors() {
  constexpr std::size_t kBytes = hn::MaxLanes(hn::ScalableTag<std::uint8_t>());
  return kBytes == 64 ? Vectors::avx512 : kBytes == 32 ? Vectors::avx2 : Vectors::baseline;
}

#if HWY_TARGET == HWY_SCALAR

std::uint8_t filtered(const std::uint8_t* line, std::ptrdiff_t stride, int length, const Taps& taps,
                      int output) {
  int sum = kHalf;
  for (int k = 0; k < std::min(2 * taps.steps, length - taps.first[output]); ++k) {
    const Taps::Pair& pair = taps.pairs[output * taps.steps + k / 2];
    sum += (pair.high[k % 2] * 256 + pair.low[k % 2]) * line[(taps.first[output] + k) * stride];
  }
  return to_byte(sum >> Taps::kFractionBits);
}

void across(const Image& in, const Taps& taps, Image& out) {
  for (int y = 0; y < out.height(); ++y) {
    for (int x = 0; x < out.width(); ++x)
      out.row_to_fill(0, y)[x] = filtered(in.row(0, y), 1, in.width(), taps, x);
  }
}

void down(const Image& in, const Taps& taps, Image& out) {
  for (int y = 0; y < out.height(); ++y) {
    for (int x = 0; x < out.width(); ++x)
      out.row_to_fill(0, y)[x] = filtered(in.row(0, 0) + x, in.stride(0), in.height(), taps, y);
  }
}

#else

constexpr hn::ScalableTag<std::uint8_t> kBytes;
constexpr hn::ScalableTag<std::int16_t> kShorts;
constexpr hn::ScalableTag<std::uint16_t> kWords;
constexpr hn::ScalableTag<std::int32_t> kInts;
constexpr hn::ScalableTag<std::int64_t> kLongs;
constexpr int kLanes = hn::MaxLanes(kInts);
using Ints = hn::Vec<hn::ScalableTag<std::int32_t> >;
using Four = std::array<Ints, 4>;

// Each lane is one output. It adds up pairs of pixels, which a lane holds as two 16-bit numbers.
class Sums {
 public:
  // An implicit constructor would not be compiled for this instruction set.
  HWY_INLINE Sums() : high_(hn::Zero(kInts)), low_(hn::Set(kInts, kHalf)) {}

  HWY_INLINE void add(Ints pixels, const Taps::Pair& pair) {
    high_ = hn::Add(high_, products(pixels, pair.high));
    low_ = hn::Add(low_, products(pixels, pair.low));
  }

  HWY_INLINE Ints levels() const {
    const Ints level = hn::ShiftRight<Taps::kFractionBits>(hn::Add(hn::ShiftLeft<8>(high_), low_));
    return hn::Min(hn::Max(level, hn::Zero(kInts)), hn::Set(kInts, 255));
  }

 private:
  static HWY_INLINE Ints products(Ints pixels, const std::array<std::int16_t, 2>& weights) {
    std::int32_t both = 0;
    std::memcpy(&both, weights.data(), sizeof both);
    Ints other = hn::Zero(kInts);
    const Ints sum = hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(kShorts, pixels),
                                                   hn::BitCast(kShorts, hn::Set(kInts, both)),
                                                   hn::Zero(kInts), other);
    return hn::RearrangeToOddPlusEven(sum, other);
  }

  Ints high_;
  Ints low_;
};

HWY_INLINE Ints packed(const Four& levels) {
  return hn::Or(hn::Or(levels[0], hn::ShiftLeft<8>(levels[1])),
                hn::Or(hn::ShiftLeft<16>(levels[2]), hn::ShiftLeft<24>(levels[3])));
}

// Within each 16 bytes, the elements of `a` and `b` in turn: the first half, and the second.
template <class Tag>
HWY_INLINE std::array<Ints, 2> zipped(Tag tag, Ints a, Ints b) {
  return {hn::BitCast(kInts, hn::InterleaveLower(tag, hn::BitCast(tag, a), hn::BitCast(tag, b))),
          hn::BitCast(kInts, hn::InterleaveUpper(tag, hn::BitCast(tag, a), hn::BitCast(tag, b)))};
}

// Transposes four by four within each 16 bytes, where `wide` has elements twice those of `narrow`.
template <class Narrow, class Wide>
HWY_INLINE Four transposed(Narrow narrow, Wide wide, const Four& v) {
  const auto top = zipped(narrow, v[0], v[1]);
  const auto bottom = zipped(narrow, v[2], v[3]);
  const auto left = zipped(wide, top[0], bottom[0]);
  const auto right = zipped(wide, top[1], bottom[1]);
  return {left[0], left[1], right[0], right[1]};
}

// 16 bytes of every fourth row.
template <class Tag>
HWY_INLINE auto load_blocks(Tag tag, const std::uint8_t* const* rows, int x) {
  constexpr std::size_t kSize = hn::MaxLanes(Tag());
  if constexpr (kSize == 16) {
    return hn::LoadU(tag, rows[0] + x);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, rows + kSize / 8, x), load_blocks(half, rows, x));
  }
}

// One vector for each pair of columns, with a row in each lane.
void pair_up(const std::uint8_t* const* rows, int width, std::int32_t* HWY_RESTRICT out) {
  for (int x = 0; x < width; x += 16) {
    Four v{};
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) v[i] = hn::BitCast(kInts, load_blocks(kBytes, rows + i, x));
    v = transposed(kShorts, kInts, v);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i, out += 2 * kLanes) {
      const auto widened = zipped(kBytes, v[i], hn::Zero(kInts));
      hn::Store(widened[0], kInts, out);
      hn::Store(widened[1], kInts, out + kLanes);
    }
  }
}

// kSteps is `taps.steps` if that is small, so that the loop unrolls; otherwise 0.
template <int kSteps>
void filter_strip(const std::int32_t* HWY_RESTRICT columns, const Taps& taps, int width,
                  std::uint8_t* const* rows) {
  const int steps = kSteps > 0 ? kSteps : taps.steps;
  const Taps::Pair* pair = taps.pairs.data();
  const int* first = taps.first.data();
  for (int x = 0; x < width; x += 16) {
    Four quads{};
    for (Ints& quad : quads) {
      Four levels{};
#pragma GCC unroll 4
      for (Ints& level : levels) {
        const std::int32_t* pixels = columns + *first++ * (kLanes / 2);
        Sums sums;
        for (int step = 0; step < steps; ++step)
          sums.add(hn::Load(kInts, pixels + step * kLanes), *pair++);
        level = sums.levels();
      }
      quad = packed(levels);
    }
    quads = transposed(kInts, kLongs, quads);
    alignas(64) std::array<std::array<std::int32_t, kLanes>, 4> blocks;
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) hn::Store(quads[i], kInts, blocks[i].data());
#pragma GCC unroll 16
    for (int y = 0; y < kLanes; ++y) std::memcpy(rows[y] + x, &blocks[y % 4][y / 4 * 4], 16);
  }
}

// A strip of rows is turned on its side, so that all lanes share their weights at any scale.
void across(const Image& in, const Taps& taps, Image& out) {
  static constexpr std::array kFilters = {filter_strip<0>, filter_strip<1>, filter_strip<2>,
                                          filter_strip<3>, filter_strip<4>};
  const auto columns =
      hwy::AllocateAligned<std::int32_t>(std::size_t{kLanes} * (in.width() / 2 + taps.steps + 8));
  if (!columns) throw std::bad_alloc();
  for (int top = 0; top < in.height(); top += kLanes) {
    std::array<const std::uint8_t*, kLanes> from;
    std::array<std::uint8_t*, kLanes> to;
    for (int i = 0; i < kLanes; ++i) {
      const int y = std::min(top + i, in.height() - 1);
      from[i] = in.row(0, y);
      to[i] = out.row_to_fill(0, y);
    }
    pair_up(from.data(), in.width(), columns.get());
    kFilters[taps.steps <= 4 ? taps.steps : 0](columns.get(), taps, out.width(), to.data());
  }
}

// A lane holds four neighbours of a row. Masks and shifts pair each with the one below it.
void down(const Image& in, const Taps& taps, Image& out) {
  const int steps = taps.steps;
  const int width = in.width();
  std::vector<const std::uint8_t*> all_rows(in.height() + 2 * steps);
  for (int y = 0; y < std::ssize(all_rows); ++y)
    all_rows[y] = in.row(0, std::min(y, in.height() - 1));
  const Ints low_bytes = hn::Set(kInts, 0x00FF00FF);
  const Ints low_half = hn::Set(kInts, 0xFFFF);
  const auto high_bytes = [](Ints v) HWY_ATTR {
    return hn::BitCast(kInts, hn::ShiftRight<8>(hn::BitCast(kWords, v)));
  };
  for (int y = 0; y < out.height(); ++y) {
    const std::uint8_t* const* rows = &all_rows[taps.first[y]];
    const Taps::Pair* pairs = &taps.pairs[static_cast<std::size_t>(y) * steps];
    std::uint8_t* row = out.row_to_fill(0, y);
    for (int x = 0; x < width; x += 4 * kLanes) {
      Sums sums[4];
      for (int step = 0; step < steps; ++step) {
        const Ints upper = hn::BitCast(kInts, hn::LoadU(kBytes, rows[2 * step] + x));
        const Ints lower = hn::BitCast(kInts, hn::LoadU(kBytes, rows[2 * step + 1] + x));
        const Ints left = hn::Or(hn::And(upper, low_half), hn::ShiftLeft<16>(lower));
        const Ints right =
            hn::Or(hn::And(hn::ShiftRight<16>(upper), low_half), hn::AndNot(low_half, lower));
        sums[0].add(hn::And(left, low_bytes), pairs[step]);
        sums[1].add(high_bytes(left), pairs[step]);
        sums[2].add(hn::And(right, low_bytes), pairs[step]);
        sums[3].add(high_bytes(right), pairs[step]);
      }
      const Four levels = {sums[0].levels(), sums[1].levels(), sums[2].levels(), sums[3].levels()};
      hn::Store(hn::BitCast(kBytes, packed(levels)), kBytes, row + x);
    }
  }
}

#endif

// A shuffle looks up 16 values at once, so this pays only in the widest vectors.
void bytes(const Image& in, const std::uint8_t* HWY_RESTRICT table, Image& out) {
  const int width = in.width();
  for (int y = 0; y < in.height(); ++y) {
    In from = in.row(0, y);
    Out to = out.row_to_fill(0, y);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    for (int x = 0; x < width; x += 4 * kLanes) {
      const auto values = hn::LoadU(kBytes, from + x);
      const auto low = hn::And(values, hn::Set(kBytes, 15));
      std::array<hn::Vec<hn::ScalableTag<std::uint8_t> >, 16> found;
#pragma GCC unroll 16
      for (int part = 0; part < 16; ++part)
        found[part] = hn::TableLookupBytes(hn::LoadDup128(kBytes, table + 16 * part), low);
#pragma GCC unroll 4
      for (int half = 8; half > 0; half /= 2) {
        const auto is_upper =
            hn::TestBit(values, hn::Set(kBytes, static_cast<std::uint8_t>(16 * half)));
#pragma GCC unroll 8
        for (int part = 0; part < half; ++part)
          found[part] = hn::IfThenElse(is_upper, found[part + half], found[part]);
      }
      hn::Store(found[0], kBytes, to + x);
    }
#else
#pragma GCC unroll 8
    for (int x = 0; x < width; ++x) to[x] = table[from[x]];
#endif
  }
}

// A gather would be far slower on the CPUs whose microcode guards it.
void floats(const Image& in, const float* HWY_RESTRICT table, float* HWY_RESTRICT out,
            bool around_caches) {
  const hn::ScalableTag<float> tag;
  constexpr int kStep = hn::MaxLanes(tag);
  constexpr int kLongestRow = 1024;
  const int width = in.width();
  // Stores of less than a whole line that go around the caches hold up the loads behind them.
  const bool streams = around_caches && kStep == 16 && width % kStep == 0 && width <= kLongestRow &&
                       reinterpret_cast<std::uintptr_t>(out) % 64 == 0;
  const auto look_up = [&](In row, int count, float* HWY_RESTRICT to) HWY_ATTR {
#pragma GCC unroll 16
    for (int x = 0; x < count; ++x) to[x] = table[row[x]];
  };
  if (!streams) {
    for (int y = 0; y < in.height(); ++y, out += width) look_up(in.row(0, y), width, out);
    return;
  }
  // One row leaves while the next is looked up.
  alignas(64) std::array<float, kLongestRow> values;
  look_up(in.row(0, 0), width, values.data());
  for (int y = 0; y < in.height(); ++y, out += width) {
    In next = in.row(0, std::min(y + 1, in.height() - 1));
    for (int x = 0; x < width; x += kStep) {
      hn::Stream(hn::Load(tag, &values[x]), tag, out + x);
      look_up(next + x, kStep, &values[x]);
    }
  }
  hwy::FlushStream();
}

}  // namespace feedbench::pixels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedbench::pixels {

HWY_EXPORT(vectors);
HWY_EXPORT(across);
HWY_EXPORT(down);
HWY_EXPORT(bytes);
HWY_EXPORT(floats);

Vectors widest_vectors() { return HWY_DYNAMIC_DISPATCH(vectors)(); }

void resize_across(const Image& in, const Taps& taps, Image&& out) {
  HWY_DYNAMIC_DISPATCH(across)(in, taps, out);
}

void resize_down(const Image& in, const Taps& taps, Image&& out) {
  HWY_DYNAMIC_DISPATCH(down)(in, taps, out);
}

void look_up_bytes(const Image& in, const std::uint8_t* table, Image&& out) {
  HWY_DYNAMIC_DISPATCH(bytes)(in, table, out);
}

void store_floats(const Image& in, const float* table, float* out, bool around_caches) {
  HWY_DYNAMIC_DISPATCH(floats)(in, table, out, around_caches);
}

}  // namespace feedbench::pixels
#endif
