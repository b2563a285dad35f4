#include <fmt/format.h>

#include <algorithm>

#include "feedbench/diagnose/diagnose.h"
#include "suite/phases.h"

namespace feedbench {
namespace {

// More depth is tried only for a reader below this share of what the ceilings allow.
constexpr double kDeeperBelowShare = 0.8;
constexpr int kDeeperFactor = 4;
constexpr int kDeepest = 512;
// Of a pass that sends requests, whatever the budget: a shorter one is mostly round trips.
constexpr double kShortestFarSeconds = 1.5;

// The diagnostic passes of one reader on one mount.
class Diagnostics {
 public:
  Diagnostics(RunContext& run, const ReaderSetup& setup)
      : run_(run), setup_(setup), slow_(run.is_on_slow_storage(setup)) {}

  void run_all() {
    const bool decodes = decodes_images(run_.options.loader.decoder);
    const bool is_native = setup_.source.name == run_.input.native_reader();
    if (decodes) read_without_decoding(is_native);
    if (is_native && !run_.options.cold && setup_.source.capabilities().is_cached_here &&
        fits_in_memory(run_.session.result) == false)
      read_cold();
    const double storage_rate = run_.storage_rate(setup_);
    if (setup_.waits_for_storage && setup_.images_per_s < kDeeperBelowShare * storage_rate)
      read_deeper();
    if (!decodes) return;
    // A PyTorch loader can read the data as it is, and resized files. None is usual for groups.
    const bool is_resized =
        setup_.format == DatasetFormat::files && setup_.recoding == Recoding::resize;
    if (((is_native && run_.input.arrays() == nullptr) || is_resized) &&
        run_.input.groups() == nullptr)
      load_as_pytorch_does();
    if (!is_native) return;
    add(run_.readers.in_memory(setup_), spec_for(PassRole::decode_only),
        run_.budget.seconds_for(cost::kDecodeOnly), setup_.images_per_s);
  }

  void read_for_storage() {
    PassSpec spec = spec_for(PassRole::storage);
    use(spec, DecoderKind::none);
    if (find_named<EngineKind>(spec.loader.engine) == EngineKind::sync)
      use(spec, EngineKind::automatic);
    const bool finds_depth = setup_.source.capabilities().counts_requests;
    spec.loader.depth = finds_depth ? 0 : std::max(spec.loader.depth, suited_depth(setup_.source));
    spec.cold = spec.is_quoted = true;
    add(setup_.source, spec, run_.budget.seconds_for(cost::kStorage, slow_), setup_.images_per_s);
  }

 private:
  static void use(PassSpec& spec, DecoderKind decoder) {
    spec.loader.decoder = name_of(decoder);
    spec.loader.make_decoder = nullptr;
  }

  static void use(PassSpec& spec, EngineKind engine) {
    spec.loader.engine = name_of(engine);
    spec.loader.make_engine = nullptr;
  }

  PassSpec spec_for(PassRole role) const {
    PassSpec spec = run_.spec_for(setup_, role, run_.options.batches[0]);
    spec.is_quoted = role != PassRole::io_only && role != PassRole::decode_only;
    return spec;
  }

  void add(const Source& source, const PassSpec& spec, double seconds, double rate_guess) {
    run_.progress(fmt::format("{} pass of {}", name_of(spec.role), setup_.source.name));
    if (source.capabilities().counts_requests) seconds = std::max(seconds, kShortestFarSeconds);
    if (run_.spare_seconds() < seconds * run_.runner.time_factor(source))
      return run_.session.note("Some diagnostic passes are left out, to keep the time limit.");
    Pass pass = run_.runner.run_for(source, spec, seconds, rate_guess);
    pass.mount = setup_.source.mount_label();
    run_.session.result.passes.push_back(std::move(pass));
  }

  void read_without_decoding(bool is_native) {
    PassSpec spec = spec_for(PassRole::io_only);
    use(spec, DecoderKind::none);
    add(setup_.source, spec,
        run_.budget.seconds_for(is_native ? cost::kNativeIoOnly : cost::kIoOnly, slow_),
        setup_.images_per_s);
  }

  void read_cold() {
    PassSpec spec = spec_for(PassRole::cold);
    spec.cold = true;
    add(setup_.source, spec, run_.budget.seconds_for(cost::kOtherDiagnostic, true), 0);
  }

  void read_deeper() {
    PassSpec spec = spec_for(PassRole::deeper);
    const int suited = suited_depth(setup_.source);
    spec.loader.depth = std::max(suited, std::min(kDeeperFactor * setup_.source.depth, kDeepest));
    if (find_named<EngineKind>(spec.loader.engine) == EngineKind::sync) {
      use(spec, EngineKind::automatic);
      spec.loader.depth = suited;
    }
    if (setup_.source.capabilities().counts_requests) {
      if (setup_.source.depth == 0 && spec.loader.engine == run_.options.loader.engine) return;
      spec.loader.depth = 0;  // The engine finds it.
    }
    add(setup_.source, spec, run_.budget.seconds_for(cost::kOtherDiagnostic, slow_),
        setup_.images_per_s);
  }

  void load_as_pytorch_does() {
    PassSpec spec = spec_for(PassRole::pytorch);
    use(spec, DecoderKind::plain);
    use(spec, EngineKind::sync);
    add(setup_.source, spec, run_.budget.seconds_for(cost::kOtherDiagnostic, slow_), 0);
  }

  RunContext& run_;
  const ReaderSetup& setup_;
  bool slow_;
};

}  // namespace

void run_storage_pass(RunContext& run, const ReaderSetup& setup) {
  const std::vector<ReaderSetup>& setups = run.readers.setups();
  const auto is_like_the_first = [&](const ReaderSetup& other) {
    return other.source.name == setups[0].source.name;
  };
  const bool is_asked = run.options.accelerator.step_seconds(1) > 0 ||
                        std::ranges::count_if(setups, is_like_the_first) > 1;
  if (is_asked && run.options.streams == 0 && setup.source.mount && is_like_the_first(setup))
    Diagnostics(run, setup).read_for_storage();
}

void run_diagnostics(RunContext& run, const ReaderSetup& setup) {
  if (setup.source.mount) Diagnostics(run, setup).run_all();
}

}  // namespace feedbench
