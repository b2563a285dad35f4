#include "feedbench/io/read_ahead.h"

#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {
namespace {

constexpr std::uint64_t kMostAhead = 3 << 20;

std::optional<std::string> taken_from(ReadAhead& ahead, const std::string& path) {
  const std::shared_ptr<Buffer> bytes = ahead.take(path, std::chrono::hours(1)).value();
  return bytes ? std::optional(std::string(as_text(bytes->bytes()))) : std::nullopt;
}

EngineFactory factory_of(const std::string& engine) {
  return [engine](int depth) { return make_engine(choose_engine(engine, depth)); };
}

}  // namespace

TEST_CASE("files of any size are read ahead, and the rest are left to the caller", "[io]") {
  const Folder folder;
  ReadAhead ahead(factory_of(GENERATE(from_range(engines()))), 8, kMostAhead);
  const std::string large(900'000, 'x');
  const std::vector paths = {folder.write("large", large),        folder.write("empty", ""),
                             folder.write("huge", large + large), folder.path("missing"),
                             folder.write("forgotten", "a"),      folder.write("small", "abc")};
  ahead.want(paths);
  ahead.forget({paths[4]});
  CHECK(taken_from(ahead, paths[5]) == "abc");
  CHECK(taken_from(ahead, paths[0]) == large);
  CHECK(taken_from(ahead, paths[1]) == "");
  for (const int unread : {2, 3, 4, 5}) CHECK_FALSE(taken_from(ahead, paths[unread]));
}

TEST_CASE("what is read ahead stays within its memory", "[io]") {
  const Folder folder;
  constexpr std::size_t kFileBytes = 200'000;
  std::vector<std::string> paths;
  for (int i = 0; i < 60; ++i)
    paths.push_back(folder.write(std::to_string(i), std::string(kFileBytes, static_cast<char>(i))));
  ReadAhead ahead(factory_of("auto"), 64, kMostAhead);
  ahead.want(paths);
  CHECK_FALSE(taken_from(ahead, paths.back()));
  CHECK(ahead.bytes_read() > kMostAhead / 2);
  for (std::size_t i = 0; i + 1 < paths.size(); ++i) {
    REQUIRE(ahead.bytes_read() - i * kFileBytes <= kMostAhead);
    REQUIRE(taken_from(ahead, paths[i]) == std::string(kFileBytes, static_cast<char>(i)));
  }
  ahead.want(paths);  // It ends with reads under way.
}

TEST_CASE("without an engine nothing is read ahead, and nobody waits", "[io]") {
  ReadAhead ahead([](int /*depth*/) -> std::unique_ptr<Engine> { throw Error("none"); }, 1,
                  kMostAhead);
  ahead.want({"a"});
  CHECK_FALSE(taken_from(ahead, "a"));
}

}  // namespace feedbench::test
