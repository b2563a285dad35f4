#include "decode/kernels.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "feedbench/decode/decoder.h"

// Highway compiles this file once for each instruction set. The permute needs fixed-size vectors.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "decode/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace feedbench::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

#if HWY_TARGET == HWY_SCALAR

std::size_t lanes() { return 1; }
void resample_rows(const ResampleJob& job) { resample_scalar(job); }

#else

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<std::int16_t> kShorts;
constexpr hn::ScalableTag<std::int32_t> kInts;
constexpr hn::ScalableTag<float> kFloats;
constexpr std::size_t kLanes = hn::MaxLanes(kInts);
using Floats = hn::Vec<hn::ScalableTag<float> >;
using Ints = hn::Vec<hn::ScalableTag<std::int32_t> >;

std::size_t lanes() { return kLanes; }

// kTaps is the number of taps if that is small, so that the loop unrolls; otherwise 0.
template <int kTaps>
void blend(const std::uint8_t* top, std::size_t stride, const std::int16_t* HWY_RESTRICT weights,
           int taps, std::size_t width, std::int16_t* HWY_RESTRICT out) {
  const hn::Rebind<std::uint8_t, decltype(kShorts)> bytes;
  for (std::size_t x = 0; x < width; x += 2 * kLanes) {
    auto sum = hn::Zero(kShorts);
    const std::uint8_t* pixels = top + x;
    for (int k = 0; k < (kTaps > 0 ? kTaps : taps); ++k, pixels += stride) {
      const auto value = hn::ShiftLeft<7>(hn::PromoteTo(kShorts, hn::LoadU(bytes, pixels)));
      sum = hn::Add(sum, hn::MulFixedPoint15(value, hn::Set(kShorts, weights[k])));
    }
    hn::Store(sum, kShorts, out + x);
  }
}

// The first source pixel of output row `y`.
const std::uint8_t* top_row(const ResampleJob::Channel& channel, std::size_t y) {
  return channel.plane.pixels +
         static_cast<std::size_t>(channel.down->first[y]) * channel.plane.stride +
         channel.across->lowest;
}

void filter_down(const ResampleJob::Channel& channel, std::size_t y, std::int16_t* out) {
  static constexpr std::array kBlends = {blend<0>, blend<1>, blend<2>, blend<3>, blend<4>};
  const Filter& down = *channel.down;
  const Filter& across = *channel.across;
  const int taps = down.taps[y];
  kBlends[taps <= 4 ? static_cast<std::size_t>(taps) : 0](
      top_row(channel, y), channel.plane.stride, &down.weights[y * down.max_taps], taps,
      static_cast<std::size_t>(across.highest - across.lowest), out);
}

// One group's outputs, from its first pair of pixels and its part of PackedFilter::vectors.
HWY_INLINE Ints filter_group(const std::int16_t* pixels, const std::int32_t* vector, int steps) {
  const auto lanes = hn::SetTableIndices(kInts, vector);
  auto sum = hn::Zero(kInts);
  auto other_sum = hn::Zero(kInts);
  for (int step = 0; step < steps; ++step, pixels += 2) {
    vector += kLanes;
    const auto pairs = hn::TableLookupLanes(hn::BitCast(kInts, hn::LoadU(kShorts, pixels)), lanes);
    sum = hn::ReorderWidenMulAccumulate(kInts, hn::BitCast(kShorts, pairs),
                                        hn::BitCast(kShorts, hn::Load(kInts, vector)), sum,
                                        other_sum);
  }
  return hn::RearrangeToOddPlusEven(sum, other_sum);
}

template <int kSteps>
HWY_INLINE void filter_groups(const PackedFilter& filter, const std::int16_t* HWY_RESTRICT row,
                              std::int32_t* HWY_RESTRICT out) {
  const auto* vector = reinterpret_cast<const std::int32_t*>(filter.vectors.data());
  const int steps = kSteps > 0 ? kSteps : filter.steps;
  const std::size_t group_size = filter.group_size;
  for (const int first_pair : filter.first_pairs) {
    // Lanes past the group's end hold nothing, and the next group overwrites them.
    hn::StoreU(filter_group(row + std::ptrdiff_t{2} * first_pair, vector, steps), kInts, out);
    vector += (1 + steps) * kLanes;
    out += group_size;
  }
}

void filter_across(const PackedFilter& filter, const std::int16_t* row, std::size_t width,
                   std::int32_t* out) {
  if (filter.copies) {
    static_assert(Filter::kOne == 1 << 14);
    const hn::Rebind<std::int16_t, decltype(kInts)> shorts;
    for (std::size_t x = 0; x < width; x += kLanes)
      hn::Store(hn::ShiftLeft<14>(hn::PromoteTo(kInts, hn::Load(shorts, row + x))), kInts, out + x);
    return;
  }
  switch (filter.steps) {
    case 1:
      return filter_groups<1>(filter, row, out);
    case 2:
      return filter_groups<2>(filter, row, out);
    case 3:
      return filter_groups<3>(filter, row, out);
    default:
      return filter_groups<0>(filter, row, out);
  }
}

// A row of each channel, after both passes.
struct ResizedRows {
  HWY_INLINE Ints load(std::size_t channel, std::size_t x) const {
    return hn::Load(kInts, rows[channel] + x);
  }

  std::array<std::int32_t*, 3> rows;
};

// The same for an image that has its size already, and whose chroma alone is stretched. With no
// stores in between, the work hides behind those of the tensor.
struct PreResizedRows {
  static constexpr int kSteps = 2;

  static bool suits(const ResampleJob& job) {
    const auto& [luma, blue, red] = job.channels;
    return job.colour == Colour::ycbcr && luma.packed->copies &&
           std::all_of(luma.down->taps.begin(), luma.down->taps.end(),
                       [](int taps) { return taps == 1; }) &&
           luma.across->first.size() % kLanes == 0 && blue.packed == red.packed &&
           blue.packed->steps == kSteps && blue.packed->group_size == kLanes;
  }

  HWY_INLINE Ints load(std::size_t channel, std::size_t x) const {
    static_assert(kResampledUnit == 1 << 20);
    const hn::Rebind<std::uint8_t, decltype(kInts)> bytes;
    if (channel == 0) return hn::ShiftLeft<20>(hn::PromoteTo(kInts, hn::LoadU(bytes, luma + x)));
    return filter_group(chroma[channel - 1] + std::ptrdiff_t{2} * first_pairs[x / kLanes],
                        vectors + (1 + kSteps) * x, kSteps);
  }

  const std::uint8_t* luma;
  std::array<const std::int16_t*, 2> chroma;  // After going down.
  const int* first_pairs;
  const std::int32_t* vectors;
};

HWY_INLINE Floats to_level(Floats value) {
  return hn::Round(hn::Min(hn::Max(value, hn::Zero(kFloats)), hn::Set(kFloats, 255.0F)));
}

template <class Value, Layout kLayout>
class RowWriter {
 public:
  explicit RowWriter(const ResampleJob& job)
      : convert_(job.colour == Colour::ycbcr),
        matrix_(job.matrix),
        plane_(static_cast<std::size_t>(job.transform->width) *
               static_cast<std::size_t>(job.transform->height)) {
    for (std::size_t c = 0; c < 3; ++c) {
      gain_[c] = gain_of(*job.transform, c);
      bias_[c] = bias_of(*job.transform, c);
    }
  }

  template <class Rows>
  void write(const Rows rows, std::size_t width, Value* out) const {
    const RowWriter local = *this;  // Stores through `out` cannot alias a copy.
    std::size_t x = 0;
    if constexpr (kStreams) {
      if (reinterpret_cast<std::uintptr_t>(out) % 64 == 0 && plane_ % kLanes == 0 &&
          width % kLanes == 0) {
        for (; x < width; x += kLanes) local.template write_vector<true>(rows, x, out + x, plane_);
      }
    }
    for (; x + kLanes <= width; x += kLanes) local.write_vector(rows, x, out + x * kStep, plane_);
    if (x >= width) return;
    std::array<Value, 3 * kLanes> tail;
    local.write_vector(rows, x, tail.data(), kLanes);
    for (std::size_t c = 0; c < 3 / kStep; ++c) {
      std::memcpy(out + x * kStep + c * plane_, &tail[c * kLanes],
                  (width - x) * kStep * sizeof(Value));
    }
  }

  static constexpr std::size_t kStep = kLayout == Layout::nhwc ? 3 : 1;

 private:
  // A batch is far larger than the caches, so stores of a whole line go around them. Narrower ones
  // that do so hold up the loads behind them, and cost Zen 3 a third of its rate.
  static constexpr bool kStreams =
      std::is_same_v<Value, float> && kLayout == Layout::nchw && kLanes * sizeof(Value) == 64;
  static constexpr hn::Rebind<Value, decltype(kFloats)> kValues{};
  using Values = hn::Vec<hn::Rebind<Value, decltype(kFloats)> >;

  HWY_INLINE Values finish(Floats value, std::size_t channel) const {
    if constexpr (std::is_same_v<Value, float>) {
      return hn::MulAdd(to_level(value), hn::Set(kFloats, gain_[channel]),
                        hn::Set(kFloats, bias_[channel]));
    } else {
      return hn::DemoteTo(kValues, hn::NearestInt(value));
    }
  }

  template <class Rows>
  HWY_INLINE void compute(const Rows& rows, std::size_t x, Values& red, Values& green,
                          Values& blue) const {
    const Floats unit = hn::Set(kFloats, 1 / kResampledUnit);
    const Floats centre = hn::Set(kFloats, convert_ ? 128.0F : 0.0F);
    Floats a = hn::MulAdd(hn::ConvertTo(kFloats, rows.load(0, x)),
                          hn::Set(kFloats, matrix_.luma_gain / kResampledUnit),
                          hn::Set(kFloats, matrix_.luma_bias));
    Floats b = hn::MulSub(hn::ConvertTo(kFloats, rows.load(1, x)), unit, centre);
    Floats c = hn::MulSub(hn::ConvertTo(kFloats, rows.load(2, x)), unit, centre);
    if (convert_) {
      const Floats luma = a;
      const Floats cb = b;
      a = hn::MulAdd(c, hn::Set(kFloats, matrix_.red_per_cr), luma);
      b = hn::MulAdd(c, hn::Set(kFloats, matrix_.green_per_cr),
                     hn::MulAdd(cb, hn::Set(kFloats, matrix_.green_per_cb), luma));
      c = hn::MulAdd(cb, hn::Set(kFloats, matrix_.blue_per_cb), luma);
    }
    red = finish(a, 0);
    green = finish(b, 1);
    blue = finish(c, 2);
  }

  template <bool kAroundCaches = false, class Rows>
  HWY_INLINE void write_vector(const Rows& rows, std::size_t x, Value* out,
                               std::size_t plane) const {
    Values red;
    Values green;
    Values blue;
    compute(rows, x, red, green, blue);
    if constexpr (kAroundCaches) {
      hn::Stream(red, kValues, out);
      hn::Stream(green, kValues, out + plane);
      hn::Stream(blue, kValues, out + 2 * plane);
    } else if constexpr (kLayout == Layout::nhwc) {
      hn::StoreInterleaved3(red, green, blue, kValues, out);
    } else {
      hn::StoreU(red, kValues, out);
      hn::StoreU(green, kValues, out + plane);
      hn::StoreU(blue, kValues, out + 2 * plane);
    }
  }

  bool convert_;
  ColourMatrix matrix_;
  std::size_t plane_;
  std::array<float, 3> gain_{};
  std::array<float, 3> bias_{};
};

template <class Value, Layout kLayout>
void resample_into(const ResampleJob& job) {
  const std::size_t width = job.channels[0].across->first.size();
  const std::size_t planes = job.colour == Colour::grey ? 1 : 3;
  const auto padded = [](std::size_t values) { return (values + 127) / 64 * 64; };
  std::size_t source_width = 0;
  for (std::size_t c = 0; c < planes; ++c) {
    const Filter& across = *job.channels[c].across;
    source_width = std::max(
        source_width, static_cast<std::size_t>(across.highest - across.lowest) + across.max_taps);
  }
  job.scratch->resize(3 * padded(width) * sizeof(std::int32_t) +
                      3 * padded(source_width) * sizeof(std::int16_t));
  auto* const base = reinterpret_cast<std::int32_t*>(job.scratch->data());
  const std::size_t apart = planes == 3 ? padded(width) : 0;
  const std::array<std::int32_t*, 3> rows = {base, base + apart, base + 2 * apart};
  auto* const blended = reinterpret_cast<std::int16_t*>(base + 3 * padded(width));

  const RowWriter<Value, kLayout> writer(job);
  const bool is_pre_resized = PreResizedRows::suits(job);
  const ResampleJob::Channel& luma = job.channels[0];
  const std::size_t row_size = padded(source_width);
  for (std::size_t y = 0; y < luma.down->first.size(); ++y) {
    const std::size_t pixel =
        (static_cast<std::size_t>(job.top) + y) * static_cast<std::size_t>(job.transform->width) +
        static_cast<std::size_t>(job.left);
    Value* const out = reinterpret_cast<Value*>(job.tensor) + pixel * writer.kStep;
    // All go down first, so that their stores have landed before the unaligned loads.
    for (std::size_t c = is_pre_resized ? 1 : 0; c < planes; ++c)
      filter_down(job.channels[c], y, blended + c * row_size);
    if (is_pre_resized) {
      const PackedFilter& filter = *job.channels[1].packed;
      writer.write(PreResizedRows{top_row(luma, y),
                                  {blended + row_size, blended + 2 * row_size},
                                  filter.first_pairs.data(),
                                  reinterpret_cast<const std::int32_t*>(filter.vectors.data())},
                   width, out);
      continue;
    }
    for (std::size_t c = 0; c < planes; ++c)
      filter_across(*job.channels[c].packed, blended + c * row_size, width, rows[c]);
    writer.write(ResizedRows{rows}, width, out);
  }
  hwy::FlushStream();
}

void resample_rows(const ResampleJob& job) {
  const bool planar = job.transform->layout == Layout::nchw;
  if (job.transform->type == DataType::float32) {
    return planar ? resample_into<float, Layout::nchw>(job)
                  : resample_into<float, Layout::nhwc>(job);
  }
  return planar ? resample_into<std::uint8_t, Layout::nchw>(job)
                : resample_into<std::uint8_t, Layout::nhwc>(job);
}

#endif

}  // namespace feedbench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace feedbench {

HWY_EXPORT(target_name);
HWY_EXPORT(lanes);
HWY_EXPORT(resample_rows);

std::string simd_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }
std::size_t kernel_lanes() { return HWY_DYNAMIC_DISPATCH(lanes)(); }
void resample(const ResampleJob& job) { HWY_DYNAMIC_DISPATCH(resample_rows)(job); }

}  // namespace feedbench
#endif
