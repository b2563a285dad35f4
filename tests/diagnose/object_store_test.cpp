#include "feedbench/diagnose/diagnose.h"
#include "feedbench/report/report.h"
#include "feedbench/result/json.h"
#include "support/catch.h"

namespace feedbench::test {
namespace {

// A million files of 100 kB, loaded at 200 a second by idle CPUs.
Result bucket_run() {
  Result result;
  result.machine.usable_memory_bytes = 1e12;
  result.mounts = {{.label = "s3-1", .type = "s3", .capabilities = capabilities_of_objects(false)}};
  result.data = {.format = "files",
                 .mount = "s3-1",
                 .samples = 1000000,
                 .mean_bytes = 1e5,
                 .reads_per_epoch = 1000000,
                 .list_requests = 1000};
  result.probes = {{.mount = "s3-1",
                    .iops = 5000,
                    .limit = "latency",
                    .bytes_per_s = 5e8,
                    .bandwidth_is_lower_bound = true,
                    .first_byte_ms = 100}};
  Pass pass{.reader = "raw",
            .engine = "curl",
            .decoder = "turbo",
            .mount = "s3-1",
            .batch = 64,
            .threads_used = 2,
            .images = 2000,
            .batches = 32,
            .bytes_read = 200000000,
            .files_opened = 2000,
            .seconds = 10,
            .cpu_seconds = 2,
            .usable_cpus = 2,
            .storage_operations = 2000,
            .requests = 2000,
            .retries = 0,
            .refusals = 0};
  pass.stages["wait_input"].add(std::chrono::seconds(18));
  result.passes = {pass, pass, pass};
  result.passes[1].role = "io-only";
  result.passes[2].role = "decode-only";
  result.passes[2].seconds = 1;
  return result;
}

Result diagnosed_bucket(const std::function<void(Result&)>& change) {
  Result result = bucket_run();
  change(result);
  diagnose(result);
  return result;
}

void throttle(Result& result) {
  result.passes[0].requests = 2100;
  result.passes[0].retries = result.passes[0].refusals = 100;
  result.probes[0].iops = 200;
  result.probes[0].limit = "cap";
}

}  // namespace

TEST_CASE("a bucket's verdict follows its refusals and its ceilings", "[diagnose]") {
  const auto verdict = [](const std::function<void(Result&)>& change) {
    return diagnosed_bucket(change).verdict.bottleneck;
  };
  CHECK(verdict([](Result&) {}) == "latency");
  CHECK(verdict(throttle) == "iops");
  CHECK(verdict([](Result& result) { throttle(result), result.probes.clear(); }) == "iops");
  CHECK(verdict([](Result& result) { throttle(result), result.probes[0].iops = 5000; }) ==
        "latency");
  CHECK(verdict([](Result& result) { result.probes.clear(); }) == "unclear");
  CHECK(verdict([](Result& result) {
          result.probes[0].bytes_per_s = 21e6;
          result.probes[0].bandwidth_is_lower_bound = false;
        }) == "bandwidth");
}

TEST_CASE("busy decode threads are the limit, despite refusals and the first round trips",
          "[diagnose]") {
  const auto verdict = [](double first_batch_ms) {
    return diagnosed_bucket([&](Result& result) {
             throttle(result);
             result.probes[0].limit = "latency";
             Pass& pass = result.passes[0];
             pass.seconds = 1, pass.cpu_seconds = 1.4, pass.first_batch_ms = first_batch_ms;
             pass.stages = {};
             pass.stages["decode"].add(std::chrono::milliseconds(1400));
             pass.stages["wait_input"].add(std::chrono::milliseconds(600));
             result.passes[2].seconds = 0.5;
           })
        .verdict.bottleneck;
  };
  CHECK((verdict(200) == "cpu" && verdict(20) == "iops"));
}

TEST_CASE("an epoch's requests leave retries out, and have a price only on AWS", "[diagnose]") {
  const Verdict elsewhere = diagnosed_bucket(throttle).verdict;
  CHECK((elsewhere.requests_per_epoch == 1e6 && !elsewhere.dollars_per_epoch));
  CHECK(elsewhere.later_epoch_seconds == 5000);
  const Result aws = diagnosed_bucket(
      [](Result& result) { result.mounts[0].capabilities.charges_for_requests = true; });
  CHECK(aws.verdict.dollars_per_epoch == 0.4);
  CHECK_THAT(markdown_report(result_from_json(to_json_text(aws), "saved")), says("0.40"));
}

TEST_CASE("packing in a bucket is held to its bandwidth, and a copy pays after some epochs",
          "[diagnose]") {
  const auto advice_for = [](const std::string& kind, double bytes_per_s, bool is_lower_bound) {
    const Result result = diagnosed_bucket([&](Result& changed) {
      throttle(changed);
      changed.probes[0].bytes_per_s = bytes_per_s;
      changed.probes[0].bandwidth_is_lower_bound = is_lower_bound;
    });
    const auto found = std::find_if(result.advice.begin(), result.advice.end(),
                                    [&](const Advice& one) { return one.kind == kind; });
    REQUIRE((found != result.advice.end() && !found->measured));
    return *found;
  };
  CHECK(advice_for("pack", 50e6, false).images_per_s == 500);
  CHECK(advice_for("pack", 20e6, true).needs.at("bytes_per_s") == 170e6);
  // Fetching takes one slow epoch, and each later one saves nine tenths of that.
  CHECK(std::abs(advice_for("move", 50e6, false).pays_after_epochs.value_or(0) - 1 / 0.9) < 1e-9);
}

}  // namespace feedbench::test
