#pragma once

#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "feedbench/result/training.h"

namespace feedbench {

/// One batch, or in a long run several that follow each other. Times are on the monotonic clock.
struct BatchSpan {
  double end = 0;  ///< When the last was handed over.
  double wait_seconds = 0;
  double step_seconds = 0;  ///< Before each, for those of which that is known.
  double steps = 0;
  double loop_cpu_seconds = 0;  ///< In those steps, and the waits after them.
  double batches = 1;
  double images = 0;
  double epoch_starts = 0;
  double epoch_start_seconds = 0;  ///< The part of the wait that came with those.

  /// Adds the span that follows it.
  void absorb(const BatchSpan& next);
};

struct StepTotals {
  double seconds = 0;
  double cpu_seconds = 0;
  double queued_seconds = 0;
  double events = 0;  ///< Of the profiler.
  double calls = 0;
  MeanSize input;  ///< Summed over the calls.
  MeanSize output;
  bool changes_form = false;
};

/// What making a loader's batches took.
struct FetchTotals {
  double images = 0;
  double seconds = 0;
  double cpu_seconds = 0;
  double process_cpu_seconds = 0;
  std::map<std::string, StepTotals> steps;  ///< Of the batches that were profiled.
  double profiled_images = 0;
  SpeedupCosts speedup_costs;             ///< Summed over those images, but for `to_tensor_ms`:
  std::set<std::string> to_tensor_steps;  ///< that is the time of these.
  std::set<int> cpus;
  int threads = 0;
  int rescaled_side = 0;  ///< The largest that a step made of a stored image.
  bool crops = false;
  bool depends_on_size = false;
};

/// A worker's private memory over its life.
class MemoryTrend {
 public:
  void add(double bytes);
  double latest() const { return looks_.back(); }
  /// 0 unless it was still growing in the second half of the looks.
  double lasting_growth() const;

 private:
  std::vector<double> looks_;  // Spread evenly, but for the last.
  std::uint64_t count_ = 0;
  std::uint64_t stride_ = 1;
};

/// One loader in one process. Loaders that the program makes anew in the same way count as one.
struct LoaderLog {
  Training facts;  ///< Without its figures.
  std::optional<int> rank;
  bool shuffled = false;
  std::vector<BatchSpan> with_gradients;
  std::vector<BatchSpan> without_gradients;
  FetchTotals fetches;
  std::map<int, MemoryTrend> worker_memory;  ///< Of its latest workers, by their process ids.
  double growth_bytes = 0;                   ///< The most of any worker that has ended.
  double resident_bytes = 0;
  std::map<std::string, double> stage_seconds;  ///< Of feedbench.Loader, per image.
};

/// Gathers what the hook reports, in bounded memory.
class HookEvents {
 public:
  /// That of the events which it reads, as in lib/python/feedbench/_hook/events.py.
  static constexpr int kVersion = 1;

  /// A line that is no event of that version is a surprise too.
  void add(std::string_view line);

  const std::map<std::string, LoaderLog>& loaders() const { return loaders_; }
  /// What went wrong in the hook. They hold no names.
  const std::set<std::string>& surprises() const { return surprises_; }
  /// What CUDA_VISIBLE_DEVICES is, in those processes that have it.
  const std::set<std::string>& visible_gpus() const { return visible_gpus_; }
  /// Whether workers have started since the last call.
  bool take_new_workers() { return std::exchange(has_new_workers_, false); }

 private:
  class Event;

  static LoaderTraits traits_of(const Event& traits);
  static void add_samples(const Event& samples, LoaderLog& log);
  void add_loader(const Event& event);
  void add_workers(const Event& event);
  void add_batches(const Event& event);
  void add_fetches(const Event& event);
  void add_stages(const Event& event);
  void add_surprise(const Event& event);
  LoaderLog* loader_of(const Event& event);

  std::map<std::string, LoaderLog> loaders_;
  std::map<std::pair<int, int>, LoaderLog*> by_number_;  // After the process id.
  std::map<int, LoaderLog*> by_worker_;
  std::set<std::string> surprises_;
  std::set<std::string> visible_gpus_;
  bool has_new_workers_ = false;
};

}  // namespace feedbench
