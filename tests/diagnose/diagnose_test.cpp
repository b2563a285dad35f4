#include "feedbench/diagnose/diagnose.h"

#include "support/catch.h"
#include "support/saved.h"

namespace feedbench::test {
namespace {

using Steps = std::vector<std::string>;

// The rule that decides on the saved run, after `change` to each of its raw passes.
std::string verdict_with(
    Result result, const std::function<void(Pass&)>& change = [](Pass&) {}) {
  for (Pass& pass : result.passes) {
    if (pass.reader == "raw" && pass.role == "load") change(pass);
  }
  diagnose(result);
  return result.verdict.rule;
}

const Advice* advice_of(const Result& result, const std::string& kind) {
  const auto found = std::find_if(result.advice.begin(), result.advice.end(),
                                  [&](const Advice& advice) { return advice.kind == kind; });
  return found == result.advice.end() ? nullptr : &*found;
}

}  // namespace

TEST_CASE("the verdict follows the ceiling that is reached", "[diagnose]") {
  Result result = saved_run();
  CHECK(verdict_with(result) == "iops-ceiling");
  Probe& probe = result.probes[0];
  probe.iops_after_passes = probe.iops *= 10;
  CHECK(verdict_with(result) == "bandwidth-ceiling");
  probe.bytes_per_s *= 10;
  CHECK(verdict_with(result) == "no-limit-reached");

  SECTION("opens") {
    probe.opens_per_s = 520;
    CHECK(verdict_with(result, [](Pass& pass) { pass.stages["open"] = pass.stages["read"]; }) ==
          "opens-ceiling");
  }
  SECTION("more depth helps") {
    result.passes.push_back({.role = "deeper",
                             .reader = "raw",
                             .mount = probe.mount,
                             .depth = 256,
                             .images = 2000,
                             .seconds = 1});
    diagnose(result);
    CHECK(result.verdict.rule == "depth-helps");
    CHECK(number_in(result.verdict.figures, "images_per_s") == 2000);
    REQUIRE(advice_of(result, "depth") != nullptr);
    CHECK(advice_of(result, "depth")->measured);
  }
}

TEST_CASE("where feedbench is itself the limit, the verdict says so", "[diagnose]") {
  Result result = saved_run();
  result.probes[0].iops_after_passes = result.probes[0].iops *= 10;
  result.probes[0].bytes_per_s *= 10;
  const auto rule_with = [&](const std::function<void(Pass&)>& change) {
    Result changed = result;
    const auto is_raw = [](const Pass& pass) {
      return pass.reader == "raw" && pass.role == "load";
    };
    Pass& pass = *std::find_if(changed.passes.begin(), changed.passes.end(), is_raw);
    pass.usable_cpus = 64;
    change(pass);
    diagnose(changed);
    return pass.rule;
  };
  CHECK(rule_with([](Pass& pass) { pass.fetcher_busy = 0.5, pass.lock_wait_share = 0.1; }) ==
        "no-limit-reached");
  CHECK(rule_with([](Pass& pass) { pass.fetcher_busy = 0.97; }) == "fetcher-full");
  CHECK(rule_with([](Pass& pass) { pass.lock_wait_share = 0.4; }) == "lock-full");
  CHECK(rule_with([](Pass& pass) { pass.lock_wait_share = 0.4, pass.usable_cpus = 1; }) ==
        "no-limit-reached");
  CHECK(rule_with([](Pass& pass) { pass.stages["unpack"].add(from_seconds(pass.seconds)); }) ==
        "parsers-full");
}

TEST_CASE("one busy thread of four means too few keyframe groups only for video", "[diagnose]") {
  const auto rule_with = [](std::optional<double> frames_decoded, double busy_threads) {
    Result result = saved_run();
    result.probes.clear();
    for (Pass& pass : result.passes) {
      pass.usable_cpus = 64, pass.threads_used = 4, pass.frames_decoded = frames_decoded;
      pass.stages.clear();
      pass.stages["decode"].add(from_seconds(busy_threads * pass.seconds));
    }
    diagnose(result);
    return result.verdict.rule;
  };
  CHECK(rule_with(1000, 1) == "too-few-groups");
  CHECK(rule_with(std::nullopt, 1) == "not-probed");
  CHECK(rule_with(1000, 0.5) == "not-probed");
  CHECK(rule_with(1000, 4) == "decoders-full");
}

TEST_CASE("weak evidence never blames storage", "[diagnose]") {
  Result result = saved_run();
  CHECK(verdict_with(result, [](Pass& pass) { pass.cache = "warm"; }) == "read-from-memory");
  CHECK(verdict_with(result, [](Pass& pass) {
          pass.storage_operations = 400;
          pass.seconds = 0.8;
          pass.cpu_seconds = 0.1;
          pass.images = 400;
          pass.stages.clear();
        }) == "short-pass");
  result.probes[0].iops_after_passes = 100;
  CHECK(verdict_with(result) == "ceiling-moved");
  result.probes.clear();
  CHECK(verdict_with(result) == "not-probed");
}

TEST_CASE("a ceiling that the probe never reached, or not on the data, is not blamed",
          "[diagnose]") {
  Result result = saved_run();
  result.probes[0].bytes_per_s *= 10;
  Probe& probe = result.probes[0];
  probe.limit = GENERATE("cpu", "latency", "cap");
  if (probe.reached_iops()) probe.data_share = 0.1;
  CHECK(verdict_with(result) == (probe.data_share ? "probe-too-high" : "no-limit-reached"));
}

TEST_CASE("a few large batches are enough to judge storage", "[diagnose]") {
  Result result = saved_run();
  std::erase_if(result.passes, [](const Pass& pass) { return !pass.has_role(PassRole::load); });
  CHECK(verdict_with(result, [](Pass& pass) { pass.batches = 5; }) == "iops-ceiling");
}

TEST_CASE("only a disk is called a disk", "[diagnose]") {
  Result result = saved_run();
  result.mounts[0].type = GENERATE("lustre", "cifs", "fuse.s3fs");
  diagnose(result);
  CHECK(result.verdict.figures.at("storage") == Figure("mount"));
}

TEST_CASE("two images give no conversion time", "[diagnose]") {
  Result result = saved_run();
  const bool is_few = GENERATE(false, true);
  for (Conversion& made : result.conversions) made.distinct_images = is_few ? 2 : 200;
  diagnose(result);
  REQUIRE(advice_of(result, "pack") != nullptr);
  CHECK(advice_of(result, "pack")->conversion_seconds.has_value() != is_few);
}

TEST_CASE("flags in advice are for one rank", "[diagnose]") {
  Result result = saved_run();
  result.probes[0].iops_after_passes = result.probes[0].iops *= 10;
  result.probes[0].bytes_per_s *= 10;
  result.passes.push_back({.role = "deeper",
                           .reader = "raw",
                           .mount = result.probes[0].mount,
                           .depth = 1024,
                           .images = 2000,
                           .seconds = 1});
  for (Pass& pass : result.passes) pass.ranks.resize(4);
  diagnose(result);
  REQUIRE(advice_of(result, "depth") != nullptr);
  CHECK(advice_of(result, "depth")->needs.at("depth") == 256);
}

TEST_CASE("busy decoders and a fed accelerator come before storage", "[diagnose]") {
  CHECK(verdict_with(saved_run(), [](Pass& pass) {
          pass.stages["decode"].total_ns =
              static_cast<std::uint64_t>(pass.seconds * pass.threads_used * 1e9);
        }) == "decoders-full");
  CHECK(verdict_with(saved_run(), [](Pass& pass) { pass.accelerator_utilization = 0.99; }) ==
        "consumer-fed");
}

TEST_CASE("advice is ranked, and memory is offered only if the data fits", "[diagnose]") {
  Result result = saved_run();
  diagnose(result);
  CHECK(std::is_sorted(
      result.advice.begin(), result.advice.end(),
      [](const Advice& a, const Advice& b) { return a.images_per_s > b.images_per_s; }));
  REQUIRE((advice_of(result, "memory") != nullptr && advice_of(result, "disk") != nullptr &&
           advice_of(result, "pack") != nullptr));
  CHECK_FALSE(advice_of(result, "disk")->measured);
  CHECK(steps_of(*advice_of(result, "pack")) == Steps{"resize", "pack"});
  CHECK(advice_of(result, "pack")->pays_after_epochs > 0);
  result.data.value().samples = 1'000'000'000;
  diagnose(result);
  CHECK(advice_of(result, "memory") == nullptr);
}

TEST_CASE("a rate from another mount is only a prediction for this one", "[diagnose]") {
  Result result = saved_run();
  for (Pass& pass : result.passes) {
    if (pass.reader == "tfrecord") pass.mount = "xfs-1", pass.seconds /= 10;
  }
  for (Conversion& made : result.conversions) {
    if (made.reader == "tfrecord") made.mount = "xfs-1";
  }
  diagnose(result);
  CHECK(steps_of(result.advice[0]) == Steps{"resize", "pack", "move"});
  CHECK(result.advice[0].measured);
  const auto here = std::find_if(result.advice.begin() + 1, result.advice.end(),
                                 [](const Advice& advice) { return advice.kind == "pack"; });
  REQUIRE(here != result.advice.end());
  CHECK_FALSE(here->measured);
  CHECK(here->images_per_s < 4000);

  SECTION("a mount in memory is no place for data that does not fit there") {
    for (Pass& pass : result.passes) {
      if (pass.mount == "xfs-1") pass.cache = "warm";
    }
    result.data.value().samples = 1'000'000'000;
    diagnose(result);
    REQUIRE(advice_of(result, "pack") != nullptr);
    CHECK(steps_of(*advice_of(result, "pack")) == Steps{"resize", "pack"});
  }
}

TEST_CASE("the verdict prefers a change on disk that is as fast as memory", "[diagnose]") {
  Result result = saved_run();
  for (Pass& pass : result.passes) {
    if (pass.reader == "tfrecord") pass.seconds = static_cast<double>(pass.images) / 5100;
    if (pass.reader == "memory") pass.seconds = static_cast<double>(pass.images) / 5000;
  }
  diagnose(result);
  CHECK(chosen_advice(result).kind == "pack");
}

TEST_CASE("of changes that are about as good, the verdict takes the one with the fewest steps",
          "[diagnose]") {
  Result result = saved_run();
  // One step, with a longer sentence than resizing and packing have together.
  const std::string reader = "the-reader-of-my-own-whose-name-goes-on-and-on";
  Pass mine = cases_of(result).at(4).typical();
  REQUIRE(mine.reader == "tfrecord");
  mine.reader = reader;
  mine.seconds /= GENERATE(0.95, 0.9);
  const bool is_about_as_good = mine.images_per_s() > 0.93 * cases_of(result).at(4).images_per_s();
  result.passes.push_back(mine);
  diagnose(result);
  CHECK(chosen_advice(result).kind == (is_about_as_good ? "reader" : "pack"));
  REQUIRE(advice_of(result, "pack") != nullptr);
  CHECK(advice_of(result, "pack")->steps.at(0).kind == "resize");
}

TEST_CASE("a watched program is judged by what its threads wait for", "[diagnose]") {
  const auto verdict = [](Watched watched) {
    Result result;
    watched.seconds = 10;
    watched.samples = 40;
    watched.usable_cpus = 8;
    result.mounts = {{"ext4-1", "ext4"}, {"nfs-1", "nfs4"}};
    result.probes = {
        {.mount = "ext4-1", .iops = 500, .bytes_per_s = 60e6},
        {.mount = "nfs-1", .iops = 1300, .bytes_per_s = 130e6, .opens_per_s = 1400, .open_ms = 40}};
    result.watched = watched;
    diagnose(result);
    return result.verdict.rule;
  };
  CHECK(verdict({.cpus_busy = 7.8}) == "cpus-full");
  CHECK(verdict({.cpus_busy = 3, .busy_threads = 2}) == "readers-never-sleep");
  CHECK(verdict({.waiting_for_io = 2, .mounts = {{"ext4-1", 490, 10e6}}}) == "iops-ceiling");
  CHECK(verdict({.waiting_for_io = 2, .mounts = {{"ext4-1", 240, 59e6}}}) == "bandwidth-ceiling");
  CHECK(verdict({.waiting_for_io = 2, .mounts = {{"ext4-1", 100, 5e6}}}) == "mount-has-room");
  CHECK(verdict({.waiting_for_io = 2, .waiting_in_metadata = 1.9, .mounts = {{"ext4-1"}}}) ==
        "metadata-waits");
  // Two round trips in three are opens and closes.
  CHECK(
      verdict({.waiting_for_io = 2, .waiting_in_metadata = 1.4, .mounts = {{"nfs-1", 30, 1e6}}}) ==
      "mount-has-room");
  CHECK(verdict({.cpus_busy = 2, .read_bytes_per_s = 5e7}) == "waits-for-neither");
  CHECK(verdict({.cpus_busy = 2, .run_queue_wait = 1, .read_bytes_per_s = 5e7}) == "cpus-shared");
  CHECK(verdict({}) == "nothing-read");
}

}  // namespace feedbench::test
