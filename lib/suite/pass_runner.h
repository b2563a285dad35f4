#pragma once

#include "suite/session.h"
#include "suite/source.h"
#include "suite/trace.h"

namespace feedbench {

struct PassSpec {
  PassRole role = PassRole::load;
  LoaderOptions loader;
  bool cold = true;
  double step_seconds = 0;  ///< Of the emulated accelerator; 0 for none.
  bool exact = false;       ///< The number of samples is the user's, not an estimate.
  TraceWriter* trace = nullptr;
  bool is_quoted = false;  ///< `run_for` goes on until the pass is not tiny.
  std::vector<SampleKind>* delivered =
      nullptr;                ///< Gets what the samples are like, up to a few thousand.
  double leaves_seconds = 0;  ///< Before the session's deadline. It ends early for that.
};

/// Times passes. With several ranks, each call is made by all, counts are the team's, and all get
/// the same merged Pass.
class PassRunner {
 public:
  PassRunner(Session& session, std::uint64_t seed) : session_(session), seed_(seed) {}

  /// One pass over a fresh sample.
  Pass run(const Source& source, const PassSpec& spec, std::uint64_t samples);

  /// Ever longer passes, until one takes about `seconds` or the data runs out. Returns the last.
  Pass run_for(const Source& source, const PassSpec& spec, double seconds, double rate_guess = 0);

  /// How many times its own time a pass of `source` takes, with evicting, starting and ending.
  double time_factor(const Source& source) const;

  /// This rank's part of a fresh sample.
  Plan next_plan(const Source& source, std::uint64_t samples, bool exact,
                 const LoaderOptions& loader);

 private:
  Session& session_;
  std::uint64_t seed_;
  std::uint64_t epoch_ = 0;
  std::map<const Reader*, double> time_factors_;
};

}  // namespace feedbench
