#include "decode/stuffing.h"

#include <bit>

// Highway compiles this file once for each instruction set.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "decode/stuffing.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedbench::baseline::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::ptrdiff_t kStretch = 64;

// Copies kStretch bytes, and returns how many come before the first 0xFF.
HWY_INLINE int copy_stretch(const std::uint8_t* in, std::uint8_t* out) {
  const hn::CappedTag<std::uint8_t, kStretch> tag;
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < kStretch; i += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, in + i);
    hn::StoreU(bytes, tag, out + i);
    std::uint64_t bits = 0;
    hn::StoreMaskBits(tag, hn::Eq(bytes, hn::Set(tag, 0xFF)),
                      reinterpret_cast<std::uint8_t*>(&bits));
    found |= bits << i;
  }
  return std::countr_zero(found);
}

void unstuff(const std::uint8_t*& from, const std::uint8_t* end, std::uint8_t*& to) {
  const std::uint8_t* in = from;
  std::uint8_t* out = to;
  // Stuffing comes unpredictably, so only a marker takes a branch.
  while (end - in > kStretch + 1) {
    const int plain = copy_stretch(in, out);
    const int found = 1 - plain / static_cast<int>(kStretch);
    if (in[plain + 1] * found != 0) break;
    in += plain + 2 * found;
    out += plain + found;
  }
  for (; in < end && (*in != 0xFF || (end - in > 1 && in[1] == 0)); in += *in == 0xFF ? 2 : 1)
    *out++ = *in;
  from = in;
  to = out;
}

}  // namespace feedbench::baseline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedbench::baseline {

HWY_EXPORT(unstuff);

void copy_to_marker(const std::uint8_t*& in, const std::uint8_t* end, std::uint8_t*& out) {
  HWY_DYNAMIC_DISPATCH(unstuff)(in, end, out);
}

}  // namespace feedbench::baseline
#endif
