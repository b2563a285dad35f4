#include "decode/step_writer.h"

#include <cmath>
#include <numbers>

#include "decode/pixel_steps.h"

namespace feedbench {
namespace {

// So that the steps' draws are not those of the crop.
constexpr std::uint64_t kStepsSalt = 1;

Transform planar_bytes(int width, int height) {
  return {.width = width, .height = height, .type = DataType::uint8, .layout = Layout::nchw};
}

// The whole pixels of a plane that an extent touches.
struct Cover {
  Cover(const Extent& extent, double scale, int length)
      : first(std::clamp(static_cast<int>(extent.begin * scale), 0, length - 1)),
        count(std::clamp(static_cast<int>(std::ceil(extent.end() * scale)), first + 1, length) -
              first),
        from(static_cast<float>(std::max(extent.begin * scale - first, 0.0))),
        to(static_cast<float>(std::min<double>(extent.end() * scale - first, count))),
        whole{first / scale, count / scale} {}

  int first;
  int count;
  float from;
  float to;
  Extent whole;
};

float normal_noise(Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.between(0, 1)));
  return static_cast<float>(radius * std::cos(random.between(0, 2 * std::numbers::pi)));
}

std::optional<pixels::Region> region_to_erase(const steps::RandomErasing& erasing, int width,
                                              int height, Random& random) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = random.between(erasing.scale.low, erasing.scale.high) * width * height;
    const double tallness =
        std::exp(random.between(std::log(erasing.ratio.low), std::log(erasing.ratio.high)));
    const auto across = static_cast<int>(std::lround(std::sqrt(area / tallness)));
    const auto down = static_cast<int>(std::lround(std::sqrt(area * tallness)));
    if (across < width && down < height)
      return pixels::Region{static_cast<int>(random.below(width - across + 1)),
                            static_cast<int>(random.below(height - down + 1)), across, down};
  }
  return std::nullopt;
}

}  // namespace

bool StepWriter::is_needed_for(const Transform& transform) {
  for (const Step& step : transform.steps) {
    if (!is_in_placement(step, transform)) return true;
  }
  return transform.interpolation() != Interpolation::bilinear;
}

StepWriter::StepWriter(const Transform& transform)
    : transform_(transform), to_bytes_(planar_bytes(transform.width, transform.height)) {
  for (std::size_t c = 0; c < 3; ++c) {
    for (int value = 0; value < 256; ++value)
      normalised_[c][value] =
          (static_cast<float>(value) / 255 - transform.mean[c]) / transform.deviation[c];
  }
}

pixels::Image StepWriter::resampled(Resampler& resampler, const Planes& planes,
                                    const Placement& place) {
  const Transform& shape = resampler.transform();
  bytes_.resize(0);
  bytes_.resize(shape.image_bytes());
  resampler.write(planes, place, bytes_.data());
  const auto plane = [&](std::size_t c) {
    return pixels::Image::borrowing(bytes_.data() + c * bytes_.size() / 3, shape.width,
                                    {shape.width, shape.height});
  };
  return pixels::Image::merged(plane(0), plane(1), plane(2));
}

// A Resampler has only the triangle filter, so here it just converts the colours.
pixels::Image StepWriter::filtered(const Planes& planes, const Placement& place) {
  const Plane& luma = planes.plane[0];
  const Cover x(place.x, luma.scale_x, luma.width);
  const Cover y(place.y, luma.scale_y, luma.height);
  Resampler converter(planar_bytes(x.count, y.count));
  const Placement whole{.x = x.whole, .y = y.whole, .width = x.count, .height = y.count};
  const pixels::Size size = place.transposed ? pixels::Size{place.height, place.width}
                                             : pixels::Size{place.width, place.height};
  pixels::Image image = pixels::resize(resampled(converter, planes, whole), size,
                                       transform_.interpolation(), {{x.from, y.from, x.to, y.to}});
  if (place.x.reversed) image = pixels::mirror(image);
  if (place.y.reversed) image = image.upside_down();
  return place.transposed ? pixels::transpose(image) : image;
}

void StepWriter::store(const pixels::Image& image, std::uint8_t* tensor) const {
  const bool is_planar = transform_.layout == Layout::nchw;
  if (transform_.type == DataType::uint8)
    return is_planar ? pixels::store_planar(image, tensor)
                     : pixels::store_interleaved(image, tensor);
  auto* const values = reinterpret_cast<float*>(tensor);
  return is_planar ? pixels::store_planar(image, normalised_, values, true)
                   : pixels::store_interleaved(image, normalised_, values);
}

void StepWriter::erase(const steps::RandomErasing& erasing, Random& random,
                       std::uint8_t* tensor) const {
  const std::size_t width = transform_.width;
  const std::size_t height = transform_.height;
  const auto region = region_to_erase(erasing, transform_.width, transform_.height, random);
  for (std::size_t c = 0; region && c < 3; ++c) {
    for (int y = region->top; y < region->top + region->height; ++y) {
      for (int x = region->left; x < region->left + region->width; ++x) {
        const std::size_t at = transform_.layout == Layout::nchw ? (c * height + y) * width + x
                                                                 : (y * width + x) * 3 + c;
        const float value = erasing.value ? (*erasing.value)[c] : normal_noise(random);
        if (transform_.type == DataType::uint8) {
          tensor[at] = static_cast<std::uint8_t>(value);
        } else {
          reinterpret_cast<float*>(tensor)[at] = value;
        }
      }
    }
  }
}

std::vector<Warp> StepWriter::write(const Planes& planes, const Placement& place,
                                    std::uint64_t seed, std::uint8_t* tensor) {
  pixels::Image image = transform_.interpolation() == Interpolation::bilinear
                            ? resampled(to_bytes_, planes, place)
                            : filtered(planes, place);
  Random random(mix_seed(seed, kStepsSalt));
  std::vector<Warp> warps;
  for (const Step& step : transform_.steps) {
    if (!is_in_placement(step, transform_) && random.between(0, 1) < step.chance)
      image = apply_to_pixels(step, image, random, warps);
  }
  store(image, tensor);
  for (const Step& step : transform_.steps) {
    const auto* erasing = step.as<steps::RandomErasing>();
    if (erasing != nullptr && random.between(0, 1) < step.chance) erase(*erasing, random, tensor);
  }
  return warps;
}

}  // namespace feedbench
