#pragma once

#include <functional>

#include "feedbench/core/team.h"
#include "feedbench/result/result.h"
#include "feedbench/store/store.h"

namespace feedbench {

/// Operations that are kept in flight for a while.
struct Traffic {
  int depth = 1;
  double seconds = 0;
  std::size_t intervals = 4;  ///< The measured time is cut into this many, for a timeline.
  /// Let a throttle's first burst pass, and the queue fill, before the clock starts.
  bool settle = true;
  /// Fills in the next read. False ends the run early.
  std::function<bool(Read&)> next;
  const Store* store = nullptr;  ///< Whose engine it takes. Null: this machine's.
  int threads = 1;  ///< Each drives an engine with a part of the depth. They call `next` in turn.
  EngineFactory make_engine;  ///< In place of the named one.
};

struct Throughput {
  double operations_per_s = 0;
  double bytes_per_s = 0;
  double total_bytes = 0;  ///< While settling and draining too.
  double total_operations = 0;
  double cpu_share = 0;  ///< Of a thread that drives an engine, or of all CPUs if that is more.
  Histogram latency;
  std::vector<RatePoint> timeline;
  RequestCounts sent;

  double spread() const;
  /// Of the timeline, which a hiccup does not move.
  double median_rate() const;
  /// Whether the middle half of the timeline is far apart, which a hiccup does not cause.
  bool is_unsteady() const;
};

double median_rate(std::span<const RatePoint> timeline);

ProbeStep step_of(int depth, std::uint64_t block, const Throughput& rate);

/// `run_traffic` on all ranks at once. Rates are the team's totals, so that all take the same
/// turns.
Throughput run_on_team(Team& team, const std::string& engine, const Traffic& traffic);

/// Keeps `depth` reads in flight, and counts those that finish inside the window. Throws Error.
Throughput run_traffic(const std::string& engine, const Traffic& traffic);

}  // namespace feedbench
