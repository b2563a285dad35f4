#include "decode/filter.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "feedbench/core/arithmetic.h"

namespace feedbench {

bool Filter::reshape(const FilterShape& wanted) {
  if (wanted == shape) return false;
  shape = wanted;
  const double scale = shape.length / shape.outputs;
  const double support = std::max(scale, 1.0);
  const double slope = 1 / support;
  lowest = std::clamp(static_cast<int>(shape.begin + 1e-6), 0, shape.source_size - 1);
  highest = std::clamp(static_cast<int>(std::ceil(shape.begin + shape.length - 1e-6)), lowest + 1,
                       shape.source_size);
  max_taps = static_cast<std::size_t>(2 * support) + 2;
  const auto outputs = static_cast<std::size_t>(shape.outputs);
  first.resize(outputs);
  taps.resize(outputs);
  weights.resize(outputs * max_taps);

  for (std::size_t i = 0; i < outputs; ++i) {
    // Source pixel k is centred on k here, and those strictly inside the triangle count.
    const double centre =
        shape.begin + (static_cast<double>(shape.reversed ? outputs - 1 - i : i) + 0.5) * scale -
        0.5;
    const int from = std::clamp(static_cast<int>(centre - support + 1 + 1e-6), lowest, highest - 1);
    const int to = std::clamp(static_cast<int>(centre + support + 1 - 1e-6), from + 1, highest);
    const auto height_at = [&](int k) { return std::max(1 - std::abs(k - centre) * slope, 1e-9); };
    double total = 0;
    for (int k = from; k < to; ++k) total += height_at(k);

    // Rounding the running sum makes the weights add up exactly.
    const double gain = kOne / total;
    double running = 0.5;
    int given = 0;
    std::int16_t* weight = &weights[i * max_taps];
    for (int k = from; k < to; ++k) {
      running += height_at(k) * gain;
      *weight++ = static_cast<std::int16_t>(static_cast<int>(running) - given);
      given = static_cast<int>(running);
    }
    first[i] = from;
    taps[i] = to - from;
  }
  return true;
}

void PackedFilter::pack(const Filter& filter, std::size_t vector_lanes) {
  lanes = vector_lanes;
  first_pairs.clear();
  const auto start_of = [&](std::size_t output) { return filter.first[output] - filter.lowest; };
  steps = 0;
  copies = true;
  for (std::size_t i = 0; i < filter.first.size(); ++i) {
    steps = std::max(steps, (start_of(i) % 2 + filter.taps[i] + 1) / 2);
    copies = copies && filter.taps[i] == 1 && start_of(i) == static_cast<int>(i);
  }

  const std::size_t outputs = filter.first.size();
  const auto groups_fit = [&] {
    for (std::size_t begin = 0; begin < outputs; begin += group_size) {
      const std::size_t last = std::min(begin + group_size, outputs) - 1;
      if (static_cast<std::size_t>(std::abs(start_of(last) / 2 - start_of(begin) / 2)) >= lanes)
        return false;
    }
    return true;
  };
  for (group_size = lanes; !groups_fit();) --group_size;

  const std::size_t group_bytes = static_cast<std::size_t>(1 + steps) * lanes * 4;
  vectors.resize(divide_up(outputs, group_size) * group_bytes);
  std::memset(vectors.data(), 0, vectors.size());
  for (std::size_t begin = 0; begin < outputs; begin += group_size) {
    const std::size_t end = std::min(begin + group_size, outputs);
    const int first_pair = std::min(start_of(begin), start_of(end - 1)) / 2;
    first_pairs.push_back(first_pair);

    auto* const lane_of_output =
        reinterpret_cast<std::int32_t*>(vectors.data() + begin / group_size * group_bytes);
    auto* const weights = reinterpret_cast<std::int16_t*>(lane_of_output + lanes);
    for (std::size_t output = begin; output < end; ++output) {
      lane_of_output[output - begin] = start_of(output) / 2 - first_pair;
      auto place = static_cast<std::size_t>(start_of(output) % 2);
      for (std::size_t tap = 0; tap < static_cast<std::size_t>(filter.taps[output]);
           ++tap, ++place) {
        weights[(place / 2 * lanes + output - begin) * 2 + place % 2] =
            filter.weights[output * filter.max_taps + tap];
      }
    }
  }
}

}  // namespace feedbench
