// The pacer and the depth finder, against stores that are only arithmetic.

#include <deque>

#include "feedbench/core/random.h"
#include "store/http/pacer.h"
#include "store/objects/depth_finder.h"
#include "support/catch.h"

namespace feedbench::test {
namespace {

struct Paced {
  double accepted_per_s = 0;
  double refused_share = 0;  // After the first 2 s, which it takes to see a limit.
};

// A client that could send 2,000 requests a second for 30 s, to a store 100 ms away.
Paced pace_against(const std::function<bool(double seconds)>& refuses) {
  constexpr double kSeconds = 30;
  http::Pacer pacer;
  std::deque<std::pair<Instant, bool>> in_flight;
  const Instant start = Instant() + std::chrono::hours(1);
  int accepted = 0;
  int sent_later = 0;
  int refused_later = 0;
  for (Instant now = start; now < start + from_seconds(kSeconds); now += from_seconds(1.0 / 2000)) {
    for (; !in_flight.empty() && to_seconds(now - in_flight[0].first) >= 0.1; in_flight.pop_front())
      pacer.on_reply(in_flight[0].first, in_flight[0].second, now);
    if (now < pacer.next_turn()) continue;
    pacer.on_sent(now);
    const bool is_refused = in_flight.emplace_back(now, refuses(to_seconds(now - start))).second;
    accepted += is_refused ? 0 : 1;
    if (to_seconds(now - start) > 2) ++sent_later, refused_later += is_refused ? 1 : 0;
  }
  return {accepted / kSeconds, ratio(refused_later, sent_later)};
}

// It holds a tenth of a second's credit.
auto limit_of(std::function<double(double seconds)> per_second) {
  return [per_second = std::move(per_second), busy_until = 0.0](double now) mutable {
    if (busy_until > now + 0.1) return true;
    busy_until = std::max(busy_until, now) + 1 / per_second(now);
    return false;
  };
}

int depth_for(double served_at_once, bool has_more = true) {
  objects::DepthFinder finder;
  for (int read = 0; read < 5000; ++read)
    finder.on_read(0.1 * std::max(finder.depth() / served_at_once, 1.0), 1e5, has_more, 512);
  return finder.depth();
}

}  // namespace

TEST_CASE("requests are paced at a store's limit, also when that moves", "[store]") {
  for (const double limit : {50.0, 200.0, 1000.0}) {
    const Paced paced = pace_against(limit_of([=](double /*seconds*/) { return limit; }));
    CHECK(paced.accepted_per_s > 0.95 * limit);
    CHECK(paced.refused_share < 0.12);
  }
  CHECK(pace_against(limit_of([](double seconds) {
          return seconds < 15 ? 200 : 1000;
        })).accepted_per_s > 0.85 * 600);
}

TEST_CASE("refusals that come at any rate do not slow the requests down", "[store]") {
  Random random(3);
  CHECK(pace_against([&](double /*seconds*/) { return random.below(10) < 3; }).accepted_per_s >
        0.9 * 0.7 * 2000);
  // Refusals in runs, as when every first attempt fails and the retries go out together.
  for (const int run : {30, 500}) {
    CHECK(pace_against([run, sent = 0](double /*seconds*/) mutable {
            return sent++ / run % 2 == 0;
          }).accepted_per_s > 0.8 * 0.5 * 2000);
  }
}

TEST_CASE("the rate is back as soon as an outage ends", "[store]") {
  for (const double end : {3.0, 3.1, 3.2, 3.3}) {
    CHECK(pace_against([=](double seconds) {
            return seconds > 1 && seconds < end;
          }).accepted_per_s > 0.9 * 2000);
  }
}

TEST_CASE("the depth grows while it helps", "[store]") {
  CHECK(depth_for(1000) == 512);
  CHECK((depth_for(100) >= 100 && depth_for(100) <= 350));
  CHECK(depth_for(1000, false) == objects::DepthFinder().depth());
}

}  // namespace feedbench::test
