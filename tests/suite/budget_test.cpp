#include "suite/budget.h"

#include "support/catch.h"

namespace feedbench::test {
namespace {

// When a run ends whose passes take a tenth longer than they are timed for.
double simulated_seconds(const TimeBudget& budget, int passes, const TimeBudget::PassOutlook& pass,
                         double spent) {
  for (int left = passes; left > 0; --left)
    spent +=
        1.1 *
        static_cast<double>(budget.samples_for(pass, budget.seconds_per_pass(spent, 0, left))) /
        pass.images_per_s;
  return spent;
}

}  // namespace

TEST_CASE("the default budget is under a minute, and grows only for a reason", "[suite]") {
  TimeBudget budget({.passes = 24});
  CHECK(budget.total_seconds() < 60);
  CHECK(TimeBudget({.passes = 1}).total_seconds() == budget.total_seconds());
  CHECK(TimeBudget({.passes = 48}).total_seconds() == 2 * budget.total_seconds());
  CHECK(TimeBudget({.sustain_seconds = 60}).total_seconds() == budget.total_seconds() + 60);
  budget.allow_for_slow_storage();
  CHECK(budget.total_seconds() == 150);
  CHECK((budget.seconds_left(100) == 50 && budget.seconds_left(200) == 0));

  TimeBudget given({.seconds = 20, .passes = 96});
  given.allow_for_slow_storage();
  CHECK(given.total_seconds() == 20);
}

TEST_CASE("the passes end within the budget at any rate", "[suite]") {
  const double seconds = GENERATE(10, 54, 600);
  const double rate = GENERATE(50, 500, 2e5);
  const TimeBudget budget({.seconds = seconds, .passes = 24, .threads = 2});
  CHECK(simulated_seconds(budget, 24, {rate, 64}, seconds / 3) <= seconds);
}

TEST_CASE("the fixed costs leave most of any budget to the table", "[suite]") {
  const double seconds = GENERATE(30, 54, 300, 3600);
  const TimeBudget budget({.seconds = seconds, .passes = 24});
  double fixed = budget.probe_seconds();
  for (const auto& [times, step] : {std::pair(1, cost::kResizing),
                                    {2, cost::kCopying},
                                    {4, cost::kPilot},
                                    {3, cost::kNativeIoOnly},
                                    {1, cost::kDecodeOnly},
                                    {1, cost::kOtherDiagnostic}})
    fixed += times * budget.seconds_for(step);
  CHECK(fixed < 0.45 * seconds);
}

TEST_CASE("with time to spare, a pass is not short, and is whole batches", "[suite]") {
  const TimeBudget budget({});
  const double rate = GENERATE(10, 333, 1e5);
  const std::uint64_t samples = budget.samples_for({rate, 64}, 1e6);
  CHECK((samples >= 8 * 64 && samples % 64 == 0));
  CHECK(static_cast<double>(samples) / rate >= 1);
  CHECK(budget.copies_wanted({1000, 64}) >
        static_cast<double>(budget.samples_for({1000, 64}, 1e6)));
}

TEST_CASE("with no time left, a pass still shows something", "[suite]") {
  const TimeBudget budget({.seconds = 1, .ranks = 2, .threads = 3});
  CHECK(budget.seconds_per_pass(5, 0, 3) == 0);
  CHECK(budget.samples_for({1000, 64}, 0) >= 2 * 3);
  CHECK(budget.samples_for({.images_per_s = 1000, .batch = 64, .step_seconds = 9}, 0) >=
        2 * 64 * 4);
  const TimeBudget::PassOutlook slow{
      .images_per_s = 500, .batch = 16, .slow_storage = true, .waits_for_storage = true};
  CHECK(budget.samples_for(slow, 0) > 500);
}

TEST_CASE("an accelerator's demand sizes the pass, and removing copies has its time", "[suite]") {
  const TimeBudget budget({.seconds = 100});
  const std::uint64_t steps =
      budget.samples_for({.images_per_s = 1e5, .batch = 10, .step_seconds = 0.5}, 1e6) / 10;
  CHECK((steps >= 20 && steps <= 21));
  CHECK(budget.seconds_per_pass(0, 5, 1) < budget.seconds_per_pass(0, 0, 1) - 4);
  CHECK(budget.seconds_per_pass(0, 500, 1) > 75);
}

}  // namespace feedbench::test
