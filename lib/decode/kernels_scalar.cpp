#include <algorithm>
#include <cmath>
#include <cstring>

#include "decode/kernels.h"

namespace feedbench {
namespace {

float resample_pixel(const ResampleJob::Channel& channel, std::size_t x, std::size_t y) {
  const Filter& down = *channel.down;
  const Filter& across = *channel.across;
  std::int32_t sum = 0;
  for (int i = 0; i < across.taps[x]; ++i) {
    const std::uint8_t* pixel = channel.plane.pixels +
                                static_cast<std::size_t>(down.first[y]) * channel.plane.stride +
                                across.first[x] + i;
    std::int32_t column = 0;
    for (std::size_t k = 0; k < static_cast<std::size_t>(down.taps[y]); ++k) {
      column += (pixel[k * channel.plane.stride] * down.weights[y * down.max_taps + k] + 128) >> 8;
    }
    sum += column * across.weights[x * across.max_taps + static_cast<std::size_t>(i)];
  }
  return static_cast<float>(sum) / kResampledUnit;
}

}  // namespace

void store_value(const Transform& transform, std::uint8_t* tensor, int x, int y,
                 std::size_t channel, float value) {
  const auto width = static_cast<std::size_t>(transform.width);
  const std::size_t pixel = static_cast<std::size_t>(y) * width + static_cast<std::size_t>(x);
  const std::size_t index =
      transform.layout == Layout::nhwc
          ? pixel * 3 + channel
          : channel * width * static_cast<std::size_t>(transform.height) + pixel;
  if (transform.type == DataType::uint8) {
    tensor[index] = static_cast<std::uint8_t>(value);
  } else {
    const float normalised = value * gain_of(transform, channel) + bias_of(transform, channel);
    std::memcpy(tensor + index * sizeof(float), &normalised, sizeof(float));
  }
}

void resample_scalar(const ResampleJob& job) {
  for (std::size_t y = 0; y < job.channels[0].down->first.size(); ++y) {
    for (std::size_t x = 0; x < job.channels[0].across->first.size(); ++x) {
      std::array<float, 3> v{};
      for (std::size_t c = 0; c < 3; ++c) {
        v[c] = c > 0 && job.colour == Colour::grey ? v[0] : resample_pixel(job.channels[c], x, y);
      }
      if (job.colour == Colour::ycbcr) {
        const float cb = v[1] - 128;
        const float cr = v[2] - 128;
        const ColourMatrix& by = job.matrix;
        const float luma = v[0] * by.luma_gain + by.luma_bias;
        v = {luma + by.red_per_cr * cr, luma + by.green_per_cb * cb + by.green_per_cr * cr,
             luma + by.blue_per_cb * cb};
      }
      for (std::size_t c = 0; c < 3; ++c) {
        store_value(*job.transform, job.tensor, job.left + static_cast<int>(x),
                    job.top + static_cast<int>(y), c,
                    std::nearbyint(std::clamp(v[c], 0.0F, 255.0F)));
      }
    }
  }
}

}  // namespace feedbench
