#include "feedbench/suite/workloads.h"

#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <unistd.h>

#include "feedbench/core/random.h"
#include "feedbench/decode/image_header.h"
#include "feedbench/result/json.h"
#include "suite/workloads/twin.h"
#include "support/catch.h"
#include "support/fixtures.h"
#include "support/saved.h"

namespace feedbench::test {

TEST_CASE("the presets have the published sizes, batches and steps", "[suite]") {
  const auto [name, bytes, key, batch, step_ms] =
      GENERATE(table<const char*, double, const char*, int, double>(
          {{"resnet50", 114660.07, "a100", 400, 435},
           {"resnet50", 114660.07, "h100", 400, 224},
           {"retinanet", 322957, "b200", 24, 47.55},
           {"retinanet", 322957, "mi355", 32, 63.4},
           {"unet3d", 146600628, "a100", 7, 636},
           {"unet3d", 146600628, "h100", 7, 323},
           {"unet3d", 146600628, "b200", 7, 162},
           {"cosmoflow", 2828486, "a100", 1, 5.51},
           {"cosmoflow", 2828486, "h100", 1, 3.5}}));
  const Workload workload = find_workload(name);
  CHECK(workload.data.value().mean_bytes() == bytes);
  CHECK(accelerator_preset(key, 8, workload).step_seconds(batch) == Approx(step_ms / 8e3));
  CHECK(workload.source.find("not MLPerf results") != std::string::npos);
  CHECK_THROWS_WITH(accelerator_preset("t4", 1, workload), says("no step for 't4'"));
}

TEST_CASE("a workload file keeps a preset's name only while it is that preset", "[suite]") {
  const Folder folder;
  Workload workload = find_workload("retinanet");
  workload.model = "secret";
  CHECK(find_workload(folder.write("same.json", to_json_text(workload))).model == "RetinaNet");
  workload.data.value().sizes[0].bytes = 5;
  const Workload edited = find_workload(folder.write("edited.json", to_json_text(workload)));
  CHECK((edited.name.empty() && edited.model.empty() && edited.source.empty()));
}

TEST_CASE("every setting survives a workload file", "[suite]") {
  RunOptions options{.readers = {"tar"},
                     .batches = {3, 5},
                     .cold = false,
                     .samples = 7,
                     .repetitions = 2,
                     .seconds = 9,
                     .seed = 4,
                     .probe = false,
                     .accelerator = accelerator_preset("a100", 3),
                     .checkpoint_bytes = 1e6};
  options.loader = {.transform = {31, 17, Fit::pad, DataType::uint8, Layout::nhwc, {1, 2, 3}},
                    .threads = 5,
                    .engine = "sync",
                    .depth = 6};
  const Workload saved{.data = WorkloadData{.like = "camera"}, .settings = settings_of(options)};
  const RunOptions again = options_for(workload_from_json(to_json_text(saved), "file"));
  CHECK(texts_by_key(settings_of(again)) == texts_by_key(saved.settings));
  CHECK((again.accelerator.name == "3 A100s on ResNet-50" && again.loader.transform.mean[2] == 3 &&
         !again.cold));
}

TEST_CASE("a result of an earlier release gives a workload", "[suite]") {
  const Workload workload = find_workload(TESTS_DIR "/result/saved/v1-slow-disk.json");
  CHECK(workload.data.value().mean_bytes() == std::round(saved_run().data.value().mean_bytes));
  CHECK(options_for(workload).readers == std::vector<std::string>{"raw"});
}

TEST_CASE("a mutated workload file is refused by name, or can be run", "[suite]") {
  Workload sound = find_workload("unet3d");
  sound.data.value().sizes = {{2, 900, 0, "jpeg", 20, 10}, {1, 500, 0, "png", 8, 8}};
  const std::string text = to_json_text(sound);
  const std::array<std::string_view, 10> pieces = {"-1", "1e300", "0.5", "null", "[]",
                                                   "{}", "\"x\"", "0",   "true", ""};
  Random random(26);
  int refused = 0;
  for (int i = 0; i < 400; ++i) {
    std::string changed = text;
    const std::size_t at = changed.find(':', random.below(changed.rfind(':'))) + 1;
    changed.replace(at, changed.find_first_of(",}\n", at) - at,
                    pieces[random.below(pieces.size())]);
    try {
      const Workload workload = workload_from_json(changed, "w.json");
      CHECK((!workload.data || workload.data->mean_bytes() >= 1));
    } catch (const UsageError& error) {
      CHECK(std::string_view(error.what()).starts_with("w.json: "));
      ++refused;
    }
  }
  CHECK((refused > 200 && refused < 400));
}

TEST_CASE("a twin's samples have the workload's codecs, shapes, shares and mean size", "[suite]") {
  const WorkloadData data{.sizes = {{4, 2000, 0, "jpeg", 64, 48, 3, 1, 1, true},
                                    {2, 1500, 0, "png", 32, 40, 4},
                                    {1, 600, 0, "webp", 48, 32},
                                    {1, 3200, 0, "bmp", 32, 32}}};
  const SampleSet set =
      make_twin_samples(data, 1, 2, {0, 600, static_cast<std::uint64_t>(8.5 * data.mean_bytes())});
  CHECK(set.mean_bytes() == Approx(data.mean_bytes()).epsilon(0.001));
  const WorkloadData seen = describe_data(*set.samples, DatasetFormat::files, *set.samples, {});
  std::map<std::string, std::tuple<double, int, int>> found;
  for (const SampleKind& kind : seen.sizes) {
    found[kind.codec] = {std::get<0>(found[kind.codec]) + 8 * kind.share, kind.width, kind.height};
    if (kind.codec == "jpeg") CHECK((kind.progressive && kind.chroma_step_x == 1));
    if (kind.codec == "png") CHECK(kind.channels == 4);
  }
  CHECK(found == decltype(found){{"jpeg", {4, 64, 48}},
                                 {"png", {2, 32, 40}},
                                 {"webp", {1, 48, 32}},
                                 {"pnm", {1, 32, 32}}});
  RgbDecoder decoder({.width = 8, .height = 8}, {}, 0);
  for (std::size_t i = 0; i < set.samples->size(); ++i)
    CHECK(decoder.decode(set.samples->record(i), 0).warning.empty());
}

TEST_CASE("opaque samples have the deviation, and no two copies are the same", "[suite]") {
  const SampleSet set = make_twin_samples({.sizes = {{1, 1000, 100}}}, 1, 1, {0, 1, 1 << 20});
  std::vector<double> sizes(set.samples->size());
  for (std::size_t i = 0; i < sizes.size(); ++i)
    sizes[i] = static_cast<double>(set.samples->record(i).image.size());
  CHECK(set.mean_bytes() == Approx(1000));
  CHECK(relative_spread(sizes) == Approx(0.1).epsilon(0.02));
  std::vector<std::uint8_t> first;
  std::vector<std::uint8_t> again;
  set.content_of_copy(0, first), set.content_of_copy(sizes.size(), again);
  CHECK((first.size() == again.size() && first != again));
}

TEST_CASE("a summary of samples keeps their mean, in few kinds", "[suite]") {
  Random random(1);
  std::vector<SampleKind> samples(256);
  for (SampleKind& one : samples)
    one = {1,      std::round(std::exp(random.between(8, 15))), 0,
           "jpeg", static_cast<int>(random.between(50, 900)),   300};
  const WorkloadData summary{.sizes = summarise_samples(samples)};
  CHECK((summary.sizes.size() > 8 && summary.sizes.size() <= 32));
  CHECK(summary.mean_bytes() == Approx(WorkloadData{.sizes = samples}.mean_bytes()).epsilon(0.005));
}

TEST_CASE("the passes' samples give the sizes, and the survey how they are coded", "[suite]") {
  const std::vector<SampleKind> surveyed = {{1, 100, 0, "jpeg", 8, 8},
                                            {1, 9000, 0, "jpeg", 80, 80, 3, 2, 2, true}};
  const std::vector<SampleKind> kinds =
      summarise_delivered({{1, 110, 0, "jpeg", 9, 9}, {1, 5e6, 0, "jpeg", 900, 700}}, surveyed);
  CHECK(kinds == std::vector<SampleKind>{{0.5, 110, 0, "jpeg", 9, 9},
                                         {0.5, 5e6, 0, "jpeg", 900, 700, 3, 2, 2, true}});
  CHECK(summarise_delivered({{1, 8000, 0, "unknown"}}, surveyed).at(0).width == 80);
}

TEST_CASE("run_suite leaves the program's own benchmarks and flags alone", "[suite]") {
  struct Quiet final : benchmark::BenchmarkReporter {
    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& /*runs*/) override {}
  };
  static int runs = 0;
  benchmark::RegisterBenchmark("theirs", [](benchmark::State& state) {
    while (state.KeepRunning()) ++runs;
  })->Iterations(1);
  const std::string filter = benchmark::GetBenchmarkFilter();
  const Folder data;
  data.write("a.jpg", jpeg(1));
  const Result result = run_suite({.data = {data.path()},
                                   .readers = {"raw"},
                                   .batches = {1},
                                   .cold = false,
                                   .samples = 1,
                                   .probe = false,
                                   .benchmark_flags = {"--benchmark_filter=raw"}});
  CHECK((result.passes.size() == 3 && runs == 0 && benchmark::GetBenchmarkFilter() == filter));
  Quiet quiet;
  CHECK((benchmark::RunSpecifiedBenchmarks(&quiet) == 1 && runs == 1));
  benchmark::ClearRegisteredBenchmarks();
}

TEST_CASE("a reader that does its own pread is proven cold", "[suite]") {
  class Preading final : public Reader {
   public:
    explicit Preading(std::string path) : path_(std::move(path)), file_(open_to_read(path_)) {
      posix_fadvise(file_.get(), 0, 0, POSIX_FADV_RANDOM);
    }
    std::span<const Unit> units() const override { return units_; }
    std::string path(std::size_t /*unit*/) const override { return path_; }
    Bytes supply(std::size_t unit, Buffer& buffer) const override {
      buffer.resize(1 << 16);
      buffer.resize(
          pread(file_.get(), buffer.data(), buffer.size(), static_cast<off_t>(unit << 16)));
      return buffer.bytes();
    }

   private:
    std::string path_;
    Descriptor file_;
    std::vector<Unit> units_ = std::vector<Unit>(32, {Unit::Kind::supplied});
  };
  const Folder data;
  const std::string path = data.write("records", std::string(32 << 16, 'x'));
  const bool cold = GENERATE(true, false);
  const Result result = run_suite({.readers = {},
                                   .own_readers = {{"mine", std::make_shared<Preading>(path)}},
                                   .batches = {4},
                                   .loader = {.decoder = "none"},
                                   .cold = cold,
                                   .samples = 32,
                                   .repetitions = 1,
                                   .probe = false});
  CHECK(result.passes.at(0).bytes_read == 32 << 16);
  CHECK(result.passes[0].cache ==
        (cold && find_mount(path).backing == Backing::device ? "cold" : "warm"));
}

}  // namespace feedbench::test
