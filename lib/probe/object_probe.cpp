#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/parallel.h"
#include "feedbench/core/random.h"
#include "feedbench/diagnose/thresholds.h"
#include "feedbench/probe/probe.h"
#include "probe/traffic.h"

namespace feedbench {
namespace {

constexpr std::uint64_t kSmallRequestBytes = 4096;
constexpr std::uint64_t kSmallestBulkBytes = 64 << 10;
constexpr std::uint64_t kBulkBytes = 1 << 20;
constexpr std::uint64_t kOneConnectionBytes = 4 << 20;
constexpr int kMostBulkConnections = 128;  // Their buffers take as many MiB.
// Each step has this many times the depth of the one before. A smaller gain from that is none.
constexpr int kDepthFactor = 4;
constexpr double kLeastGain = 1.3;
// A step lasts for at least so many round trips, or it would count bunches of replies.
constexpr double kFewestRoundTrips = 6;
// The steps' shares add up to more than the budget.
constexpr double kPlannedShareOfObjects = 0.65;
// There are at most a dozen steps.
constexpr std::uint64_t kStepsInAllRequests = 3 * 12;

class ObjectProber {
 public:
  ObjectProber(const Store& store, const ProbeOptions& options)
      : store_(store),
        options_(options),
        team_(*options.team),
        deadline_(options.ends_in_time ? options.seconds + options.sustain_seconds : 0) {
    if (deadline_) options_.seconds *= kPlannedShareOfObjects;
    const RequestMeter& meter = *store.meter();
    requests_per_step_ =
        (meter.limit - std::min<std::uint64_t>(meter.limit, meter.sent)) / kStepsInAllRequests;
  }

  Probe measure(const std::vector<std::string>& paths) {
    find_sizes(paths);
    engine_ = store_.choose_engine(name_of(EngineKind::automatic), store_.suited_depth(paths[0]));
    probe_.engine = engine_.name;
    probe_.method = fmt::format("Ranges of {} object{}, which the server may have cached",
                                objects_.size(), objects_.size() == 1 ? "" : "s");
    time_first_bytes();
    if (options_.sustain_seconds > 0) sustain();
    sweep_depths();
    time_one_connection();
    sweep_connections();
    return probe_;
  }

 private:
  struct Object {
    std::string path;
    std::uint64_t size = 0;
  };

  void announce(const std::string& step) const {
    if (options_.on_step) options_.on_step(step);
  }

  // Where no listing has told the sizes, each takes a request.
  void find_sizes(const std::vector<std::string>& paths) {
    announce("the sizes of objects");
    objects_.resize(paths.size());
    const Instant start = Clock::now();
    const std::uint64_t last_request =
        store_.meter()->sent + std::min<std::uint64_t>(requests_per_step_, paths.size());
    parallel_for(paths.size(), waiting_threads(), [&](std::size_t i) {
      if (i == 0 ||
          (seconds_since(start) < options_.seconds / 8 && store_.meter()->sent < last_request))
        objects_[i] = {paths[i], store_.status(paths[i]).size_bytes};
    });
    std::erase_if(objects_, [](const Object& object) { return object.size == 0; });
    if (team_.sum(objects_.empty() ? 1 : 0) > 0)
      throw UsageError((paths.empty() ? "" : paths[0] + ": ") + "there is no object to read");
    std::sort(objects_.begin(), objects_.end(),
              [](const Object& a, const Object& b) { return a.size > b.size; });
  }

  // Of the `choices` largest objects.
  void aim(Read& read, std::uint64_t bytes, std::size_t choices) {
    const Object& object = objects_[random_.below(choices)];
    read.path = object.path;
    read.size = std::min(bytes, object.size);
    read.offset = random_.below(object.size / *read.size) * *read.size;
  }

  // Those that fill a request of `bytes`, or else the larger half.
  std::size_t objects_for(std::uint64_t bytes) const {
    const std::uint64_t wanted =
        objects_[0].size >= bytes ? bytes : objects_[objects_.size() / 2].size;
    return static_cast<std::size_t>(std::count_if(
        objects_.begin(), objects_.end(), [&](const Object& one) { return one.size >= wanted; }));
  }

  Throughput run(int depth, std::uint64_t bytes, double seconds, std::size_t intervals = 4) {
    std::uint64_t left = requests_per_step_;
    const std::size_t choices = objects_for(bytes);
    const auto next = [&](Read& read) {
      aim(read, bytes, choices);
      return left > 0 && (--left, true);
    };
    seconds = std::max(seconds, kFewestRoundTrips * probe_.first_byte_ms.value_or(0) / 1e3);
    return run_on_team(team_, engine_.name, {depth, seconds, intervals, true, next, &store_});
  }

  // For one more step, and for `later` ones.
  bool has_time(int later) {
    const double step = std::max(options_.seconds / 10,
                                 (kFewestRoundTrips + 1) * probe_.first_byte_ms.value_or(0) / 1e3);
    return !team_.any((1 + later) * step > deadline_.seconds_left());
  }

  // One at a time, for at most `seconds` past the first.
  void read_singly(std::uint64_t bytes, int most, double seconds,
                   const std::function<void(const Read&)>& each) {
    Buffer buffer;
    Read read{.buffer = &buffer};
    const Instant start = Clock::now();
    for (int done = 0; done < most && (done == 0 || seconds_since(start) < seconds); ++done) {
      aim(read, bytes, objects_for(bytes));
      store_.read(read);
      if (read.error != 0) throw Error(read.path + ": cannot read: " + errno_text(read.error));
      each(read);
    }
  }

  void time_first_bytes() {
    constexpr int kMostReads = 25;
    announce("time to the first byte");
    std::vector<double> waits;
    read_singly(kSmallRequestBytes, kMostReads, options_.seconds / 12, [&](const Read& read) {
      waits.push_back(1e3 * to_seconds(read.opened - read.started));
    });
    probe_.first_byte_ms = team_.sum(median_of(waits)) / team_.size();
  }

  void sustain() {
    announce("sustained requests");
    const double seconds = options_.sustain_seconds;
    const auto intervals = static_cast<std::size_t>(std::clamp(seconds, 8.0, 600.0));
    probe_.timeline = run(engine_.depth / 2 + 1, kSmallRequestBytes, seconds, intervals).timeline;
    probe_.sustained_seconds = probe_.timeline.empty() ? 0 : probe_.timeline.back().seconds;
    probe_.burst = find_burst(probe_.timeline);
  }

  double refused_share(const Throughput& rate) const {
    return team_.sum(ratio(rate.sent.refusals, rate.sent.requests)) / team_.size();
  }

  bool fills_a_cpu(const Throughput& rate) const {
    return team_.sum(rate.cpu_share > threshold::kAtCeiling ? 1 : 0) > 0;
  }

  // Unset past `deepest`. Less than twice the depth could not show a gain.
  static std::optional<int> next_depth(int depth, int deepest) {
    const int next = std::min(kDepthFactor * depth, deepest);
    return next >= 2 * depth ? std::optional(next) : std::nullopt;
  }

  void sweep_depths() {
    ProbeLimit limit = ProbeLimit::latency;
    double best = 0;
    int best_depth = 1;
    for (std::optional<int> depth = 1;
         depth && limit == ProbeLimit::latency && (*depth == 1 || has_time(3));
         depth = next_depth(*depth, engine_.depth)) {
      announce(fmt::format("requests, {} in flight", *depth));
      const Throughput rate = run(*depth, kSmallRequestBytes, options_.seconds / 16);
      probe_.depths.push_back(step_of(*depth, kSmallRequestBytes, rate));
      if (rate.operations_per_s < kLeastGain * best) limit = ProbeLimit::cap;
      if (fills_a_cpu(rate)) limit = ProbeLimit::cpu;
      if (rate.operations_per_s > best) best = rate.operations_per_s, best_depth = *depth;
    }
    // Afresh and for longer, since a throttle lets a first burst through.
    announce("requests at the best depth");
    const Throughput rate = run(best_depth, kSmallRequestBytes, options_.seconds / 4, 8);
    probe_.iops = rate.operations_per_s;
    probe_.iops_spread = rate.spread();
    probe_.refused_share = refused_share(rate);
    if (probe_.timeline.empty()) probe_.timeline = rate.timeline;
    probe_.limit = name_of(limit);
    probe_.latency_ms_p50 = probe_.depths[0].latency_ms_p50;
    // By Little's law, since the steps are far apart.
    probe_.knee_depth = std::clamp(
        static_cast<int>(std::ceil(ratio(probe_.iops, probe_.depths[0].iops))), 1, best_depth);
  }

  void time_one_connection() {
    constexpr int kMostReads = 3;
    announce("one connection");
    probe_.has_large_objects = objects_[0].size >= kBulkBytes;
    std::vector<double> rates;
    const auto note_rate = [&](const Read& read) {
      const Instant from = probe_.has_large_objects ? read.opened : read.started;
      rates.push_back(ratio(read.buffer->size(), to_seconds(read.finished - from)));
    };
    read_singly(kBulkBytes, 1, 0, note_rate);
    const bool is_quick =
        rates[0] * options_.seconds / 12 > static_cast<double>(kOneConnectionBytes);
    read_singly(is_quick ? kOneConnectionBytes : kBulkBytes, kMostReads, options_.seconds / 12,
                note_rate);
    probe_.connection_bytes_per_s = team_.sum(median_of(rates)) / team_.size();
  }

  void sweep_connections() {
    const bool are_large = team_.sum(probe_.has_large_objects ? 1 : 0) > 0;
    const int deepest =
        std::min(are_large ? kMostBulkConnections : 2 * kMostBulkConnections, engine_.depth);
    double so_far = probe_.connection_bytes_per_s.value_or(0);
    probe_.bandwidth_is_lower_bound = true;
    for (std::optional<int> depth = std::min(kDepthFactor, deepest);
         depth && (probe_.block_sizes.empty() || has_time(0));
         depth = next_depth(*depth, deepest)) {
      announce(fmt::format("bandwidth, {} connections", *depth));
      // On a slow link, what is in flight must arrive in about a second.
      const std::uint64_t bytes =
          std::clamp(static_cast<std::uint64_t>(so_far / *depth), kSmallestBulkBytes, kBulkBytes);
      const Throughput rate = run(*depth, bytes, options_.seconds / 10, 2);
      probe_.block_sizes.push_back(
          step_of(*depth, std::llround(ratio(rate.bytes_per_s, rate.operations_per_s)), rate));
      const bool is_flat = rate.bytes_per_s < kLeastGain * probe_.bytes_per_s;
      if (rate.bytes_per_s > probe_.bytes_per_s)
        probe_.bytes_per_s = rate.bytes_per_s, probe_.bytes_per_s_spread = rate.spread();
      so_far = probe_.bytes_per_s / team_.size();
      const bool lacks_requests =
          probe_.reached_iops() && rate.operations_per_s > threshold::kHasRoom * probe_.iops;
      if (lacks_requests || fills_a_cpu(rate)) return;
      probe_.bandwidth_is_lower_bound = !is_flat;
      if (is_flat) return;
    }
  }

  const Store& store_;
  ProbeOptions options_;
  Team& team_;
  Deadline deadline_;
  EngineChoice engine_;
  std::uint64_t requests_per_step_ = 0;
  std::vector<Object> objects_;  // The largest first.
  Random random_{static_cast<std::uint64_t>(team_.rank())};
  Probe probe_;
};

}  // namespace

Probe probe_objects(const Store& store, const std::vector<std::string>& paths,
                    const ProbeOptions& options) {
  return ObjectProber(store, options).measure(paths);
}

}  // namespace feedbench
