#include "feedbench/diagnose/diagnose.h"
#include "support/catch.h"
#include "support/saved.h"

namespace feedbench::test {
namespace {

// Two workers on two CPUs make an image in 10 ms each, for a step that could take 800 a second.
Result augmenting() {
  const MeanSize photo{375, 187500};
  const MeanSize crop{224, 50176};
  Training training{.loader = "own",
                    .batch = 80,
                    .workers = 2,
                    .prefetch = 2,
                    .images_per_s = 200,
                    .waiting_share = 0.75,
                    .step_ms = 100,
                    .seconds = 20};
  training.steps = {{"Jitter", 5, 5, 0, crop, crop, true},
                    {"decode", 3, 3, 0},
                    {"Crop", 1.5, 1.5, 0, photo, crop},
                    {"read", 0.5, 0.5, 0}};
  training.ms_per_image = training.cpu_ms_per_image = 10;
  Result result;
  result.machine.usable_cpus = 2;
  result.watched =
      Watched{.seconds = 20, .samples = 80, .cpus_busy = 2, .usable_cpus = 2, .training = training};
  return result;
}

std::vector<std::string> kinds_after_diagnosing(Result& result) {
  diagnose(result);
  std::vector<std::string> kinds;
  for (const Advice& advice : result.advice) kinds.push_back(advice.kind);
  return kinds;
}

using Kinds = std::vector<std::string>;

}  // namespace

TEST_CASE("with full CPUs the advice is less work or more cores, and never workers", "[diagnose]") {
  Result result = augmenting();
  CHECK(kinds_after_diagnosing(result) == Kinds{"transform", "resize", "cores"});
  CHECK(
      (result.verdict.rule == "cpus-full" && number_in(result.verdict.figures, "full_cpus") == 2));
  CHECK(number_in(stated(result.verdict, "waiting").figures, "demand") == 800);
  CHECK(stated(result.verdict, "costliest-steps").parts.at(2).figures.at("step") == Figure("Crop"));
  CHECK(number_in(stated(result.verdict, "largest-gain").figures, "speedup") == 4);
  CHECK(result.advice[0].images_per_s.value() == Approx(400));
  CHECK(number_in(result.advice[1].recipe.figures, "shorter") == 256);
  CHECK(result.advice[2].needs.at("cpus") == 8);
}

TEST_CASE("with idle CPUs it is the workers that the step can use, if /dev/shm holds them",
          "[diagnose]") {
  Result result = augmenting();
  Watched& watched = result.watched.value();
  watched.usable_cpus = result.machine.usable_cpus = 32;
  CHECK(kinds_after_diagnosing(result).at(0) == "workers");
  CHECK(result.advice[0].needs.at("workers") == 9);
  CHECK(result.advice[0].images_per_s.value() == Approx(800));
  watched.training.value().batch_bytes = 1e6;
  watched.training.value().shm_bytes = 24e6;
  diagnose(result);
  CHECK(result.advice[0].needs.at("workers") == 6);
}

TEST_CASE("what sleeping workers lose is not taken from full CPUs as well", "[diagnose]") {
  Result result = augmenting();
  Watched& watched = result.watched.value();
  Training& training = watched.training.value();
  // Two workers could make 50 images a second, and deliver 40.
  training.steps = {{"LookUp", 30, 0, 30, MeanSize(), MeanSize(), true}, {"decode", 10, 10, 0}};
  training.ms_per_image = 40;
  training.images_per_s = 40;
  training.waiting_share = 0.95;
  watched.cpus_busy = 0.4;
  CHECK(kinds_after_diagnosing(result).at(0) == "workers");
  CHECK(result.advice[0].images_per_s.value() == Approx(190));
}

TEST_CASE("a loop without workers is told to get some, though PyTorch's threads spin on every CPU",
          "[diagnose]") {
  Result result = augmenting();
  Training& training = result.watched.value().training.value();
  training.workers = training.prefetch = 0;
  training.images_per_s = 89;
  training.waiting_share = 0.89;
  training.loop_cpu_ms_per_image = 10;
  CHECK(kinds_after_diagnosing(result).at(0) == "workers");
  CHECK(result.advice[0].needs.at("workers") == 2);
  CHECK(result.advice[0].images_per_s.value() == Approx(180));
}

TEST_CASE("of the trials, only those whose last step helped are advice", "[diagnose]") {
  Result result;
  const auto add = [&](const char* name, int workers, std::uint64_t images,
                       std::vector<AdviceStep> steps, const char* builds_on) {
    result.passes.push_back({.reader = name,
                             .engine = kUsersLoader,
                             .threads_used = workers,
                             .images = images,
                             .seconds = 1,
                             .usable_cpus = 2});
    result.trials.push_back({name, std::move(steps), "how", builds_on});
  };
  add("yours", 1, 100, {}, "");
  add("two", 2, 200, {{"workers", "use 2"}}, "yours");
  add("four", 4, 400, {{"workers", "use 4"}}, "two");
  add("eight", 8, 410, {{"workers", "use 8"}}, "four");
  add("more", 4, 420, {{"workers", "use 4"}, {"prefetch", "prefetch"}}, "four");
  CHECK(kinds_after_diagnosing(result) == Kinds{"workers"});
  CHECK(result.advice[0].change == "Use 4");
  CHECK(result.verdict.rule == "workers-help");
}

TEST_CASE("a disk is blamed only if the workers wait for it", "[diagnose]") {
  Result result = augmenting();
  Watched& watched = result.watched.value();
  watched.mounts = {{"ext4-1", 200, 2e7}};
  result.probes = {{.mount = "ext4-1", .iops = 205, .bytes_per_s = 2e8}};
  diagnose(result);
  CHECK(result.verdict.bottleneck == "cpu");

  watched.cpus_busy = 0.8;
  watched.training.value().cpu_ms_per_image = 4;
  watched.training.value().steps = {{"read", 6.5, 0.5, 6}, {"decode", 3.5, 3.5, 0}};
  CHECK(kinds_after_diagnosing(result) == Kinds{"pack", "disk"});
  CHECK(result.verdict.bottleneck == "iops");
  result.probes.clear();
  CHECK(needs_ceilings(result));
}

TEST_CASE("a busy GPU clears the loader only if the loop uses it", "[diagnose]") {
  Result result = augmenting();
  Watched& watched = result.watched.value();
  watched.gpus = {{"A", 0.99, true}};
  diagnose(result);
  CHECK(result.verdict.bottleneck == "cpu");
  watched.training.value().uses_gpu = true;
  diagnose(result);
  CHECK(result.verdict.bottleneck == "accelerator");
  watched.gpus.push_back({"B", 0.3, true});
  diagnose(result);
  CHECK(result.verdict.bottleneck == "cpu");
}

TEST_CASE("an all-clear for our loader is none for PyTorch's", "[diagnose]") {
  Result result = saved_run();
  for (Pass& pass : result.passes) {
    if (pass.role == "load")
      pass.step_ms = 1e3 * pass.batch / 490, pass.accelerator_utilization = 1;
    if (pass.role == "pytorch") pass.images /= 3;
  }
  diagnose(result);
  CHECK((result.verdict.rule == "consumer-fed" &&
         result.verdict.figures.at("users_loader") == Figure(false)));
  CHECK(result.verdict.pytorch.value().bottleneck != "accelerator");
  REQUIRE(result.advice.size() == 1);
  CHECK((result.advice[0].kind == "loader" && result.advice[0].loader == "pytorch" &&
         result.advice[0].speedup > 2.5));
  CHECK_THAT(result.advice[0].how, says("feedbench.Loader(DATA, batch_size=64, size=(256, 256)"));
}

}  // namespace feedbench::test
