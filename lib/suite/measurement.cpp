#include "feedbench/suite/measurement.h"

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/parallel.h"
#include "feedbench/diagnose/diagnose.h"
#include "feedbench/readers/image_file_reader.h"
#include "feedbench/readers/scan.h"
#include "suite/input_data.h"
#include "suite/pass_counters.h"

namespace feedbench {

// What another loader reads cannot be seen, so what a cold pass must fetch comes from the files.
struct SampleBytes {
  double stored = 0;
  double in_pages = 0;
};

// What one pass loads, and with what.
struct PassSetup {
  std::string name;
  int workers = 0;
  Source source;  // Without a reader if that is not known.
  SampleBytes bytes;
  bool has_file_per_image = false;
};

namespace {

constexpr std::size_t kMostSizedUnits = 20000;
constexpr std::size_t kMostSizedObjects = 64;  // Each may take a request.
// A loop that waits for more of its time is taken to have no step.
constexpr double kSteplessWaitingShare = 0.8;
constexpr double kMeasurementProbeSeconds = 6;

SampleBytes mean_sample_bytes(const Reader& reader, double samples_per_unit) {
  if (const ArrayFacts* arrays = reader.arrays())
    return {arrays->mean_stored_bytes, arrays->mean_stored_bytes};
  const std::shared_ptr<const Store> store = store_of(reader);
  const std::size_t stride =
      reader.units().size() / (store->meter() != nullptr ? kMostSizedObjects : kMostSizedUnits) + 1;
  SampleBytes total;
  double units = 0;
  for (std::size_t i = 0; i < reader.units().size(); i += stride, ++units) {
    const bool is_file = reader.units()[i].kind == Unit::Kind::file;
    const std::uint64_t size =
        is_file ? store->status(reader.path(i)).size_bytes : reader.units()[i].size;
    total.stored += static_cast<double>(size);
    total.in_pages += static_cast<double>(is_file ? round_up_to_pages(size) : size);
  }
  return {ratio(total.stored, units * samples_per_unit),
          ratio(total.in_pages, units * samples_per_unit)};
}

}  // namespace

struct Measurement::State {
  explicit State(MeasurementOptions given)
      : options(std::move(given)), usual{options.name, options.workers} {
    if (options.data.empty() && (options.cold || options.probe))
      throw UsageError("a cold pass or a probe needs the path of the data");
    session.result.settings.cache = name_of(options.cold ? CacheState::cold : CacheState::warm);
    if (options.data.empty()) return;
    run_options.data = options.data;
    run_options.loader = {};
    input.emplace(run_options, session);
    input->survey();
    usual.source = input->source();
    usual.bytes = mean_sample_bytes(*usual.source.reader, session.result.data->shuffle_run);
    usual.has_file_per_image = input->format() == DatasetFormat::files;
    if (options.samples > 0)
      session.result.data->files = session.result.data->samples = options.samples;
  }

  WaitProbe& begin(PassSetup setup, bool cold) {
    current = std::move(setup);
    const Source& source = current.source;
    if (cold && source.reader) set_cache(source, make_plan(source.reader->units()), true, {});
    counters.emplace(source.counted_mount(), true);
    counted_since = options.clock->now();
    return probe = WaitProbe(*options.clock);
  }

  // The loop's own work is the step, if there is any.
  void add_step(Pass& pass) const {
    if (pass.batches <= 1 ||
        (options.step_ms <= 0 && probe.waiting_share() >= kSteplessWaitingShare))
      return;
    const double first = to_seconds(probe.first_batch());
    pass.stall_seconds = std::max(probe.waits().total_seconds() - first, 0.0);
    pass.accelerator_utilization = 1 - ratio(*pass.stall_seconds, pass.seconds - first);
    pass.step_ms = options.step_ms > 0
                       ? options.step_ms
                       : ratio((pass.seconds - probe.waits().total_seconds()) * 1e3, pass.batches);
  }

  MeasurementOptions options;
  RunOptions run_options;
  Session session{run_options.listener, Team::alone()};
  std::optional<InputData> input;
  PassSetup usual;
  PassSetup current;
  std::optional<PassCounters> counters;
  Instant counted_since;
  WaitProbe probe;
};

Measurement::Measurement(MeasurementOptions options)
    : state_(std::make_unique<State>(std::move(options))) {}
Measurement::~Measurement() = default;

WaitProbe& Measurement::begin_pass() { return state_->begin(state_->usual, state_->options.cold); }

WaitProbe& Measurement::begin_trial(const TrialOptions& options) {
  PassSetup setup{options.trial.reader, options.workers};
  if (!options.files.empty()) {
    FileTable files;
    for (const std::string& path : options.files) files.add("", path);
    setup.source = users_source({setup.name, std::make_shared<ImageFileReader>(std::move(files))},
                                state_->session);
    setup.bytes = mean_sample_bytes(*setup.source.reader, 1);
    setup.has_file_per_image = true;
  }
  std::vector<Trial>& trials = state_->session.result.trials;
  if (std::ranges::count(trials, setup.name, &Trial::reader) == 0)
    trials.emplace_back(options.trial).cold = options.cold;
  return state_->begin(std::move(setup), options.cold);
}

void Measurement::end_pass() {
  State& state = *state_;
  if (!state.counters) throw UsageError("call Measurement::begin_pass before end_pass");
  const WaitProbe& probe = state.probe;
  const PassSetup& setup = state.current;
  Pass pass{.reader = setup.name, .engine = kUsersLoader, .decoder = kUsersLoader};
  pass.mount = setup.source.mount ? setup.source.mount_label() : "unknown";
  pass.batch = static_cast<int>(probe.largest_batch());
  pass.threads_used = pass.depth = setup.workers > 0 ? setup.workers : default_threads();
  pass.images = probe.images();
  pass.batches = probe.waits().count;
  pass.seconds = probe.seconds();
  pass.first_batch_ms = to_seconds(probe.first_batch()) * 1e3;
  pass.stages[name_of(Stage::wait_batch)] = probe.waits();
  const auto images = static_cast<double>(pass.images);
  pass.encoded_bytes = pass.bytes_read = static_cast<std::uint64_t>(images * setup.bytes.stored);
  if (setup.has_file_per_image) pass.files_opened = pass.images;
  state.counters->record(pass, images * setup.bytes.in_pages, Team::alone());
  state.counters.reset();
  // The counters also ran while the loader's workers were shut down.
  pass.cpu_seconds *=
      std::min(ratio(pass.seconds, state.options.clock->seconds_since(state.counted_since)), 1.0);
  pass.cpu_seconds = std::min(pass.cpu_seconds, pass.seconds * pass.usable_cpus);
  if (!setup.source.mount) {
    pass.cache = name_of(CacheState::unproven);
    pass.storage_bytes.reset();
  }
  state.add_step(pass);
  state.session.result.passes.push_back(std::move(pass));
}

void Measurement::note(const std::string& line) { state_->session.note(line); }

Result Measurement::result() {
  State& state = *state_;
  const Source& source = state.usual.source;
  if (state.options.probe && source.mount) {
    const std::vector<std::string>& roots = state.input->roots();
    state.session.probe({*source.mount, "", 0,
                         source.capabilities().counts_requests ? files_to_probe(source) : roots},
                        roots.empty() ? std::nullopt : find_place_beside(roots),
                        {kMeasurementProbeSeconds}, *store_of(*source.reader));
  }
  Result result = state.session.result;
  std::erase_if(result.trials, [&](const Trial& failed) {
    return std::ranges::count(result.passes, failed.reader, &Pass::reader) == 0;
  });
  Workload& workload = result.workload.emplace(implied_workload(result));
  if (state.input) workload.data = state.input->description();
  diagnose(result);
  return result;
}

}  // namespace feedbench
