#include "feedbench/diagnose/diagnose.h"
#include "feedbench/report/compare.h"
#include "feedbench/report/report.h"
#include "feedbench/report/requirement.h"
#include "support/catch.h"
#include "support/saved.h"

namespace feedbench::test {
namespace {

constexpr double kFileBytes = 110e3;
constexpr double kEightH100s = 8 * 400 / 0.224;

Pass cold_reading(const std::string& mount, PassRole role, double images_per_s) {
  Pass pass{.role = name_of(role),
            .reader = "raw",
            .engine = "uring",
            .decoder = "none",
            .mount = mount,
            .batch = 64,
            .threads_used = 2,
            .seconds = 4,
            .cpu_seconds = 0.1,
            .usable_cpus = 2,
            .cache = "cold"};
  pass.images = pass.files_opened = static_cast<std::uint64_t>(4 * images_per_s);
  pass.batches = pass.images / 64;
  pass.encoded_bytes = pass.bytes_read = pass.images * static_cast<std::uint64_t>(kFileBytes);
  if (role == PassRole::load)
    pass.step_ms = 64e3 / kEightH100s, pass.accelerator_utilization = 0.29;
  return pass;
}

// Eight H100s, and files of 110 kB that are read at `images_per_s`.
void add_disk(Result& result, double iops, double bytes_per_s, double images_per_s) {
  const std::string label = "ext4-" + std::to_string(result.mounts.size() + 1);
  result.mounts.push_back({.label = label, .type = "ext4"});
  result.probes.push_back(
      {.mount = label, .iops = iops, .limit = "cap", .bytes_per_s = bytes_per_s});
  for (const PassRole role : {PassRole::storage, PassRole::load})
    result.passes.push_back(cold_reading(label, role, images_per_s));
  result.settings = {.cache = "cold", .accelerator = "8 H100s", .accelerators = 8};
  result.data = {.format = "files", .synthetic = true, .mean_bytes = kFileBytes};
  result.workload = {.data = WorkloadData{.sizes = {{.bytes = kFileBytes}}}};
  diagnose(result);
}

Result gp3() {
  Result result;
  add_disk(result, 3000, 125e6, 1125);
  return result;
}

}  // namespace

TEST_CASE("the storage's verdict says what eight accelerators need, and how many it feeds",
          "[diagnose]") {
  const Result result = gp3();
  const StorageVerdict storage = result.verdict.storage.value();
  CHECK(storage.needs_iops.value() == Approx(14286).epsilon(1e-4));
  CHECK(storage.needs_bytes_per_s.value() == Approx(1571e6).epsilon(1e-3));
  CHECK(storage.accelerators_fed.value() == Approx(0.63));
  CHECK((storage.passes == false && storage.limit == "bandwidth" && !storage.is_lower_bound));
  CHECK(result.verdict.sentences.at(2).starts_with(
      "The storage does not pass: ext4-1 alone feeds 0.63 accelerators"));
  CHECK(number_in(stated(result.verdict, "cpus-read").figures, "needs_cpus") ==
        Approx(kEightH100s * 0.1 / 4500));
  // The disk that it advises feeds them all, with a tenth to spare.
  const Advice& disk = chosen_advice(result);
  CHECK(
      (disk.needs.at("iops") == 16000 && disk.needs.at("bytes_per_s") == 1.8e9 && !disk.fed_share));
}

TEST_CASE("advice that feeds only a part of the accelerators says so", "[diagnose]") {
  Result result = gp3();
  result.passes[1].cpu_seconds = 2.25;
  diagnose(result);
  CHECK(chosen_advice(result).fed_share.value() == Approx(4000 / kEightH100s));
  CHECK(markdown_report(result).find("and 28% of what the accelerators take.") !=
        std::string::npos);
}

TEST_CASE("the table and the verdict give one figure for the accelerator", "[diagnose]") {
  const Result result = gp3();
  CHECK(number_in(stated(result.verdict, "feeds-step").figures, "busy") ==
        Approx(1125 / kEightH100s));
  CHECK(terminal_report(result).find("29%") == std::string::npos);
}

TEST_CASE("neither a first burst, nor full CPUs, nor a warm pass sets the storage's figure",
          "[diagnose]") {
  Result result = gp3();
  Pass& reading = result.passes[0];
  std::tie(reading.seconds, reading.cpu_seconds, reading.cache) =
      GENERATE(table<double, double, std::string>(
          {{0.5, 0.1, "cold"}, {40, 80, "cold"}, {0.1, 0.1, "warm"}}));
  diagnose(result);
  CHECK(result.verdict.storage.value().delivers_bytes_per_s == Approx(125e6));
}

TEST_CASE("ceilings that the data does not reach are not promised", "[diagnose]") {
  Result result;
  add_disk(result, 1e5, 3e9, 1000);
  CHECK((result.verdict.storage.value().passes == false &&
         result.verdict.storage.value().is_lower_bound));
  result.passes[0].cache = "warm";
  result.probes[0].cached = true;
  diagnose(result);
  CHECK((!result.verdict.storage && stated(result.verdict, "storage-unknown").figures.empty()));
  CHECK(Requirement("passes>=0").failures(result) ==
        std::vector<std::string>{"passes>=0 does not hold on ext4-1: it is unknown"});
}

TEST_CASE("a loader may meet the lower bandwidth of ordinary pages", "[diagnose]") {
  Result result;
  add_disk(result, 2e5, 4e9, 10000);
  CHECK(result.verdict.rule == "no-limit-reached");
  result.probes[0].bytes_per_s_small_pages = 1e9;
  diagnose(result);
  CHECK((result.verdict.rule == "page-cache-ceiling" && result.advice.empty()));
  CHECK(markdown_report(result).find("as fio reads by default, it was 1 GB/s") !=
        std::string::npos);
}

TEST_CASE("a mount that others use has no ceilings", "[diagnose]") {
  Result result = gp3();
  result.probes[0].mark_as_shared();
  diagnose(result);
  CHECK((result.verdict.rule == "mount-shared" && result.verdict.storage.value().is_lower_bound));
  CHECK(terminal_report(result).find("hard cap") == std::string::npos);
}

TEST_CASE("mounts are ranked, and a requirement must hold on each", "[diagnose]") {
  Result result = gp3();
  add_disk(result, 20000, 4e9, 20000);
  REQUIRE(result.verdict.ranking.size() == 2);
  CHECK((result.verdict.ranking[0].mount == "ext4-2" && result.verdict.ranking[0].passes == true));
  const auto [text, failures] =
      GENERATE(table<const char*, std::size_t>({{"accelerators_fed>=8", 1},
                                                {"passes=true", 1},
                                                {" iops >= 3k", 0},
                                                {"iops>3000", 1},
                                                {"bytes_per_s>=5G", 2},
                                                {"images_per_s<=1125", 1},
                                                {"write_iops>=0", 2}}));
  CHECK(Requirement(text).failures(result).size() == failures);
  for (const char* wrong : {"iops", "iops>=", "iops=>1", "iops>=nan", "ipos>=1", "mount>=1", ">=1"})
    CHECK_THROWS_AS(Requirement(wrong), UsageError);
}

TEST_CASE("a comparison speaks of the figure that fell, and of each setting", "[diagnose]") {
  Result a = gp3();
  add_disk(a, 3000, 125e6, 1125);
  Result b = a;
  b.probes[1].iops = 300;
  b.probes[0].engine = "libaio";
  b.workload.value().settings.seed = 7;
  const Comparison comparison = compare(a, b);
  CHECK(comparison.summary.at(0) == "A is 10 times as fast as B (mount 2 IOPS).");
  std::vector<std::string> differing(comparison.differences.size());
  std::ranges::transform(comparison.differences, differing.begin(), &Difference::what);
  CHECK(differing == std::vector<std::string>{"Probe 1", "The setting seed"});
}

TEST_CASE("several earlier results say how much a figure varies", "[diagnose]") {
  std::vector<Result> earlier(3, gp3());
  earlier[0].probes[0].iops = 2700, earlier[2].probes[0].iops = 3300;
  Result later = gp3();
  later.probes[0].iops = 2500;
  const Ratio iops = compare(earlier, later).ratios.at(1);
  CHECK((iops.a == 3000 && iops.within_noise() &&
         !compare(gp3(), later).ratios.at(1).within_noise()));
  CHECK(iops.uncertainty.value() == Approx(4.3 * 0.1 * std::sqrt(4.0 / 3)));
}

}  // namespace feedbench::test
