#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/signals.h"
#include "feedbench/core/text.h"
#include "feedbench/suite/workloads.h"

namespace feedbench {

enum class BenchmarkFormat : std::uint8_t { json, csv, console };
template <>
struct NamesOf<BenchmarkFormat> {
  static constexpr std::array kNames = {"json", "csv", "console"};
};

namespace {

std::array<float, 3> parse_channels(const std::string& text, double lowest) {
  const auto parts = split(text, ",");
  if (parts.size() != 1 && parts.size() != 3)
    throw UsageError("give one number, or three for R,G,B");
  std::array<float, 3> values{};
  for (std::size_t c = 0; c < 3; ++c)
    values[c] = static_cast<float>(
        Flags::to_number(std::string(parts[c % parts.size()]), lowest, 1e6, false));
  return values;
}

// The flags that are no options as they are.
struct Given {
  std::string workload;
  std::string accelerator;
  double step_ms = 0;
  int accelerators = 0;
  bool batches = false;
  bool like = false;
};

// What is given replaces that part of a workload's step.
void choose_accelerator(const Given& given, RunOptions& options) {
  Accelerator& step = options.accelerator;
  if (!given.accelerator.empty() && given.step_ms > 0)
    throw UsageError("give either --step-ms or --accelerator");
  if (given.step_ms > 0) step = {given.step_ms};
  const bool names_a_kind = !given.accelerator.empty();
  const int count = given.accelerators > 0 ? given.accelerators : step.count;
  if (const std::string key = names_a_kind ? given.accelerator : step.key; !key.empty()) {
    step = accelerator_preset(key, count, options.workload);
    if (names_a_kind && !given.batches && options.workload.accelerators.contains(key))
      options.batches = {options.workload.accelerators.at(key).batch};
    return;
  }
  if (step.step_seconds(1) == 0 && count > 1)
    throw UsageError("--accelerators needs --accelerator or --step-ms");
  const double factor = ratio(count, std::exchange(step.count, count));
  step.step_ms /= factor, step.images_per_s *= factor;
}

void add_accelerator_flags(Flags& flags, RunOptions& options, Given& given) {
  flags.group("The accelerator");
  flags.number("--step-ms", given.step_ms, 0.001, 1e6, "emulate a training step of this many ms");
  flags.text("--accelerator", "NAME", given.accelerator,
             "a100, h100, b200 or mi355, with its published step");
  flags.number("--accelerators", given.accelerators, 1, 1e5, "how many this loader feeds (1)");
  flags.option("--checkpoint-gb", "N", "write checkpoints of this size beside the loading",
               [&](const std::string& size) {
                 options.checkpoint_bytes = 1e9 * Flags::to_number(size, 1e-6, 1e6, false);
               });
  flags.number("--checkpoint-every", options.checkpoint_every_seconds, 0.01, 1e6,
               "seconds from one to the next (5)");
  flags.number("--streams", options.streams, 1, 1e5,
               "also play the data as this many live cameras");
  flags.number("--fps", options.fps, 0.1, 1e4, "frames per second of each (30)");
  flags.number("--stream-seconds", options.stream_seconds, 0.1, 1e5, "how long they play (3)");
}

void add_case_flags(Flags& flags, RunOptions& options, Given& given) {
  flags.group("What to measure");
  flags.option("--workload", "NAME|FILE", "for DATA: a preset such as resnet50, or a report",
               [&](const std::string& name) { given.workload = name; });
  flags.hide_value("--workload", "report.json", workload_names());
  flags.option("--readers", "LIST", "raw,resized,tfrecord,memory; tar, memory-decoded",
               [&](const std::string& list) {
                 const auto names = split(list, ",");
                 options.readers.assign(names.begin(), names.end());
               });
  flags.option("--batch", "LIST", "images per batch (64,128)", [&](const std::string& list) {
    given.batches = true;
    options.batches.clear();
    for (const std::string_view size : split(list, ","))
      options.batches.push_back(
          static_cast<int>(Flags::to_number(std::string(size), 1, 1 << 20, true)));
  });
  flags.paths("--on", options.on, "copy a sample there and measure it; repeatable");
  flags.path("--work-dir", "DIR", options.work_dir, "where copies go (the data's mount)");
  flags.option("--like", "KIND", "without DATA: imagenet or camera (imagenet)",
               [&](const std::string& kind) {
                 options.like = parse_synthetic_kind(kind), given.like = true;
               });
  flags.option("--cache", "MODE", "cold or warm (cold)", [&](const std::string& mode) {
    const auto cache = find_named<CacheState>(mode);
    if (cache != CacheState::cold && cache != CacheState::warm)
      throw UsageError("use cold or warm");
    options.cold = cache == CacheState::cold;
  });
  flags.option(
      "--samples", "N|all", "images per pass (what fits the time)", [&](const std::string& count) {
        options.samples = count == "all"
                              ? kUnlimited
                              : static_cast<std::uint64_t>(Flags::to_number(count, 1, 1e12, true));
      });
  flags.number("--repetitions", options.repetitions, 1, 10000, "passes per case (3)");
  flags.number("--seconds", options.seconds, 0.1, 1e6,
               "time limit (about a minute; more on slow storage)");
  flags.number("--max-requests", options.max_requests, kFewestRequests, 1e15,
               "most requests to an object store (100,000)");
  flags.flag("--no-probe", "no storage probe and no diagnostic passes",
             [&] { options.probe = false; });
  flags.number("--sustain", options.sustain_seconds, 0.1, 1e6,
               "seconds of random reads first, to find a burst");
  flags.number("--seed", options.seed, 0, 1e15, "for sampling, shuffling and crops (0)");
  flags.number("--shuffle-buffer", options.loader.shuffle_buffer, 0, 1e8,
               "records mixed after reading (0)");
}

void add_tensor_flags(Flags& flags, LoaderOptions& loader) {
  Transform& transform = loader.transform;
  flags.group("The tensor");
  flags.text("--decoder", "NAME", loader.decoder, "turbo, plain, opencv or none (turbo)");
  add_size_flags(flags, transform);
  flags.option("--augment", "NAME", "also randaugment, trivialaugment, jitter or simclr",
               [&](const std::string& name) {
                 transform.steps = steps_of(parse_named<Augmentation>("augmentation", name));
               });
  flags.option("--dtype", "TYPE", "float32 or uint8 (float32)", [&](const std::string& name) {
    transform.type = parse_named<DataType>("data type", name);
  });
  flags.option("--layout", "NAME", "nchw or nhwc (nchw)", [&](const std::string& name) {
    transform.layout = parse_named<Layout>("layout", name);
  });
  flags.option("--mean", "R,G,B", "on a scale of 0 to 1 (ImageNet's)",
               [&](const std::string& text) { transform.mean = parse_channels(text, -1e6); });
  flags.option("--std", "R,G,B", "likewise (ImageNet's)",
               [&](const std::string& text) { transform.deviation = parse_channels(text, 1e-6); });
}

// Google Benchmark's reports would hold the host's name, so ours take their place.
struct BenchmarkOutputs {
  Arguments take_from(const Arguments& arguments, RunOptions& options) {
    Arguments rest;
    for (const std::string& word : arguments) {
      const std::string name = word.substr(0, word.find('='));
      const std::string value = word.substr(word.find('=') + 1);
      if (name == "--benchmark_out") {
        out = value;
      } else if (name == "--benchmark_out_format") {
        out_format = value;
      } else if (name == "--benchmark_format") {
        format = value;
      } else {
        (name.starts_with("--benchmark_") ? options.benchmark_flags : rest).push_back(word);
      }
    }
    return rest;
  }

  static Outputs outputs_for(const std::string& kind, const std::string& path, bool keep_names) {
    Outputs outputs{.keep_names = keep_names};
    const auto format = parse_named<BenchmarkFormat>("format", kind);
    (format == BenchmarkFormat::json  ? outputs.json
     : format == BenchmarkFormat::csv ? outputs.csv
                                      : outputs.text) = path;
    outputs.check();
    return outputs;
  }

  std::string out;
  std::string out_format = "json";
  std::string format = "console";
};

int repeat_probe(const Workload& workload, const RunOptions& given, const Flags& flags,
                 const Outputs& outputs) {
  ProbeRunOptions options = probe_options_for(workload);
  options.folders = given.on.empty() ? std::vector<std::string>{"."} : given.on;
  options.work_dir = given.work_dir;
  if (given.seconds > 0) options.seconds = given.seconds;
  return probe_and_report(options, flags, outputs);
}

}  // namespace

int run_command(const Arguments& arguments) {
  RunOptions options;
  Outputs outputs;
  Given given;
  Flags flags("run",
              "Times each way of loading images, measures the mount's ceilings, and names "
              "the\nbottleneck. Google Benchmark's --benchmark_* flags work too.",
              "feedbench run /data/train --accelerator h100 --markdown report.md");
  flags.positionals("DATA", options.data, 0, 1 << 30,
                    "images, shards, arrays, videos or a table (synthetic)");
  add_case_flags(flags, options, given);
  add_tensor_flags(flags, options.loader);
  add_loading_flags(flags, options.loader, options.shards);
  add_accelerator_flags(flags, options, given);
  outputs.add_gate(flags);
  outputs.add_flags(flags);
  flags.path("--trace", "FILE", options.trace_path, "a timeline for Perfetto");

  BenchmarkOutputs benchmark;
  if (!flags.parse(benchmark.take_from(arguments, options))) return 0;
  if (!given.workload.empty()) {
    if (!options.data.empty() || given.like)
      throw UsageError("a workload makes its own data: give no DATA and no --like with it");
    const Workload workload = find_workload(given.workload);
    if (workload.settings.only_probe) return repeat_probe(workload, options, flags, outputs);
    // The flags once more, since they replace the workload's settings.
    options = options_for(workload);
    outputs.requirements.clear();
    flags.parse(benchmark.take_from(arguments, options));
  }
  if (!options.loader.transform.steps.empty() && !decodes_images(options.loader.decoder))
    throw UsageError("--augment needs a decoder");
  choose_accelerator(given, options);
  const Outputs to_file =
      BenchmarkOutputs::outputs_for(benchmark.out_format, benchmark.out, outputs.keep_names);
  const Outputs to_screen =
      BenchmarkOutputs::outputs_for(benchmark.format, "-", outputs.keep_names);
  outputs.check({.probes = options.probe,
                 .writes = false,
                 .accelerator = options.accelerator.step_seconds(1) > 0});
  check_output(options.trace_path);

  options.team = &join_cluster();
  options.listener = console::listener();
  if (options.seconds > 0 && options.streams == 0)
    give_up_after(options.seconds + options.sustain_seconds);
  Result result = run_suite(options);
  if (options.team->rank() != 0 || result.passes.empty()) return 0;
  const std::string launcher =
      options.team->size() > 1
          ? "mpirun --bind-to none -n " + std::to_string(options.team->size()) + " "
          : "";
  result.command = launcher + flags.command_line(false, options.benchmark_flags);
  result.public_command = launcher + flags.command_line(true, options.benchmark_flags);
  bool is_saved = outputs.save(result);
  is_saved = to_file.save(result) && is_saved;
  if (to_screen.text.empty()) {
    is_saved = to_screen.save(result) && is_saved;
  } else {
    outputs.print(result);
  }
  return outputs.passes_gate(result) && is_saved ? 0 : 1;
}

}  // namespace feedbench
