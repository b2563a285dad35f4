#include "feedbench/suite/measurement.h"

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/parallel.h"
#include "feedbench/diagnose/diagnose.h"
#include "feedbench/readers/scan.h"
#include "suite/input_data.h"
#include "suite/pass_counters.h"

namespace feedbench {

struct Measurement::State {
  explicit State(MeasurementOptions given) : options(std::move(given)) {
    if (options.data.empty() && (options.cold || options.probe))
      throw UsageError("a cold pass or a probe needs the path of the data");
    session.result.settings.cache = name_of(options.cold ? CacheState::cold : CacheState::warm);
    if (options.data.empty()) return;
    run_options.data = options.data;
    run_options.loader = {};
    input.emplace(run_options, session);
    input->survey();
    measure_sizes();
  }

  // We cannot see what another loader reads, so what a cold pass must fetch comes from the files'
  // sizes.
  void measure_sizes() {
    const Reader& reader = *input->source().reader;
    const std::size_t stride = reader.units().size() / 20000 + 1;
    const std::shared_ptr<const Store> store = store_of(reader);
    double units = 0;
    for (std::size_t i = 0; i < reader.units().size(); i += stride, ++units) {
      const bool is_file = reader.units()[i].kind == Unit::Kind::file;
      const std::uint64_t size =
          is_file ? store->status(reader.path(i)).size_bytes : reader.units()[i].size;
      file_bytes += static_cast<double>(size);
      page_bytes += static_cast<double>(is_file ? round_up_to_pages(size) : size);
    }
    const double samples = units * session.result.data->shuffle_run;
    file_bytes = ratio(file_bytes, samples);
    page_bytes = ratio(page_bytes, samples);
  }

  const MountInfo* mount() const {
    return input && input->source().mount ? &*input->source().mount : nullptr;
  }

  MeasurementOptions options;
  RunOptions run_options;
  Session session{run_options.listener, Team::alone()};
  std::optional<InputData> input;
  double file_bytes = 0;  // Per sample.
  double page_bytes = 0;
  std::optional<PassCounters> counters;
  WaitProbe probe;
};

Measurement::Measurement(MeasurementOptions options)
    : state_(std::make_unique<State>(std::move(options))) {}
Measurement::~Measurement() = default;

WaitProbe& Measurement::begin_pass() {
  if (state_->options.cold)
    set_cache(state_->input->source(), make_plan(state_->input->source().reader->units()), true,
              {});
  state_->counters.emplace(state_->mount(), true);
  return state_->probe = WaitProbe();
}

void Measurement::end_pass() {
  State& state = *state_;
  if (!state.counters) throw UsageError("call Measurement::begin_pass before end_pass");
  const WaitProbe& probe = state.probe;
  Pass pass{.reader = state.options.name, .engine = kOwnLoader, .decoder = kOwnLoader};
  pass.mount = state.mount() != nullptr ? state.mount()->facts.label : "unknown";
  pass.batch = static_cast<int>(probe.largest_batch());
  pass.threads_used = pass.depth =
      state.options.workers > 0 ? state.options.workers : default_threads();
  pass.images = probe.images();
  pass.batches = probe.waits().count;
  pass.seconds = probe.seconds();
  pass.first_batch_ms = to_seconds(probe.first_batch()) * 1e3;
  pass.stages[name_of(Stage::wait_batch)] = probe.waits();
  const auto images = static_cast<double>(pass.images);
  pass.encoded_bytes = pass.bytes_read = static_cast<std::uint64_t>(images * state.file_bytes);
  if (state.input && state.input->format() == DatasetFormat::files) pass.files_opened = pass.images;
  state.counters->record(pass, images * state.page_bytes, Team::alone());
  state.counters.reset();
  if (state.mount() == nullptr) {
    pass.cache = name_of(CacheState::unproven);
    pass.storage_bytes.reset();
  }
  // The loop's own work is the step, if there is any.
  if (pass.batches > 1 && probe.waiting_share() < 0.8) {
    const double first = to_seconds(probe.first_batch());
    pass.stall_seconds = std::max(probe.waits().total_seconds() - first, 0.0);
    pass.accelerator_utilization = 1 - ratio(pass.stall_seconds, pass.seconds - first);
    pass.step_ms = ratio((pass.seconds - probe.waits().total_seconds()) * 1e3, pass.batches);
  }
  state.session.result.passes.push_back(std::move(pass));
}

Result Measurement::result() {
  State& state = *state_;
  if (state.options.probe) {
    const std::vector<std::string>& roots = state.input->roots();
    state.session.probe({*state.mount(), "", 0, roots},
                        roots.empty() ? std::nullopt : find_place_beside(roots), {6});
  }
  Result result = state.session.result;
  diagnose(result);
  return result;
}

}  // namespace feedbench
