#include "decode/idct.h"

// Highway compiles this file once for each instruction set. Arrays of vectors need a fixed size.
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
      std::array<hn::Vec<decltype(tag)>, 8> v;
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
  std::array<Floats, 4> odd;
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
    Eight v;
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
    Eight v;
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

}  // namespace feedbench::baseline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedbench::baseline {

HWY_EXPORT(transform_group);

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

void inverse_dct(const BlockGroup& group, const Multipliers& multipliers, std::size_t across,
                 std::size_t down, std::uint8_t* out, std::size_t stride) {
  HWY_DYNAMIC_DISPATCH(transform_group)(group, multipliers, across, down, out, stride);
}

}  // namespace feedbench::baseline
#endif
