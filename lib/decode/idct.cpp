#include "decode/idct.h"

// Highway compiles this file once for each instruction set. Arrays of vectors need a fixed size,
// and braces: on Arm, their default constructor is compiled for another instruction set.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "decode/idct.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedbench::baseline::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, kGroupBlocks> kFloats;
constexpr hn::Rebind<std::int32_t, decltype(kFloats)> kInts;
constexpr hn::Rebind<std::int16_t, decltype(kFloats)> kShorts;
constexpr std::size_t kLanes = hn::MaxLanes(kFloats);
using Floats = hn::Vec<hn::CappedTag<float, kGroupBlocks>>;
using Eight = std::array<Floats, 8>;

// Writes all the blocks' first coefficients, then all their second ones, and so on, row by row.
#if HWY_TARGET == HWY_SCALAR
void gather(const BlockGroup& group, std::int16_t* HWY_RESTRICT out) {
  for (std::size_t n = 0; n < 64; ++n) {
    for (std::size_t block = 0; block < kGroupBlocks; ++block)
      out[kZigzag[n] * kGroupBlocks + block] = group[block][n];
  }
}
#else
template <class Tag>
HWY_INLINE auto load_eights(Tag tag, const std::int16_t* const* blocks, std::size_t first) {
  if constexpr (hn::MaxLanes(Tag()) == 8) {
    return hn::LoadU(tag, blocks[0] + first);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, hn::LoadU(half, blocks[8] + first), hn::LoadU(half, blocks[0] + first));
  }
}

void gather(const BlockGroup& group, std::int16_t* HWY_RESTRICT out) {
  const hn::CappedTag<std::int16_t, kGroupBlocks> tag;
  for (std::size_t block = 0; block < kGroupBlocks; block += hn::Lanes(tag)) {
    for (std::size_t first = 0; first < 64; first += 8) {
      std::array<hn::Vec<decltype(tag)>, 8> v{};
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 8; ++i) v[i] = load_eights(tag, &group[block + i], first);
        // Three perfect shuffles transpose 8 x 8 values.
#pragma GCC unroll 3
      for (int shuffle = 0; shuffle < 3; ++shuffle) {
        const auto before = v;
#pragma GCC unroll 4
        for (std::size_t i = 0; i < 4; ++i) {
          v[2 * i] = hn::InterleaveLower(tag, before[i], before[i + 4]);
          v[2 * i + 1] = hn::InterleaveUpper(tag, before[i], before[i + 4]);
        }
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < 8; ++i)
        hn::Store(v[i], tag, out + kZigzag[first + i] * kGroupBlocks + block);
    }
  }
}
#endif

// Arai, Agui and Nakajima's 8-point IDCT. Neighbouring results are then added, down to kOutputs.
template <std::size_t kOutputs>
HWY_INLINE void transform(Eight& v) {
  const Floats root2 = hn::Set(kFloats, 1.414213562F);
  const Floats sum04 = hn::Add(v[0], v[4]);
  const Floats difference04 = hn::Sub(v[0], v[4]);
  const Floats sum26 = hn::Add(v[2], v[6]);
  const Floats turned26 = hn::MulSub(hn::Sub(v[2], v[6]), root2, sum26);
  const std::array<Floats, 4> even = {hn::Add(sum04, sum26), hn::Add(difference04, turned26),
                                      hn::Sub(difference04, turned26), hn::Sub(sum04, sum26)};

  const Floats sum17 = hn::Add(v[1], v[7]);
  const Floats difference17 = hn::Sub(v[1], v[7]);
  const Floats sum53 = hn::Add(v[5], v[3]);
  const Floats difference53 = hn::Sub(v[5], v[3]);
  const Floats shared =
      hn::Mul(hn::Add(difference53, difference17), hn::Set(kFloats, 1.847759065F));
  std::array<Floats, 4> odd{};
  odd[0] = hn::Add(sum17, sum53);
  odd[1] = hn::Sub(hn::NegMulAdd(difference53, hn::Set(kFloats, 2.613125930F), shared), odd[0]);
  odd[2] = hn::MulSub(hn::Sub(sum17, sum53), root2, odd[1]);
  odd[3] = hn::Sub(hn::NegMulAdd(difference17, hn::Set(kFloats, 1.082392200F), shared), odd[2]);

  constexpr std::size_t kMerged = 8 / kOutputs;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < kOutputs / 2; ++i) {
    Floats even_sum = even[i * kMerged];
    Floats odd_sum = odd[i * kMerged];
#pragma GCC unroll 4
    for (std::size_t k = 1; k < kMerged; ++k) {
      even_sum = hn::Add(even_sum, even[i * kMerged + k]);
      odd_sum = hn::Add(odd_sum, odd[i * kMerged + k]);
    }
    v[i] = hn::Add(even_sum, odd_sum);
    v[kOutputs - 1 - i] = hn::Sub(even_sum, odd_sum);
  }
}

template <std::size_t kDown>
void transform_columns(const std::int16_t* HWY_RESTRICT coefficients,
                       const float* HWY_RESTRICT multipliers, float* HWY_RESTRICT rows) {
  for (std::size_t x = 0; x < 8; ++x) {
    Eight v{};
#pragma GCC unroll 8
    for (std::size_t y = 0; y < 8; ++y) {
      const auto values =
          hn::PromoteTo(kInts, hn::Load(kShorts, coefficients + (y * 8 + x) * kGroupBlocks));
      v[y] = hn::Mul(hn::ConvertTo(kFloats, values), hn::Set(kFloats, multipliers[y * 8 + x]));
    }
    transform<kDown>(v);
#pragma GCC unroll 8
    for (std::size_t y = 0; y < kDown; ++y) hn::Store(v[y], kFloats, rows + (y * 8 + x) * kLanes);
  }
}

// Two pixels in the low 16 bits of each lane. Adding 2^23 rounds, and leaves the level in the low
// byte.
HWY_INLINE auto pack_two(Floats first, Floats second) {
  const Floats lowest = hn::Set(kFloats, 0x1p23F);
  const Floats highest = hn::Set(kFloats, 0x1p23F + 255);
  const Floats centre = hn::Set(kFloats, 0x1p23F + 128);
  const auto low = hn::BitCast(kInts, hn::Min(hn::Max(hn::Add(first, centre), lowest), highest));
  const auto high = hn::BitCast(kInts, hn::Min(hn::Max(hn::Add(second, centre), lowest), highest));
  return hn::Or(hn::And(low, hn::Set(kInts, 255)), hn::ShiftLeft<8>(high));
}

template <std::size_t kAcross>
void transform_rows(const float* HWY_RESTRICT rows, std::size_t down,
                    std::uint8_t* HWY_RESTRICT out, std::size_t stride) {
  for (std::size_t y = 0; y < down; ++y, out += stride) {
    Eight v{};
#pragma GCC unroll 8
    for (std::size_t x = 0; x < 8; ++x) v[x] = hn::Load(kFloats, rows + (y * 8 + x) * kLanes);
    transform<kAcross>(v);
    if constexpr (kAcross == 2) {
      const hn::Rebind<std::uint16_t, decltype(kFloats)> pairs;
      hn::StoreU(hn::DemoteTo(pairs, pack_two(v[0], v[1])), pairs,
                 reinterpret_cast<std::uint16_t*>(out));
    } else {
      const auto left = hn::Or(pack_two(v[0], v[1]), hn::ShiftLeft<16>(pack_two(v[2], v[3])));
      if constexpr (kAcross == 4) {
        hn::StoreU(left, kInts, reinterpret_cast<std::int32_t*>(out));
      } else {
        const auto right = hn::Or(pack_two(v[4], v[5]), hn::ShiftLeft<16>(pack_two(v[6], v[7])));
        hn::StoreInterleaved2(left, right, kInts, reinterpret_cast<std::int32_t*>(out));
      }
    }
  }
}

void transform_group(const BlockGroup& group, const Multipliers& multipliers, std::size_t across,
                     std::size_t down, std::uint8_t* out, std::size_t stride) {
  const auto columns = down == 8   ? transform_columns<8>
                       : down == 4 ? transform_columns<4>
                                   : transform_columns<2>;
  const auto rows = across == 8   ? transform_rows<8>
                    : across == 4 ? transform_rows<4>
                                  : transform_rows<2>;
  alignas(64) std::array<std::int16_t, 64 * kGroupBlocks> coefficients;
  gather(group, coefficients.data());
  alignas(64) std::array<float, 64 * kLanes> between;
  for (std::size_t block = 0; block < kGroupBlocks; block += kLanes) {
    columns(coefficients.data() + block, multipliers.data(), between.data());
    rows(between.data(), down, out + block * across, stride);
  }
}

using Ints = hn::Vec<hn::Rebind<std::int32_t, decltype(kFloats)>>;

// A lane holds two 16-bit numbers, the first in its low half.
HWY_INLINE Ints pair_of(Ints first, Ints second) {
  return hn::Or(hn::And(first, hn::Set(kInts, 0xFFFF)), hn::ShiftLeft<16>(second));
}

#if HWY_TARGET == HWY_SCALAR
Ints first_of(Ints pair) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(pair)); }

Ints dot(Ints pair, int first, int second) {
  return hn::Add(hn::Mul(first_of(pair), hn::Set(kInts, first)),
                 hn::Mul(hn::ShiftRight<16>(pair), hn::Set(kInts, second)));
}

Ints times(Ints pair, std::int32_t factors) {
  return pair_of(dot(pair, factors & 0xFFFF, 0), dot(pair, 0, factors >> 16));
}
#else
constexpr hn::Repartition<std::int16_t, decltype(kInts)> kHalves;

HWY_INLINE Ints dot(Ints pair, int first, int second) {
  Ints other = hn::Zero(kInts);
  const Ints sum = hn::ReorderWidenMulAccumulate(
      kInts, hn::BitCast(kHalves, pair),
      hn::BitCast(kHalves, hn::Set(kInts, (first & 0xFFFF) | second * 65536)), hn::Zero(kInts),
      other);
  return hn::RearrangeToOddPlusEven(sum, other);
}

HWY_INLINE Ints times(Ints pair, std::int32_t factors) {
  return hn::BitCast(
      kInts, hn::Mul(hn::BitCast(kHalves, pair), hn::BitCast(kHalves, hn::Set(kInts, factors))));
}
#endif

// Loeffler, Ligtenberg and Moschytz's IDCT with 13-bit constants. It rounds nowhere inside, so its
// steps can be multiplied out into one factor for each input and output.
HWY_INLINE std::array<Ints, 8> transform_exactly(const std::array<Ints, 4>& pairs, int bias) {
  const auto& [in04, in26, in13, in57] = pairs;
  const Ints sum = hn::Add(dot(in04, 8192, 8192), hn::Set(kInts, bias));
  const Ints difference = hn::Add(dot(in04, 8192, -8192), hn::Set(kInts, bias));
  const Ints outer = dot(in26, 10703, 4433);
  const Ints inner = dot(in26, 4433, -10704);
  const std::array<Ints, 4> even = {hn::Add(sum, outer), hn::Add(difference, inner),
                                    hn::Sub(difference, inner), hn::Sub(sum, outer)};
  const std::array<Ints, 4> odd = {hn::Add(dot(in13, 11363, 9633), dot(in57, 6437, 2260)),
                                   hn::Add(dot(in13, 9633, -2259), dot(in57, -11362, -6436)),
                                   hn::Add(dot(in13, 6437, -11362), dot(in57, 2261, 9633)),
                                   hn::Add(dot(in13, 2260, -6436), dot(in57, 9633, -11363))};
  std::array<Ints, 8> out{};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < 4; ++i) {
    out[i] = hn::Add(even[i], odd[i]);
    out[7 - i] = hn::Sub(even[i], odd[i]);
  }
  return out;
}

// Each pass collects the bits of its results in `seen`.
HWY_INLINE void exact_columns(const std::int16_t* HWY_RESTRICT coefficients,
                              const PairedQuantisers& quantisers, std::int32_t* HWY_RESTRICT rows,
                              Ints& seen) {
  for (std::size_t pair = 0; pair < 4; ++pair) {
    std::array<std::array<Ints, 8>, 2> columns{};
#pragma GCC unroll 2
    for (std::size_t side = 0; side < 2; ++side) {
      const std::size_t x = kPairs[pair][side];
      const auto at = [&](std::size_t y) HWY_ATTR {
        return hn::PromoteTo(kInts, hn::Load(kShorts, coefficients + (y * 8 + x) * kGroupBlocks));
      };
      std::array<Ints, 4> in{};
#pragma GCC unroll 4
      for (std::size_t i = 0; i < 4; ++i)
        in[i] = times(pair_of(at(kPairs[i][0]), at(kPairs[i][1])), quantisers[x * 4 + i]);
      columns[side] = transform_exactly(in, 1 << 10);
    }
#pragma GCC unroll 8
    for (std::size_t y = 0; y < 8; ++y) {
      const Ints first = hn::ShiftRight<11>(columns[0][y]);
      const Ints second = hn::ShiftRight<11>(columns[1][y]);
      seen = hn::Or(seen, hn::Or(hn::Abs(first), hn::Abs(second)));
      hn::Store(pair_of(first, second), kInts, rows + (y * 4 + pair) * kLanes);
    }
  }
}

HWY_INLINE void exact_rows(const std::int32_t* HWY_RESTRICT rows, std::uint8_t* HWY_RESTRICT out,
                           std::ptrdiff_t stride, Ints& seen) {
  for (std::size_t y = 0; y < 8; ++y, out += stride) {
    std::array<Ints, 4> in{};
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i) in[i] = hn::Load(kInts, rows + (y * 4 + i) * kLanes);
    // 512 above its value, a pixel in range has 10 bits, and black is at 384.
    std::array<Ints, 8> v = transform_exactly(in, (1 << 17) + (512 << 18));
#pragma GCC unroll 8
    for (Ints& pixel : v) {
      seen = hn::Or(seen, pixel);
      pixel = hn::Min(hn::Max(hn::ShiftRight<18>(pixel), hn::Set(kInts, 384)), hn::Set(kInts, 639));
    }
    const auto four_from = [&](std::size_t x) HWY_ATTR {
      const Ints sum = hn::Add(hn::Add(v[x], hn::ShiftLeft<8>(v[x + 1])),
                               hn::Add(hn::ShiftLeft<16>(v[x + 2]), hn::ShiftLeft<24>(v[x + 3])));
      return hn::Sub(sum, hn::Set(kInts, static_cast<std::int32_t>(384 * 0x01010101U)));
    };
    hn::StoreInterleaved2(four_from(0), four_from(4), kInts, reinterpret_cast<std::int32_t*>(out));
  }
}

bool transform_group_exactly(const BlockGroup& group, const PairedQuantisers& quantisers,
                             std::uint8_t* out, std::ptrdiff_t stride) {
  alignas(64) std::array<std::int16_t, 64 * kGroupBlocks> coefficients;
  gather(group, coefficients.data());
  alignas(64) std::array<std::int32_t, 32 * kLanes> between;
  Ints column_bits = hn::Zero(kInts);
  Ints row_bits = hn::Zero(kInts);
  for (std::size_t block = 0; block < kGroupBlocks; block += kLanes) {
    exact_columns(coefficients.data() + block, quantisers, between.data(), column_bits);
    exact_rows(between.data(), out + 8 * block, stride, row_bits);
  }
  const Ints beyond = hn::Or(hn::ShiftRight<14>(column_bits), hn::ShiftRight<28>(row_bits));
  return hn::AllTrue(kInts, hn::Eq(beyond, hn::Zero(kInts)));
}

}  // namespace feedbench::baseline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedbench::baseline {

HWY_EXPORT(transform_group);
HWY_EXPORT(transform_group_exactly);

Multipliers make_multipliers(const std::uint16_t* quantisers, std::size_t across,
                             std::size_t down) {
  // 1, and then cos(k pi / 16) * sqrt(2).
  constexpr std::array kScales = {1.0F, 1.387039845F, 1.306562965F, 1.175875602F,
                                  1.0F, 0.785694958F, 0.541196100F, 0.275899379F};
  const float mean = static_cast<float>(across * down) / (64 * 8);
  Multipliers multipliers{};
  for (std::size_t i = 0; i < multipliers.size(); ++i)
    multipliers[i] = static_cast<float>(quantisers[i]) * kScales[i / 8] * kScales[i % 8] * mean;
  return multipliers;
}

PairedQuantisers pair_quantisers(const std::uint16_t* quantisers) {
  PairedQuantisers pairs{};
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto at = [&](std::size_t side) { return quantisers[kPairs[i % 4][side] * 8 + i / 4]; };
    pairs[i] = at(0) | at(1) << 16;
  }
  return pairs;
}

bool exact_inverse_dct(const BlockGroup& group, const PairedQuantisers& quantisers,
                       std::uint8_t* out, std::ptrdiff_t stride) {
  return HWY_DYNAMIC_DISPATCH(transform_group_exactly)(group, quantisers, out, stride);
}

void inverse_dct(const BlockGroup& group, const Multipliers& multipliers, std::size_t across,
                 std::size_t down, std::uint8_t* out, std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(transform_group)(group, multipliers, across, down, out, stride);
}

}  // namespace feedbench::baseline
#endif
