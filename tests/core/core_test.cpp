#include <filesystem>

#include "feedbench/core/file.h"
#include "feedbench/core/histogram.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {

TEST_CASE("printable keeps text and escapes what a terminal would obey", "[core]") {
  CHECK(printable("caf\xC3\xA9 \xE6\x97\xA5") == "caf\xC3\xA9 \xE6\x97\xA5");
  CHECK(printable("a\nb\x1B[31m\xFF") == "a\\nb\\x1b[31m\\xff");
  CHECK(printable("\xC2\x9B") == "\\xc2\\x9b");
  CHECK(printable("\xED\xA0\x80") == "\\xed\\xa0\\x80");
  CHECK(printable("\xE6\x97") == "\\xe6\\x97");
}

TEST_CASE("figures are rounded for people", "[core]") {
  CHECK(format_count(1234567.8) == "1,234,568");
  CHECK(format_count(99.96) == "100");
  CHECK(format_count(4.567) == "4.57");
  CHECK(format_bytes(999.9e3) == "1 MB");
  CHECK(format_seconds(9000) == "2.5 h");
}

TEST_CASE("merged histograms give percentiles within 1.6%", "[core]") {
  Random random(1);
  std::vector<double> values;
  std::array<Histogram, 2> halves;
  for (std::size_t i = 0; i < 10000; ++i) {
    values.push_back(std::exp(random.between(-10, 2)));
    halves[i % 2].add(from_seconds(values.back()));
  }
  halves[0].merge(halves[1]);
  std::sort(values.begin(), values.end());
  for (const int percent : {1, 50, 99})
    CHECK(halves[0].percentile_ms(percent / 100.0) ==
          Approx(1e3 * values[percent * 100 - 1]).epsilon(0.017));
}

TEST_CASE("a pool reuses memory of about the right size, once its owner has let go", "[core]") {
  BufferPool pool(1 << 20);
  const auto acquire = [&](std::size_t size) {
    auto buffer = pool.acquire();
    buffer->resize(size);
    return buffer;
  };
  auto small = acquire(1000);
  auto large = acquire(100'000);
  const std::uint8_t* small_memory = small->data();
  const std::uint8_t* large_memory = large->data();
  CHECK(acquire(100'000)->data() != large_memory);
  small.reset();
  large.reset();
  CHECK(acquire(900)->data() == small_memory);
  CHECK(acquire(80'000)->data() == large_memory);
}

TEST_CASE("an uncommitted file leaves nothing and replaces nothing", "[core]") {
  const Folder folder;
  const std::string path = folder.write("file", "old");
  AtomicFile(path).append(as_bytes("new"));
  CHECK(read_text(path) == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("parallel_for rethrows on the caller", "[core]") {
  const auto fail_once = [](std::size_t i) {
    if (i == 37) throw Error("37");
  };
  CHECK_THROWS_WITH(parallel_for(100, 4, fail_once), "37");
}

TEST_CASE("UTF-16 of either byte order becomes UTF-8", "[core]") {
  using namespace std::string_view_literals;
  const std::string expected = "a\xC3\xA9\xF0\x9F\x90\x9D";
  CHECK(to_utf8("\xFF\xFE\x61\0\xE9\0\x3D\xD8\x1D\xDC"sv) == expected);
  CHECK(to_utf8("\xFE\xFF\0\x61\0\xE9\xD8\x3D\xDC\x1D\0"sv) == expected);
  CHECK(to_utf8("\xEF\xBB\xBF" + expected) == expected);
  CHECK(to_utf8("\xFF\xFE").empty());
}

}  // namespace feedbench::test
