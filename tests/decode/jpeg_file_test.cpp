#include "support/exact_oracle.h"
#include "support/fixtures.h"
#include "support/targets.h"

namespace feedbench::test {

TEST_CASE("any part of a JPEG has libjpeg's very pixels, on every target", "[decode]") {
  on_every_target([] {
    Random random(5);
    for (int round = 0; round < 30; ++round) {
      CAPTURE(round);
      const auto up_to = [&](int most) { return 1 + static_cast<int>(random.below(most)); };
      const std::string image = jpeg(round, 4 + up_to(round % 6 == 0 ? 400 : 50), up_to(40),
                                     {.quality = up_to(100),
                                      .chroma_step_x = up_to(2),
                                      .chroma_step_y = up_to(2),
                                      .restart_interval = round % 3 == 0 ? up_to(5) : 0,
                                      .grey = round % 7 == 0});
      REQUIRE(is_exact(as_bytes(image), round) == true);
    }
  });
}

TEST_CASE("a JPEG opens only if libjpeg would decode it in the same way", "[decode]") {
  const std::string whole = jpeg(1, 40, 24);
  for (const std::string& other : {jpeg(1, 40, 24, {.progressive = true}), jpeg(1, 4, 24),
                                   jpeg(1, 40, 24, {.chroma_step_x = 4}), std::string()})
    CHECK_FALSE(JpegFile::open(as_bytes(other)));
  for (std::size_t at = 0; at < whole.size(); at += kByteStep) {
    CAPTURE(at);
    REQUIRE_FALSE(JpegFile::open(as_bytes(whole).first(at)));
    std::string damaged = whole;
    damaged[at] ^= 0x55;
    REQUIRE(is_exact(as_bytes(damaged), at).value_or(true));
  }
}

TEST_CASE("files that are open together decode in any order", "[decode]") {
  const std::string first = jpeg(1, 40, 24);
  const std::string second = jpeg(2, 30, 50);
  const auto file = JpegFile::open(as_bytes(first));
  REQUIRE(JpegFile::open(as_bytes(second)));
  CHECK(bytes_of(file->decode({0, 0, 40, 24}).value()) == decoded_by_libjpeg(as_bytes(first)));
  CHECK_THROWS_AS(file->decode({1, 0, 40, 24}), UsageError);
}

TEST_CASE("a reduced scale is used only where the detail allows it", "[decode]") {
  const auto reduced = [](int noise, int side) {
    const std::string image = encode_jpeg(picture(400, 400, 1, noise), 400, 400);
    return JpegFile::open(as_bytes(image))
        ->decode_reduced({3, 5, 390, 390}, {side, side}, Interpolation::bilinear);
  };
  CHECK(reduced(4, 90).value().size() == pixels::Size{90, 90});
  CHECK_FALSE(reduced(4, 100));
  CHECK_FALSE(reduced(255, 90));
}

}  // namespace feedbench::test
