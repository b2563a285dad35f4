#include <set>

#include "feedbench/core/file.h"
#include "support/catch.h"
#include "support/fixtures.h"
#include "support/one_file.h"

namespace feedbench::test {
namespace {

std::string sample_file(const std::string& name) {
  return read_text(TESTS_DIR "/readers/samples/" + name).value_or("");
}

}  // namespace

TEST_CASE("a file that is cut at any byte gives only its own images", "[readers]") {
  const std::string name =
      GENERATE("snappy.parquet", "deltas.parquet", "stream.arrow", "lz4.arrow", "mixed.zip",
               "keys.mdb", "fortran.npy", "stored.npz", "deflated.npz");
  const std::string file = sample_file(name);
  const FileContent whole = content_of(name, as_bytes(file));
  CAPTURE(name);
  REQUIRE((whole.images.size() == 6 && whole.problems == 0));
  const std::set<std::string> known(whole.images.begin(), whole.images.end());
  std::size_t wrong = 0;
  std::size_t silent = 0;
  for (std::size_t size = 0; size < file.size(); size += kByteStep) {
    const FileContent cut = content_of(name, as_bytes(file).first(size));
    wrong += cut.kept_its_counts ? 0 : 1;
    for (const std::string& image : cut.images) wrong += known.contains(image) ? 0 : 1;
    silent += cut.images.size() < 6 && cut.problems == 0 ? 1 : 0;
  }
  CHECK(wrong == 0);
  // A stream may end after any batch, and this one has two.
  CHECK((name == "stream.arrow" ? silent == 1 || (kByteStep > 1 && silent == 0) : silent == 0));
}

TEST_CASE("a byte that is all ones, as in a false length, is refused or survived", "[readers]") {
  const std::string name =
      GENERATE("snappy.parquet", "deltas.parquet", "stream.arrow", "mixed.zip", "deflated.npz");
  std::string file = sample_file(name);
  std::size_t miscounted = 0;
  std::size_t noticed = 0;
  for (std::size_t at = 0; at < file.size(); at += kByteStep) {
    const char sound = std::exchange(file[at], '\xFF');
    const FileContent damaged = content_of(name, as_bytes(file));
    file[at] = sound;
    miscounted += damaged.kept_its_counts ? 0 : 1;
    noticed += damaged.problems > 0 ? 1 : 0;
  }
  CAPTURE(name);
  CHECK(miscounted == 0);
  CHECK(noticed > file.size() / kByteStep / 10);
}

}  // namespace feedbench::test
