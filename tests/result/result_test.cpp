#include <nlohmann/json.hpp>

#include <nlohmann/json.hpp>

#include "feedbench/core/file.h"
#include "support/catch.h"
#include "support/saved.h"

namespace feedbench::test {

TEST_CASE("a result of schema version 1 opens whole", "[result]") {
  const std::string text = read_text(TESTS_DIR "/result/saved/v1-slow-disk.json").value_or("");
  const Result result = saved_run();
  CHECK(cases_of(result).size() == 8);
  CHECK(result.probes.at(0).iops == Approx(500).epsilon(0.05));
  CHECK(result.verdict.bottleneck == "iops");
  // Every value that was saved comes out again; later versions may add others.
  using nlohmann::json;
  for (const json& change : json::diff(json::parse(text), json::parse(to_json_text(result)))) {
    if (change["op"] != "add") FAIL("lost: " << change.dump());
  }
}

TEST_CASE("an unknown figure is null, and stays unknown", "[result]") {
  Result result{.probes = {{.iops_spread = NAN}},
                .passes = {{.engine = kUsersLoader}},
                .watched = Watched{.mounts = {{.is_counted = false}}}};
  const auto json = nlohmann::json::parse(to_json_text(result));
  for (const char* path :
       {"/probes/0/iops_spread", "/probes/0/files_per_s", "/benchmarks/0/bytes_read",
        "/benchmarks/0/fetcher_busy", "/benchmarks/0/stall_seconds", "/benchmarks/0/other_bytes",
        "/benchmarks/0/batch_ms_p99", "/watched/read_bytes_per_s",
        "/watched/mounts/0/bytes_per_s"}) {
    CAPTURE(path);
    CHECK(json.at(nlohmann::json::json_pointer(path)).is_null());
  }
  CHECK_FALSE(result_from_json(json.dump(), "saved").probes.at(0).files_per_s);
}

TEST_CASE("what is not a result is refused by name", "[result]") {
  for (const std::string& text :
       {std::string("{"), std::string("[]"), std::string(R"({"benchmarks":[]})"),
        std::string(9999, '['),
        std::string(R"({"schema_version":1,"benchmarks":[],"context":{},"probes":3})")}) {
    CHECK_THROWS_WITH(result_from_json(text, "x.json"),
                      says("x.json: not a saved feedbench result"));
  }
  CHECK_THROWS_WITH(result_from_json(R"({"schema_version":99,"benchmarks":[]})", "x.json"),
                    says("newer feedbench"));
}

TEST_CASE("an empty pass and odd names still give strict JSON", "[result]") {
  Result result;
  result.passes.resize(2);
  result.problems = {{"\xFF\n\"", {}, "x"}};
  const std::string text = to_json_text(result);
  CHECK_THAT(text, !says("NaN") && !says("nan"));
  CHECK(result_from_json(text, "").passes.size() == 2);
}

TEST_CASE("redacting removes every name", "[result]") {
  Result result;
  result.machine.host_name = "secret";
  result.command = "feedbench run /home/secret";
  result.public_command = "feedbench run DATA";
  result.mounts = {{"nfs-1", "nfs4", "/home/secret", "secret:/export",
                    "ro,vers=4.1,addr=secret,lowerdir=/secret,/secret/half,username=secret"}};
  result.problems = {{"/secret/a.jpg", {}, "bad"}, {"/a.secret", {}, "bad"}};
  CHECK_THAT(to_json_text(redacted(result)), !says("secret"));
  CHECK(redacted(result).mounts[0].options == "ro,vers=4.1");
  CHECK_THAT(to_json_text(redacted(result_from_json(to_json_text(result), ""))), !says("secret"));
}

TEST_CASE("ranks merge over their common window", "[result]") {
  Pass fast{.images = 100, .seconds = 1, .cache = "cold"};
  Pass slow{.images = 100, .seconds = 4, .cache = "warm"};
  fast.stages["wait_batch"].add(from_seconds(0.001));
  slow.stages["wait_batch"].add(from_seconds(0.1));
  const Pass all = merge_ranks({fast, slow});
  CHECK(all.images_per_s() == 50);
  CHECK(all.ranks.at(1).images_per_s == 25);
  CHECK(all.cache == "mixed");
  CHECK(all.stage(Stage::wait_batch).percentile_ms(0.99) == Approx(100).epsilon(0.02));
}

}  // namespace feedbench::test
