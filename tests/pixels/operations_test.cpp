// tests/python/test_speedup_kernels.py holds the widest target to Pillow, and this holds the others
// to that one.

#include <cmath>
#include <numeric>

#include "support/exact_oracle.h"
#include "support/targets.h"

namespace feedbench::test {
namespace {

using pixels::Image;

// A part of a larger one, so that its rows are not aligned.
Image any_image(Random& random, int channels) {
  const pixels::Size size{1 + static_cast<int>(random.below(random.below(4) == 0 ? 200 : 40)),
                          1 + static_cast<int>(random.below(30))};
  std::vector<std::uint8_t> bytes(std::size_t{1} * size.width * size.height * channels);
  random.fill(bytes);
  const Image part = pixels::from_interleaved(bytes, size).part(any_region(size, random));
  return random.below(2) == 0 ? part : part.upside_down();
}

std::vector<std::vector<std::uint8_t>> results_of_everything(std::uint64_t seed) {
  Random random(seed);
  const Image image = any_image(random, seed % 5 == 0 ? 1 : 3);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
  const auto any = [&](double reach) { return random.between(-reach, reach); };
  const pixels::Size size{up_to(80), up_to(20)};
  const pixels::Matrix matrix{
      any(2), seed % 3 == 0 ? 0 : any(1), any(9), seed % 3 == 0 ? 0 : any(1), any(2), any(9)};
  pixels::Weights weights{
      {2 * up_to(std::min(image.width(), 4)) - 1, 2 * up_to(std::min(image.height(), 3)) - 1}};
  for (int i = 0; i < weights.size.width * weights.size.height; ++i)
    weights.values.push_back(static_cast<float>(std::pow(10, -1 - 44 * std::pow(any(1), 2))));

  std::vector<Image> images = {
      pixels::resize(image, size, static_cast<Interpolation>(seed % 6)),
      pixels::resize(image, {image.width(), size.height}, Interpolation::bicubic),
      pixels::resize(image, {size.width, image.height()}, Interpolation::lanczos),
      pixels::affine(image, size, matrix, Interpolation::nearest, {1, 2, 3}),
      pixels::affine(image, size, matrix, Interpolation::bilinear, {1, 2, 3}),
      pixels::affine(image, size, matrix, Interpolation::bicubic, {1, 2, 3}),
      pixels::blend(pixels::mirror(image), pixels::mean_grey(image), static_cast<float>(any(2))),
      pixels::transpose(pixels::autocontrast(pixels::smooth(image))),
      pixels::equalize(image),
      pixels::box_blur(image, static_cast<float>(3 + any(3)), static_cast<float>(1 + any(1))),
      pixels::convolve(image, weights)};
  if (image.channels() == 3)
    images.insert(images.end(), {pixels::rgb_to_hsv(image), pixels::hsv_to_rgb(image),
                                 pixels::ycbcr_to_rgb(image)});
  std::vector<std::vector<std::uint8_t>> results;
  std::ranges::transform(images, std::back_inserter(results), bytes_of);
  return results;
}

}  // namespace

TEST_CASE("every target gives the same bytes", "[pixels]") {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const auto widest = results_of_everything(seed);
    on_every_target([&] {
      const auto results = results_of_everything(seed);
      CHECK(std::ranges::mismatch(results, widest).in1 - results.begin() == std::ssize(widest));
    });
  }
}

TEST_CASE("floats land in their places, and nowhere else", "[pixels]") {
  pixels::FloatTable table;
  for (int c = 0; c < 3; ++c)
    std::iota(table[c].begin(), table[c].end(), static_cast<float>(1000 * (c + 1)));
  const int width = GENERATE(5, 32);
  const std::size_t count = std::size_t{3} * width * 4;
  std::vector<std::uint8_t> bytes(count);
  Random(1).fill(bytes);
  const Image image = pixels::from_interleaved(bytes, {width, 4});
  std::vector<float> planar(count + 1);
  std::vector<float> interleaved(count + 1);
  for (std::size_t i = 0; i < count; ++i)
    planar[i % 3 * count / 3 + i / 3] = interleaved[i] = table[i % 3][bytes[i]];
  on_every_target([&] {
    Buffer memory(4 * (count + 1));
    const std::span out(reinterpret_cast<float*>(memory.data()), count + 1);
    for (const bool is_for_later : {false, true}) {
      std::ranges::fill(out, 0.0F);
      pixels::store_planar(image, table, out.data(), is_for_later);
      CHECK(std::ranges::equal(out, planar));
    }
    pixels::store_interleaved(image, table, out.data());
    CHECK(std::ranges::equal(out, interleaved));
  });
}

TEST_CASE("arguments that do not fit are refused", "[pixels]") {
  const Image image = pixels::flat({4, 4}, 3, {});
  CHECK_THROWS_AS(Image({0, 4}, 3), UsageError);
  CHECK_THROWS_AS(image.part({2, 2, 3, 1}), UsageError);
  CHECK_THROWS_AS(pixels::resize(image, {0, 2}, Interpolation::bilinear), UsageError);
  CHECK_THROWS_AS(pixels::resize(image, {2, 2}, Interpolation::box, {{0, 0, 5, NAN}}), UsageError);
  CHECK_THROWS_AS(pixels::affine(image, {4, 4}, {1e4, 0, 0, 0, 1, 0}, Interpolation::nearest, {}),
                  UsageError);
  CHECK_THROWS_AS(pixels::blend(image, image.channel(0), 1), UsageError);
  CHECK_THROWS_AS(pixels::box_blur(image, NAN, 1), UsageError);
  CHECK_THROWS_AS(pixels::convolve(image, {{9, 1}, std::vector<float>(9)}), UsageError);
}

}  // namespace feedbench::test
