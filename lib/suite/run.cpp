#include "suite/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "feedbench/diagnose/diagnose.h"
#include "feedbench/host/page_cache.h"
#include "feedbench/host/processes.h"
#include "feedbench/suite/workloads.h"
#include "suite/pass_counters.h"
#include "suite/phases.h"
#include "suite/workloads/twin.h"

namespace feedbench {
namespace {

// With more images than this, the passes know their mean size better than the survey does.
constexpr double kSurveyedImages = 256;

void probe_mounts(RunContext& run) {
  // A probe needs several reads in flight, and one of our own engines.
  const auto engine = find_named<EngineKind>(run.options.loader.engine);
  const bool suits = engine == EngineKind::uring || engine == EngineKind::asio;
  run.readers.probe(
      {.seconds = run.budget.probe_seconds(),
       .sustain_seconds = run.options.sustain_seconds,
       .engine = suits ? run.options.loader.engine : name_of(EngineKind::automatic),
       .on_step = [&run](const std::string& step) { run.progress("probing: " + step); },
       .ends_in_time = static_cast<bool>(run.session.deadline)});
}

// Open MPI binds each rank to one core unless it is told not to.
void note_binding(Session& session) {
  Team& team = session.team();
  const double share = std::thread::hardware_concurrency() / sum_on_host(team, 1);
  const auto allowed = static_cast<double>(allowed_cpus(0).size());
  if (team.size() > 1 && team.sum(allowed + 1 <= share ? 1 : 0) > 0)
    session.note(
        "Ranks are bound to fewer CPUs than their hosts have for them: give mpirun --bind-to none, "
        "or srun --cpus-per-task.");
}

void note_other_ranks(const RunOptions& options, Session& session) {
  const WorkloadSettings& settings = options.workload.settings;
  if (settings.ranks != options.team->size() && settings.ranks > 1)
    session.note(fmt::format(
        "The workload ran on {0} ranks, and this run has {1}: start it with mpirun -n {0}.",
        settings.ranks, options.team->size()));
  if (settings.cpu_ms_per_image > 0)
    session.note(
        fmt::format("The workload is of another loader. Ours stands in, with one read at a time on "
                    "each thread, and with decoding drawn out to its {} ms of CPU time.",
                    settings.cpu_ms_per_image));
}

void fill_in(Settings& settings, const RunOptions& options) {
  const Transform& transform = options.loader.transform;
  settings = {fmt::format("{}x{}", transform.width, transform.height),
              name_of(transform.fit),
              name_of(transform.type),
              name_of(transform.layout),
              name_of(options.cold ? CacheState::cold : CacheState::warm),
              options.loader.shuffle_buffer,
              options.team->size(),
              options.accelerator.name,
              transform.crop_share,
              options.accelerator.step_seconds(1) > 0
                  ? options.accelerator.count * options.team->size()
                  : 0,
              settings.shrunk_by,
              augmentation_with(transform.steps)};
  if (settings.augment.empty() && !transform.steps.empty()) settings.augment = "custom";
}

void refine_mean_bytes(Result& result, const std::string& native_reader) {
  double bytes = 0;
  double images = 0;
  for (const Pass& pass : result.passes) {
    if (pass.reader != native_reader || pass.has_role(PassRole::decode_only)) continue;
    bytes += static_cast<double>(pass.encoded_bytes);
    images += static_cast<double>(pass.images);
  }
  if (result.data && !result.data->synthetic && !result.data->samples_in_chunk &&
      images > kSurveyedImages)
    result.data->mean_bytes = bytes / images;
}

RunOptions with_repetitions(RunOptions options, int repetitions) {
  options.repetitions = repetitions;
  return options;
}

}  // namespace

Run::Run(const RunOptions& options, bool is_limited)
    : flags_(options.benchmark_flags, options.repetitions),
      run_(validated(with_repetitions(options, flags_.repetitions)), is_limited),
      table_(run_, flags_),
      asked_(run_.options.workload) {
  asked_.settings = settings_of(run_.options);
  run_.session.result.context = flags_.context;
}

void Run::probe_and_survey() {
  has_begun_ = true;
  const RunOptions& options = run_.options;
  run_.plan_for(table_.passes());
  note_binding(run_.session);
  note_other_ranks(options, run_.session);
  if (options.probe || options.cold) {
    if (options.team->rank() == 0)
      run_.session.say("probing and evicting can slow other jobs on the same mount");
    run_.session.flush_mounts();
    for (ReaderSetup& setup : run_.readers.setups()) {
      Source& source = setup.source;
      if (source.reader && source.capabilities().is_cached_here)
        source.is_flushed = flush_file_system(source.reader->path(0));
    }
  }
  if (options.probe) probe_mounts(run_);
  shrink_to_fit(run_);
  run_.input.survey();
}

// What the verdict needs comes first, and the table's passes share the time that is left.
void Run::run() {
  const RunOptions& options = run_.options;
  const std::string checkpoints = options.checkpoint_bytes > 0 ? place_for_checkpoints(run_) : "";
  probe_and_survey();
  std::vector<ReaderSetup>& setups = run_.readers.setups();
  std::uint64_t images = 0;
  for (ReaderSetup& setup : setups) {
    if (&setup != setups.data() && run_.spare_seconds() < 0) break;
    images += run_pilot(run_, setup);
    if (images > 0 && options.probe) run_storage_pass(run_, setup);
  }
  for (const ReaderSetup& setup : setups) {
    if (images > 0 && options.probe && setup.is_ready) run_diagnostics(run_, setup);
  }
  table_.run_all();
  run_.session.check_ceilings(0.8 * run_.budget.closing_seconds(run_.readers.writing_seconds()));
  run_.session.note_other_writers();
  if (!checkpoints.empty()) run_checkpoints(run_, checkpoints);
  if (options.streams > 0) run_live_streams(run_);
}

const Pass& Run::run_alone(TablePasses::Row& row) {
  if (!has_begun_) probe_and_survey();
  if (!row.setup->is_ready && run_pilot(run_, *row.setup) > 0 && run_.options.probe) {
    run_storage_pass(run_, *row.setup);
    run_diagnostics(run_, *row.setup);
  }
  return *table_.run_pass(row, kNoLimit);
}

Workload Run::workload_of(const Result& result) const {
  Workload workload = asked_;
  if (!result.data) return workload;
  const WorkloadData& seen = run_.input.description();
  if (workload.data) {
    if (!workload.data->like.empty()) workload.data->sizes = seen.sizes;
    return workload;
  }
  workload.data = seen;
  if (!seen.has_images() && run_.input.arrays() != nullptr)
    workload.settings.decoder = name_of(DecoderKind::none);
  // What those delivered has the bytes of inflated arrays, or of masks too.
  if (run_.input.arrays() != nullptr || result.data->has_masks) return workload;
  if (!result.data->is_grouped() && table_.delivered().size() > run_.input.surveyed_samples())
    workload.data->sizes = summarise_delivered(table_.delivered(), seen.sizes);
  return workload;
}

Result Run::result() const {
  Result result = run_.session.result;
  table_.sort(result.passes);
  fill_in(result.settings, run_.options);
  refine_mean_bytes(result, run_.input.native_reader());
  result.workload = workload_of(result);
  diagnose(result);
  return result;
}

}  // namespace feedbench
