#include "decode/raster/rows.h"

#include <cstring>

// Highway compiles this file once for each instruction set.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "decode/raster/rows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedbench::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

namespace hn = hwy::HWY_NAMESPACE;

void split_row(const std::uint8_t* pixels, std::size_t count, std::size_t bands,
               const std::array<std::uint8_t*, 3>& planes) {
  const auto [first, second, third] = planes;
  const hn::CappedTag<std::uint8_t, 32> tag;
  std::size_t x = 0;
  for (; x + hn::Lanes(tag) <= count; x += hn::Lanes(tag)) {
    std::array<hn::Vec<decltype(tag)>, 4> v{};
    const std::uint8_t* from = pixels + x * bands;
    if (bands == 1) v[0] = hn::LoadU(tag, from);
    if (bands == 2) hn::LoadInterleaved2(tag, from, v[0], v[1]);
    if (bands == 3) hn::LoadInterleaved3(tag, from, v[0], v[1], v[2]);
    if (bands == 4) hn::LoadInterleaved4(tag, from, v[0], v[1], v[2], v[3]);
    hn::StoreU(v[0], tag, first + x);
    if (second == nullptr) continue;
    hn::StoreU(v[1], tag, second + x);
    hn::StoreU(v[2], tag, third + x);
  }
  for (; x < count; ++x) {
    first[x] = pixels[x * bands];
    if (second != nullptr) second[x] = pixels[x * bands + 1], third[x] = pixels[x * bands + 2];
  }
}

// A pixel's bytes side by side, each with room for sums.
constexpr hn::CappedTag<std::int16_t, 8> kWide;
constexpr hn::Rebind<std::uint8_t, decltype(kWide)> kNarrow;
using Wide = hn::Vec<hn::CappedTag<std::int16_t, 8>>;

// Without mask registers, which take several cycles to reach.
HWY_INLINE Wide if_less(Wide a, Wide b, Wide yes, Wide no) {
  const Wide is_less = hn::ShiftRight<15>(hn::Sub(a, b));
  return hn::Xor(no, hn::And(is_less, hn::Xor(yes, no)));
}

HWY_INLINE Wide add_low_bytes(Wide a, Wide b) {
#if HWY_TARGET == HWY_SCALAR
  return hn::And(hn::Add(a, b), hn::Set(kWide, 255));
#else
  const hn::Repartition<std::uint8_t, decltype(kWide)> bytes;
  return hn::BitCast(kWide, hn::Add(hn::BitCast(bytes, a), hn::BitCast(bytes, b)));
#endif
}

// The neighbour that is nearest to left + up - corner. Comparing both ends with one threshold gives
// the same choice, and leaves less to do once `left` is known.
HWY_INLINE Wide paeth(Wide left, Wide up, Wide corner) {
  const Wide threshold = hn::Sub(hn::Sub(hn::Add(hn::Add(corner, corner), corner), up), left);
  const Wide low = hn::Min(left, up);
  const Wide high = hn::Max(left, up);
  return if_less(low, threshold, if_less(threshold, high, corner, low), high);
}

template <PngFilter kFilter>
void add_predictions(const std::uint8_t* filtered, const std::uint8_t* above, std::size_t size,
                     std::size_t pixel_bytes, std::uint8_t* out) {
  // One round, unless the vectors have a single lane.
  for (std::size_t first = 0; first < pixel_bytes; first += hn::Lanes(kWide)) {
    Wide left = hn::Zero(kWide);
    Wide corner = left;
    for (std::size_t x = first; x < size; x += pixel_bytes) {
      const Wide up = hn::PromoteTo(kWide, hn::LoadU(kNarrow, above + x));
      Wide predicted = left;
      if constexpr (kFilter == PngFilter::average) predicted = hn::ShiftRight<1>(hn::Add(left, up));
      if constexpr (kFilter == PngFilter::paeth) predicted = paeth(left, up, corner);
      const Wide difference = hn::PromoteTo(kWide, hn::LoadU(kNarrow, filtered + x));
      left = add_low_bytes(predicted, difference);
      hn::StoreU(hn::DemoteTo(kNarrow, left), kNarrow, out + x);
      corner = up;
    }
  }
}

void unfilter(PngFilter filter, const std::uint8_t* HWY_RESTRICT filtered,
              const std::uint8_t* HWY_RESTRICT above, std::size_t size, std::size_t pixel_bytes,
              std::uint8_t* HWY_RESTRICT out) {
  switch (filter) {
    case PngFilter::none:
      std::memcpy(out, filtered, size);
      return;
    case PngFilter::up:
      for (std::size_t x = 0; x < size; ++x)
        out[x] = static_cast<std::uint8_t>(filtered[x] + above[x]);
      return;
    case PngFilter::sub:
      return add_predictions<PngFilter::sub>(filtered, above, size, pixel_bytes, out);
    case PngFilter::average:
      return add_predictions<PngFilter::average>(filtered, above, size, pixel_bytes, out);
    case PngFilter::paeth:
      return add_predictions<PngFilter::paeth>(filtered, above, size, pixel_bytes, out);
  }
}

}  // namespace feedbench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedbench {

HWY_EXPORT(split_row);
HWY_EXPORT(unfilter);

void split_bands(const std::uint8_t* pixels, std::size_t count, std::size_t bands,
                 const std::array<std::uint8_t*, 3>& out) {
  HWY_DYNAMIC_DISPATCH(split_row)(pixels, count, bands, out);
}

void unfilter_row(PngFilter filter, const std::uint8_t* filtered, const std::uint8_t* above,
                  std::size_t size, std::size_t pixel_bytes, std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(unfilter)(filter, filtered, above, size, pixel_bytes, out);
}

}  // namespace feedbench
#endif
