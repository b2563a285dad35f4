#include <filesystem>
#include <iostream>

#include "feedbench/core/file.h"
#include "feedbench/core/random.h"
#include "support/catch.h"
#include "support/fixtures.h"
#include "support/jpeg_oracle.h"

namespace feedbench::test {
namespace {

std::string random_jpeg(Random& random, bool progressive = false) {
  const auto between = [&](int low, int high) {
    return low + static_cast<int>(random.below(high - low + 1));
  };
  const JpegOptions options{between(0, 3) == 0 ? 100 : between(5, 98), between(1, 2), between(1, 2),
                            progressive, between(0, 2) == 0 ? between(1, 40) : 0};
  const int width = between(1, 400);
  const int height = between(1, 300);
  return encode_jpeg(picture(width, height, random.next(), between(0, 120)), width, height,
                     options);
}

}  // namespace

TEST_CASE("our baseline decoders agree with libjpeg-turbo", "[decode]") {
  Random random(1);
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    const std::string image = random_jpeg(random);
    JpegOracle oracle(as_bytes(image));
    for (int streams = 1; streams <= baseline::Scan::kMaxStreams; ++streams)
      REQUIRE(oracle.dc_error(streams).value_or(-1) == 0);
    for (const unsigned divisor : {1U, 2U, 4U})
      REQUIRE(oracle.scaled_error(divisor).value_or(999) <= 1);
  }
}

TEST_CASE("a damaged scan is either declined or decoded as libjpeg-turbo does", "[decode]") {
  Random random(2);
  int declined = 0;
  for (int round = 0; round < 150; ++round) {
    CAPTURE(round);
    std::string image = random_jpeg(random);
    image[image.size() - 1 - random.below(image.size() - 600)] = static_cast<char>(random.next());
    JpegOracle oracle(as_bytes(image));
    declined += oracle.dc_error(2) ? 0 : 1;
    REQUIRE(oracle.dc_error(2).value_or(0) == 0);
    REQUIRE(oracle.scaled_error(1).value_or(0) <= 1);
  }
  CHECK(declined > 10);
  CHECK(declined < 140);
}

TEST_CASE("a DC table that libjpeg-turbo refuses is left to it", "[decode]") {
  std::string image = jpeg(1);
  REQUIRE(JpegOracle(as_bytes(image)).dc_error(1) == 0);
  constexpr std::size_t kLastSymbol =
      5 + 16 + 11;  // Of the usual table, which this scan does not use.
  image[image.find("\xFF\xC4") + kLastSymbol] = 16;
  CHECK_FALSE(JpegOracle(as_bytes(image)).dc_error(1));
}

TEST_CASE("streams that start blindly find their way through flat and busy stretches", "[decode]") {
  // Without restarts, with intervals that are too long for one stream, and with ones that just fit.
  const int restart_interval = GENERATE(0, 700, 512);
  constexpr int kWidth = 1000;
  constexpr int kHeight = 800;
  std::vector<std::uint8_t> pixels = picture(kWidth, kHeight, 1, 90);
  const std::ptrdiff_t tenth = std::ssize(pixels) / 10;
  std::fill(pixels.begin() + tenth, pixels.end() - GENERATE(0, 1, 6) * tenth, 255);
  const std::string image =
      encode_jpeg(pixels, kWidth, kHeight, {95, 2, 2, false, restart_interval});
  CHECK(JpegOracle(as_bytes(image)).scaled_error(2).value_or(999) <= 1);
}

TEST_CASE("a progressive file's DC scans give libjpeg-turbo's values, or are declined if damaged",
          "[decode]") {
  Random random(3);
  int declined = 0;
  for (int round = 0; round < 60; ++round) {
    CAPTURE(round);
    std::string image = random_jpeg(random, true);
    REQUIRE(JpegOracle(as_bytes(image)).progressive_dc_error() == 0);
    const std::size_t scan = image.find("\xFF\xDA");
    image[scan + random.below(image.find("\xFF\xC4", scan) - scan)] =
        static_cast<char>(random.next());
    const std::optional<int> error = JpegOracle(as_bytes(image)).progressive_dc_error();
    declined += error ? 0 : 1;
    REQUIRE(error.value_or(0) == 0);
  }
  CHECK(declined > 10);
}

TEST_CASE("real camera files take the DC path, exactly", "[decode]") {
  const std::filesystem::path folder = TESTS_DIR "/../../shared/data/camera";
  if (!std::filesystem::exists(folder)) {
    std::cerr << "SKIPPED real camera files: " << folder << " is not there\n";
    SUCCEED();
    return;
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    CAPTURE(entry.path());
    const std::string image = read_text(entry.path()).value_or("");
    CHECK(JpegOracle(as_bytes(image)).dc_error(2).value_or(-1) == 0);
  }
}

}  // namespace feedbench::test
