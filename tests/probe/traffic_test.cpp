#include "probe/traffic.h"

#include <set>
#include <thread>

#include "feedbench/core/error.h"
#include "support/catch.h"
#include "support/fixtures.h"

namespace feedbench::test {

TEST_CASE("the threads of a probe share its reads, and stop together at an error", "[probe]") {
  const Folder folder;
  const std::string path = folder.write("a", std::string(100, 'a'));
  std::set<std::thread::id> threads;
  int reads = 0;
  int failing = -1;
  const Traffic traffic{.depth = 7,
                        .seconds = 600,
                        .settle = false,
                        .next =
                            [&](Read& read) {
                              threads.insert(std::this_thread::get_id());
                              read.path = reads == failing ? folder.path("missing") : path;
                              // Until every thread has had a turn.
                              if (threads.size() == 3 && reads >= 500 && failing < 0) return false;
                              return ++reads > 0;
                            },
                        .threads = 3};
  const Throughput rate = run_traffic("asio", traffic);
  CHECK(threads.size() == 3);
  CHECK(rate.total_bytes == 100 * reads);
  failing = reads + 50;
  CHECK_THROWS_WITH(run_traffic("asio", traffic), says("missing"));
}

}  // namespace feedbench::test
