#include "decode/placement.h"
#include "feedbench/core/random.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

std::vector<std::uint8_t> decoded(const std::string& image, const Transform& transform,
                                  const Limits& limits = {}, std::uint64_t seed = 0) {
  std::vector<std::uint8_t> tensor(transform.image_bytes());
  decoder_named("turbo")(transform, limits)->decode({.image = as_bytes(image)}, seed, tensor);
  return tensor;
}

Transform pixels(int width, int height, Fit fit = Fit::stretch) {
  return {width, height, fit, DataType::uint8, Layout::nhwc};
}

}  // namespace

TEST_CASE("float32 is the uint8 value, normalised as the user says", "[decode]") {
  const std::string image = jpeg(1, 90, 70);
  const Transform transform{
      .width = 32, .height = 16, .mean = {0.1F, 0.2F, 0.3F}, .deviation = {0.5F, 1, 2}};
  const auto levels = decoded(image, pixels(32, 16));
  const auto tensor = decoded(image, transform);
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const float value = reinterpret_cast<const float*>(tensor.data())[i % 3 * 512 + i / 3];
    REQUIRE(value ==
            Approx((levels[i] / 255.0 - transform.mean[i % 3]) / transform.deviation[i % 3])
                .margin(1e-5));
  }
}

TEST_CASE("the orientation can be ignored", "[decode]") {
  Transform transform = pixels(16, 16);
  const std::string turned = with_orientation(jpeg(1), 6);
  CHECK(decoded(turned, transform) != decoded(jpeg(1), transform));
  transform.upright = false;
  CHECK(decoded(turned, transform) == decoded(jpeg(1), transform));
}

TEST_CASE("random crops keep to torchvision's bounds, and half are mirrored", "[decode]") {
  int mirrored = 0;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    const Placement place = place_image(500, 375, 1, pixels(224, 224, Fit::random_crop), seed);
    REQUIRE(
        (place.x.begin >= 0 && place.x.end() <= 500 && place.y.begin >= 0 && place.y.end() <= 375));
    REQUIRE(place.x.length * place.y.length > 0.078 * 500 * 375);
    REQUIRE(std::abs(std::log(place.x.length / place.y.length)) < std::log(1.35));
    mirrored += place.x.reversed ? 1 : 0;
  }
  CHECK(std::abs(mirrored - 500) < 60);
}

TEST_CASE("a crop shows its own pixels, whatever was decoded before", "[decode]") {
  const Transform transform = pixels(40, 40, Fit::random_crop);
  const auto decoder = decoder_named("turbo")(transform, {});
  std::vector<std::uint8_t> tensor(transform.image_bytes());
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const int size = 60 + 15 * static_cast<int>(seed);
    const int orientation = static_cast<int>(1 + seed % 8);
    const std::string baseline = with_orientation(jpeg(seed, size, size * 3 / 4), orientation);
    decoder->decode({.image = as_bytes(baseline)}, seed, tensor);
    REQUIRE(tensor == decoded(baseline, transform, {}, seed));
    // The same coefficients, through libjpeg.
    const std::string progressive =
        with_orientation(jpeg(seed, size, size * 3 / 4, {.progressive = true}), orientation);
    const auto expected = decoded(progressive, transform, {}, seed);
    for (std::size_t i = 0; i < tensor.size(); ++i)
      REQUIRE(std::abs(tensor[i] - expected[i]) <= 12);
  }
}

TEST_CASE("an image cut at any byte is refused, whatever part of it is wanted", "[decode]") {
  const std::string image = jpeg(1, 32, 96, {.progressive = GENERATE(false, true)});
  const Transform transform = GENERATE(pixels(4, 4), pixels(32, 8, Fit::crop));
  const auto decoder = decoder_named("turbo")(transform, {});
  std::vector<std::uint8_t> tensor(transform.image_bytes());
  for (std::size_t size = 0; size < image.size(); ++size) {
    const std::vector<std::uint8_t> cut(image.data(), image.data() + size);
    REQUIRE_THROWS_AS(decoder->decode({.image = cut}, 0, tensor), Error);
  }
}

TEST_CASE("what cannot be decoded says why", "[decode]") {
  const auto with_frame_byte = [](std::size_t place, char value) {
    std::string image = jpeg(1);
    image[image.find("\xFF\xC0") + place] = value;
    return image;
  };
  CHECK_THROWS_WITH(decoded("<!DOCTYPE html><html>404", {}), says("HTML"));
  CHECK_THROWS_WITH(decoded(with_frame_byte(4, 12), {}), says("12-bit"));
  CHECK_THROWS_WITH(decoded(jpeg(1), {}, {.max_pixels = 383}), says("24 x 16 is past the limit"));
  CHECK_THROWS_WITH(decoded(jpeg(1, 24, 16, {.progressive = true}), {}, {.max_scans = 9}),
                    says("(max_scans)"));
  CHECK_THROWS_WITH(decoded(std::string("\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\1\0\0\0\1\0\0", 24), {}),
                    says("65536 x 65536"));
}

}  // namespace feedbench::test
