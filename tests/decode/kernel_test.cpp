#include "decode/resampler.h"
#include "feedbench/core/random.h"
#include "support/catch.h"
#include "support/fixtures.h"
#include "support/jpeg_oracle.h"
#include "support/png_oracle.h"
#include "support/targets.h"

namespace feedbench::test {

TEST_CASE("the resize kernels match the scalar reference on every target", "[decode]") {
  on_every_target([] {
    Random random(3);
    for (int round = 0; round < 80; ++round) {
      CAPTURE(round);
      const auto size = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
      const Transform transform{
          round % 3 == 0 ? 16 * size(4) : size(70), size(40), static_cast<Fit>(random.below(4)),
          static_cast<DataType>(random.below(2)), static_cast<Layout>(random.below(2))};
      const bool pre_resized = round % 4 == 1;
      const int width = pre_resized ? transform.width : size(round % 5 == 0 ? 2000 : 150);
      const int height = pre_resized ? transform.height : size(90);
      std::vector<std::uint8_t> pixels(std::size_t{3} * width * height + Buffer::kSlack);
      for (std::uint8_t& value : pixels) value = static_cast<std::uint8_t>(random.next());
      Planes planes = rgb_planes(pixels.data(), width, height);
      planes.colour = static_cast<Colour>(random.below(3));
      const bool as_prepared = round % 12 == 9;
      if (as_prepared) planes.colour = Colour::ycbcr;
      for (std::size_t c = as_prepared ? 1 : 2; c < 3 && planes.colour == Colour::ycbcr; ++c)
        planes.plane[c] = {
            planes.plane[c].pixels, planes.plane[c].stride, (width + 1) / 2, height, 0.5, 1};
      const Placement place =
          place_image(width, height, as_prepared ? 1 : size(8), transform, random.next());

      Buffer fast(transform.image_bytes());
      Buffer plain(transform.image_bytes());
      std::memset(fast.data(), 0x55, fast.size() + 64);
      Resampler(transform).write(planes, place, fast.data());
      Resampler(transform, resample_scalar).write(planes, place, plain.data());
      double largest = 0;
      for (std::size_t i = 0; i < std::size_t{3} * transform.width * transform.height; ++i) {
        const auto level = [&](const Buffer& tensor) -> double {
          return transform.type == DataType::uint8
                     ? tensor.data()[i]
                     : reinterpret_cast<const float*>(tensor.data())[i] * 255.0 * 0.224;
        };
        largest = std::max(largest, std::abs(level(fast) - level(plain)));
      }
      REQUIRE(largest < 1.01);
      REQUIRE(std::count(fast.data() + fast.size(), fast.data() + fast.size() + 64, 0x55) == 64);
    }
  });
}

TEST_CASE("PNG rows are unfiltered and split as libpng does on every target", "[decode]") {
  on_every_target([] {
    Random random(4);
    for (int round = 0; round < 100; ++round) {
      CAPTURE(round);
      // Few levels make ties between the neighbours.
      std::vector<std::uint8_t> noise(997);
      for (std::size_t i = 0; i < noise.size(); ++i)
        noise[i] = static_cast<std::uint8_t>(random.below(round % 2 == 0 || i < 4 ? 256 : 5));
      const std::string image = png_of_noise(noise);
      REQUIRE(is_like_libpng(as_bytes(image), inspect_image(as_bytes(image), {})) == true);
    }
  });
}

TEST_CASE("the IDCT matches the textbook's on every target", "[decode]") {
  const std::string image = jpeg(1, 300, 70, {95, 2, 1});
  JpegOracle oracle(as_bytes(image));
  on_every_target([&] {
    for (const unsigned divisor : {1U, 2U, 4U})
      CHECK(oracle.scaled_error(divisor).value_or(999) <= 1);
  });
}

}  // namespace feedbench::test
