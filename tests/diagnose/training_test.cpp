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
  training.traits = {.container = "class-folders", .needed_side = 256};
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
  CHECK(kinds_after_diagnosing(result) == Kinds{"resize", "cores"});
  CHECK(
      (result.verdict.rule == "cpus-full" && number_in(result.verdict.figures, "full_cpus") == 2));
  CHECK(number_in(stated(result.verdict, "waiting").figures, "demand") == 800);
  CHECK(stated(result.verdict, "costliest-steps").parts.at(2).figures.at("step") == Figure("Crop"));
  CHECK(number_in(stated(result.verdict, "largest-gain").figures, "speedup") == 4);
  CHECK(
      result.advice[0].how ==
      "feedbench prepare DATA OUT --format resized --shorter 256 --no-orient, and train from OUT");
  CHECK(result.advice[0].effects.at(0).id == "smaller-copies");
  CHECK(result.advice[1].needs.at("cpus") == 8);
}

TEST_CASE("speedup is advised by the work that it would take over", "[diagnose]") {
  Result result = augmenting();
  Training& training = result.watched.value().training.value();
  training.speedup_costs = {.jpeg_ms = 2.8, .pillow_ms = 6};
  CHECK(kinds_after_diagnosing(result) == Kinds{"speedup", "resize", "cores"});
  CHECK(result.advice[0].how.starts_with("feedbench speedup -- "));
  CHECK(result.advice[0].effects.empty());
  const double with_pillow = result.advice[0].images_per_s.value();
  CHECK((with_pillow > 2e3 / 10 * 2 && with_pillow < 2e3 / (10 - 2.8 - 6)));

  training.speedup_costs = {.pillow_ms = 0.2};
  CHECK(kinds_after_diagnosing(result) == Kinds{"resize", "cores"});

  training.steps[2].input = {4000, 24e6};
  training.traits.has_boxes = true;
  training.speedup_costs = {.jpeg_ms = 8};
  CHECK(kinds_after_diagnosing(result) == Kinds{"speedup", "speedup", "cores"});
  CHECK(result.advice[0].how.starts_with("feedbench speedup --approximate -- "));
  CHECK(result.advice[0].effects.at(0).id == "reduced-scale");
}

TEST_CASE("copies are advised only where they fit the steps, the labels and the container",
          "[diagnose]") {
  Result result = augmenting();
  LoaderTraits& traits = result.watched.value().training.value().traits;
  traits.container = "tar", traits.turns_upright = true;
  diagnose(result);
  CHECK(result.advice.at(0).how ==
        "feedbench prepare DATA OUT --format tar --shorter 256, and train from OUT/shard-*.tar");
  for (const LoaderTraits& unfit :
       std::vector<LoaderTraits>{{.container = "files"},
                                 {.container = "files", .has_boxes = true, .needed_side = 256},
                                 {.needed_side = 256}}) {
    traits = unfit;
    CHECK(kinds_after_diagnosing(result) == Kinds{"cores"});
  }
}

TEST_CASE("freeing a huge image is no cost that would stay after resizing", "[diagnose]") {
  Result result = augmenting();
  Training& training = result.watched.value().training.value();
  training.steps = {{"decode", 195, 195, 0, MeanSize{4000, 24e6}, MeanSize{4000, 24e6}},
                    {SampleStep::kRest, 5, 5, 0}};
  training.ms_per_image = training.cpu_ms_per_image = 200;
  training.images_per_s = 10, training.waiting_share = 0.999;
  diagnose(result);
  CHECK(result.advice.at(0).images_per_s.value() == Approx(2e3 / (0.2 + 199.8 * 256 * 256 / 16e6)));
}

TEST_CASE("workers are advised in the framework's terms, and within its limit", "[diagnose]") {
  Result result = augmenting();
  result.watched.value().usable_cpus = result.machine.usable_cpus = 32;
  LoaderTraits& traits = result.watched.value().training.value().traits;
  traits.most_workers = 5;
  for (const auto& [framework, how] : std::map<std::string, std::string>{
           {"dataloader", "DataLoader(..., num_workers=5)"},
           {"timm", "create_loader(..., num_workers=5)"},
           {"trainer", "TrainingArguments(..., dataloader_num_workers=5)"},
           {"ultralytics", "model.train(..., workers=5)"},
           {"webdataset", "WebLoader(..., num_workers=5)"}}) {
    traits.framework = framework;
    diagnose(result);
    CHECK((result.advice.at(0).how == how && result.advice[0].effect.empty()));
  }
}

TEST_CASE("a busy neighbour does not turn a trifle into advice", "[diagnose]") {
  Result result = augmenting();
  Watched& watched = result.watched.value();
  Training& training = watched.training.value();
  // It takes half of the CPUs, and resizing would save a twentieth.
  training.steps[0] = {"Jitter", 18, 9, 0}, training.steps[1] = {"decode", 1.6, 0.8, 0};
  training.steps[2].ms_per_image = 0.4, training.steps[2].cpu_ms_per_image = 0.2;
  training.steps.resize(3);
  training.ms_per_image = 20, training.images_per_s = 100;
  watched.run_queue_wait = watched.cpus_busy = watched.other_cpus = 1;
  CHECK(kinds_after_diagnosing(result) == Kinds{"cores"});
}

TEST_CASE("a gain by which the rate wanders anyway is no advice", "[diagnose]") {
  Result result = augmenting();
  result.watched.value().training.value().rate_error = 0.15;
  CHECK(kinds_after_diagnosing(result) == Kinds{"cores"});
}

TEST_CASE("work that was only queued on a GPU counts as the step's", "[diagnose]") {
  Result result = augmenting();
  Watched& watched = result.watched.value();
  watched.training.value().uses_gpu = true;
  diagnose(result);
  CHECK(result.advice.at(0).conditions.at(0).id == "gpu-takes");
  CHECK(stated(result.verdict, "waiting").figures.at("demand") == Figure());
  watched.gpus = {{"ours", 0.8, true}, {"also another job's", 1, true, true}};
  diagnose(result);
  CHECK(number_in(stated(result.verdict, "largest-gain").figures, "speedup") == Approx(1.25));
  CHECK((result.advice.at(0).images_per_s <= 250 && result.advice[0].conditions.empty()));
}

TEST_CASE("Ultralytics on a full disk is told to cache, if that fits, even beside a neighbour",
          "[diagnose]") {
  Result result = augmenting();
  Watched& watched = result.watched.value();
  Training& training = watched.training.value();
  training.traits = {.framework = "ultralytics", .container = "yolo", .most_workers = 2};
  training.steps = {{"read", 4, 0.5, 2},
                    {"decode", 3, 1, 0},
                    {"Mosaic", 2, 1.5, 0},
                    {"load_image", 1, 0.5, 0, MeanSize{480, 3e5}, MeanSize{240, 1e5}}};
  training.cpu_ms_per_image = 3.5, training.samples = 1000;
  watched.cpus_busy = 0.7, watched.other_cpus = 1, watched.run_queue_wait = 0.9;
  watched.mounts = {{"ext4-1", 497, 2e7}};
  CHECK(needs_ceilings(result));
  result.probes = {{.mount = "ext4-1", .iops = 500, .bytes_per_s = 6e7}};
  result.machine.usable_memory_bytes = 4e8;
  CHECK(kinds_after_diagnosing(result) == Kinds{"disk"});
  CHECK(result.verdict.rule == "iops-ceiling");
  result.machine.usable_memory_bytes = 5e8;
  diagnose(result);
  CHECK(result.advice.at(0).how == "model.train(..., cache=\"ram\")");
  CHECK(result.advice[0].effects.at(0).id == "wider-mosaics");
  CHECK(std::ranges::count(result.verdict.statements, "first-epoch", &Statement::id) == 0);
  training.seconds = 2;
  diagnose(result);
  CHECK(std::ranges::count(result.verdict.statements, "first-epoch", &Statement::id) == 1);
}

TEST_CASE("HDF5 chunks of many images are named", "[diagnose]") {
  Result result = augmenting();
  Training& training = result.watched.value().training.value();
  training.traits = {.container = "hdf5", .chunk = {16, 64, 48, 3}};
  training.steps = {{"HDF5", 6.5, 6.5, 0}, {"ToTensor", 3.5, 3.5, 0}};
  CHECK(kinds_after_diagnosing(result).at(0) == "rechunk");
  CHECK(result.advice[0].images_per_s.value() == Approx(500));
  CHECK_THAT(result.advice[0].how, says("CHUNK=1x64x48x3 "));
}

TEST_CASE("tf.data is told to spread a serial map, and else to get CPUs", "[diagnose]") {
  Result result = augmenting();
  Watched& watched = result.watched.value();
  watched.training =
      Training{.loader = "own",
               .images_per_s = 200,
               .waiting_share = 0.75,
               .seconds = 20,
               .traits = {.framework = "tf.data", .serial_maps = {"load"}, .prefetches = true}};
  watched.cpus_busy = 1;
  CHECK(kinds_after_diagnosing(result) == Kinds{"parallel-map"});
  CHECK((result.verdict.rule == "serial-map" && result.advice[0].images_per_s == 400));
  CHECK(result.advice[0].how == "map(..., num_parallel_calls=tf.data.AUTOTUNE) for load");
  watched.training.value().traits.serial_maps.clear();
  watched.cpus_busy = 2;
  CHECK(kinds_after_diagnosing(result) == Kinds{"cores"});
  CHECK(result.advice[0].needs.at("cpus") == 8);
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

  // Workers that sleep get their share beside busy programs, and their idle threads are no trap.
  watched.other_cpus = 1.6;
  training.cpu_ms_per_image = 1, training.worker_cpu_ms_per_image = 2, training.worker_threads = 2;
  training.traits.thread_pool = "blas";
  CHECK(kinds_after_diagnosing(result).at(0) == "workers");
  CHECK(std::ranges::count(result.verdict.statements, "worker-threads", &Statement::id) == 0);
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
  training.handover_ms_per_image = 2;
  diagnose(result);
  CHECK(result.advice[0].images_per_s.value() == Approx(150));
}

TEST_CASE("the loop's spinning threads leave room for another worker, and working ones do not",
          "[diagnose]") {
  Result result = augmenting();
  Training& training = result.watched.value().training.value();
  training.workers = 1, training.images_per_s = 100;
  training.worker_cpu_ms_per_image = 10, training.loop_cpu_ms_per_image = 0.5;
  CHECK(kinds_after_diagnosing(result).at(0) == "workers");
  training.loop_cpu_ms_per_image = 5;
  diagnose(result);
  CHECK(result.verdict.rule == "cpus-full");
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
  add("once", 4, 520, {{"workers", "use 4"}, {"persistent-workers", "keep"}}, "four");
  CHECK(kinds_after_diagnosing(result) == Kinds{"workers"});
  result.passes.push_back(result.passes.back());
  result.passes.push_back(result.passes.at(2));
  CHECK(kinds_after_diagnosing(result) == Kinds{"persistent-workers", "workers"});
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
  CHECK(result.advice[0].effects.at(0).id == "shard-order");
  CHECK(result.verdict.bottleneck == "iops");
  result.probes.clear();
  CHECK(needs_ceilings(result));
}

TEST_CASE("shards cost operations too, and each epoch first fills their shuffle buffers",
          "[diagnose]") {
  const auto promised = [](double bytes_per_image, std::optional<std::uint64_t> samples) {
    Result result = augmenting();
    Watched& watched = result.watched.value();
    Training& training = watched.training.value();
    watched.mounts = {{"ext4-1", 200, 200 * bytes_per_image}};
    result.probes = {
        {.mount = "ext4-1", .iops = 200, .bytes_per_s = 4e7, .bandwidth_is_lower_bound = true}};
    watched.cpus_busy = 0.2;
    training.cpu_ms_per_image = 1;
    training.steps = {{"read", 9.5, 0.5, 9}, {"decode", 0.5, 0.5, 0}};
    training.samples = samples;
    REQUIRE(kinds_after_diagnosing(result).at(0) == "pack");
    return result.advice[0].images_per_s;
  };
  // The step takes 800 a second, and the disk gives 200 operations of 256 KiB.
  CHECK(promised(16 << 10, std::nullopt) == Approx(800));
  CHECK(promised(128 << 10, std::nullopt) == Approx(400));
  // The buffers hold all of this set, which takes 1 s to read and 4 s to train on.
  CHECK(promised(16 << 10, 3200) == Approx(3200.0 / 5));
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
