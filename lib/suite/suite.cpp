#include "feedbench/suite/suite.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "feedbench/diagnose/diagnose.h"
#include "feedbench/host/processes.h"
#include "suite/benchmark_driver.h"
#include "suite/pass_counters.h"
#include "suite/phases.h"
#include "suite/table_passes.h"

namespace feedbench {
namespace {

// With more images than this, the passes know their mean size better than the survey does.
constexpr double kSurveyedImages = 256;

void probe_mounts(RunContext& run) {
  // A probe needs several reads in flight, and one of our own engines.
  const auto engine = find_named<EngineKind>(run.options.loader.engine);
  const bool suits = engine == EngineKind::uring || engine == EngineKind::asio;
  run.readers.probe({run.budget.probe_seconds(), run.options.sustain_seconds,
                     suits ? run.options.loader.engine : name_of(EngineKind::automatic),
                     [&run](const std::string& step) { run.progress("probing: " + step); }});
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

// What the verdict needs comes first, and the table's passes share the time that is left.
void prepare_for_table(RunContext& run) {
  const RunOptions& options = run.options;
  run.start = run.clock().now();
  if (run.session.team().rank() == 0 && (options.probe || options.cold))
    run.session.say("probing and evicting can slow other jobs on the same mount");
  note_binding(run.session);
  if (options.probe) probe_mounts(run);
  run.input.survey();
  if (run_pilots(run) > 0 && options.probe) run_diagnostics(run);
}

Settings settings_of(const RunOptions& options) {
  const Transform& transform = options.loader.transform;
  return {fmt::format("{}x{}", transform.width, transform.height),
          name_of(transform.fit),
          name_of(transform.type),
          name_of(transform.layout),
          name_of(options.cold ? CacheState::cold : CacheState::warm),
          options.loader.shuffle_buffer,
          options.team->size(),
          options.accelerator.name,
          transform.crop_share};
}

void refine_mean_bytes(Result& result, const std::string& native_reader) {
  double bytes = 0;
  double images = 0;
  for (const Pass& pass : result.passes) {
    if (pass.reader != native_reader || !pass.has_role(PassRole::load)) continue;
    bytes += static_cast<double>(pass.encoded_bytes);
    images += static_cast<double>(pass.images);
  }
  if (result.data && images > kSurveyedImages) result.data->mean_bytes = bytes / images;
}

}  // namespace

Result run_suite(const RunOptions& options) {
  RunOptions complete = validated(options);
  BenchmarkDriver driver(complete.benchmark_flags, complete.repetitions);
  RunContext run(std::move(complete));
  Result& result = run.session.result;
  TablePasses table(run, driver);
  run.budget = budget_of(run.options, table.passes());
  table.run_after([&run] { prepare_for_table(run); });
  if (result.passes.empty()) return result;

  if (options.streams > 0) run_live_streams(run);
  run.session.check_ceilings();
  result.settings = settings_of(run.options);
  refine_mean_bytes(result, run.input.native_reader());
  diagnose(result);
  return result;
}

}  // namespace feedbench
