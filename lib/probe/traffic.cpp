#include "probe/traffic.h"

#include "feedbench/core/mutex.h"
#include "feedbench/core/parallel.h"
#include "feedbench/core/stall.h"

namespace feedbench {
namespace {

// With fewer rounds of reads than this in an interval, its count is mostly chance.
constexpr double kBunchesPerInterval = 4;

// Intervals run from one batch of completions to another, so that a few reads give a true rate.
class Tally {
 public:
  Tally(const Traffic& traffic, Instant start) : traffic_(traffic), start_(start) {
    if (!traffic.settle) opened_ = mark_ = start;
  }

  void add(const std::vector<Read*>& finished, Instant now) {
    if (finished.empty()) return;
    seen_ += finished.size();
    for (const Read* read : finished)
      result_.total_bytes += static_cast<double>(read->buffer->size());
    if (done_) return;
    if (!opened_) {
      // The first reads are a burst, and did not wait in a full queue.
      const double waited = to_seconds(now - start_);
      if (waited >= traffic_.seconds / 4 &&
          (seen_ >= static_cast<std::size_t>(traffic_.depth) || waited > traffic_.seconds))
        opened_ = mark_ = now;
      return;
    }
    for (const Read* read : finished) {
      result_.latency.add(read->finished - read->started);
      result_.sent += read->sent;
      bytes_ += static_cast<double>(read->buffer->size());
    }
    since_mark_ += finished.size();
    const double window = to_seconds(now - *opened_);
    result_.operations_per_s = ratio(result_.latency.count, window);
    result_.bytes_per_s = ratio(bytes_, window);
    const double wanted = traffic_.seconds * (traffic_.settle ? 0.75 : 1);
    if (window < wanted * ratio(result_.timeline.size() + 1, traffic_.intervals)) return;
    result_.timeline.push_back({window, ratio(since_mark_, to_seconds(now - mark_))});
    since_mark_ = 0;
    mark_ = now;
    done_ = window >= wanted;
  }

  bool done() const { return done_; }

  Throughput finish(double cpu_seconds) {
    const double elapsed = seconds_since(start_);
    // An engine may work on further threads.
    result_.cpu_share = std::max(ratio(cpu_seconds, elapsed * traffic_.threads),
                                 ratio(cpu_seconds_used(CLOCK_PROCESS_CPUTIME_ID) - cpu_at_start_,
                                       elapsed * cpus_for_this_rank()));
    result_.total_operations = static_cast<double>(seen_);
    if (result_.latency.count == 0) {  // It ran out of work while settling.
      result_.operations_per_s = ratio(seen_, elapsed);
      result_.bytes_per_s = ratio(result_.total_bytes, elapsed);
    } else if (traffic_.settle) {
      // Little's law. Reads that take longer than the window end in bunches, which it may just
      // catch.
      const double most = ratio(traffic_.depth * static_cast<double>(result_.latency.count),
                                result_.latency.total_seconds());
      result_.bytes_per_s *= std::min(ratio(most, result_.operations_per_s), 1.0);
      result_.operations_per_s = std::min(result_.operations_per_s, most);
      if (ratio(traffic_.depth, most) >
          traffic_.seconds / static_cast<double>(traffic_.intervals) / kBunchesPerInterval)
        for (RatePoint& point : result_.timeline) point.rate = std::min(point.rate, most);
    }
    return result_;
  }

 private:
  const Traffic& traffic_;
  Instant start_;
  double cpu_at_start_ = cpu_seconds_used(CLOCK_PROCESS_CPUTIME_ID);
  std::optional<Instant> opened_;
  Instant mark_;
  std::size_t seen_ = 0;
  std::size_t since_mark_ = 0;
  double bytes_ = 0;
  bool done_ = false;
  Throughput result_;
};

class TrafficRun {
 public:
  TrafficRun(const std::string& engine, const Traffic& traffic)
      : engine_(engine), traffic_(traffic) {}

  Throughput run() {
    parallel_for(traffic_.threads, traffic_.threads, [&](std::size_t thread) {
      try {
        drive((traffic_.depth + static_cast<int>(thread)) / traffic_.threads);
      } catch (...) {
        const MutexLock lock(mutex_);
        has_more_ = false;
        throw;
      }
    });
    const MutexLock lock(mutex_);
    return tally().finish(cpu_seconds_);
  }

 private:
  // The clock starts when the first engine is ready.
  Tally& tally() FEEDBENCH_REQUIRES(mutex_) {
    return tally_ ? *tally_ : tally_.emplace(traffic_, Clock::now());
  }

  // Counts `finished`, and leaves of `reads` those that have been filled in again.
  void exchange(const std::vector<Read*>& finished, std::vector<Read*>& reads) {
    const MutexLock lock(mutex_);
    tally().add(finished, Clock::now());
    has_more_ = has_more_ && !tally().done();
    std::size_t filled = 0;
    for (; has_more_ && filled < reads.size(); filled += has_more_ ? 1 : 0)
      has_more_ = traffic_.next(*reads[filled]);
    reads.resize(filled);
  }

  void drive(int depth) {
    std::vector<Buffer> buffers(depth);
    std::vector<Read> reads(depth);
    std::vector<std::optional<Instant>> submitted(depth);
    const EngineChoice choice{engine_, depth, ""};
    const std::unique_ptr<Engine> engine = traffic_.make_engine ? traffic_.make_engine(depth)
                                           : traffic_.store != nullptr
                                               ? traffic_.store->make_engine(choice)
                                               : make_engine(choice);
    // An object store works on a thread of its own.
    const clockid_t clock =
        traffic_.store != nullptr ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID;
    std::vector<Read*> idle;
    for (int i = 0; i < depth; ++i) {
      reads[i].buffer = &buffers[i];
      idle.push_back(&reads[i]);
    }

    const double cpu_before = cpu_seconds_used(clock);
    exchange({}, idle);
    for (std::size_t in_flight = 0; (in_flight += idle.size()) > 0; exchange(idle, idle)) {
      for (Read* read : idle) {
        submitted[read - reads.data()] = Clock::now();
        engine->submit(*read);
      }
      idle.clear();
      engine->wait(idle, std::chrono::milliseconds(100));
      for (int i = 0; idle.empty() && i < depth; ++i) {
        if (submitted[i] && Clock::now() - *submitted[i] > kStallTime) report_stall(reads[i].path);
      }
      in_flight -= idle.size();
      for (const Read* read : idle) {
        submitted[read - reads.data()].reset();
        if (read->error != 0)
          throw Error(read->path + ": the probe failed: " + errno_text(read->error));
      }
    }
    const MutexLock lock(mutex_);
    cpu_seconds_ += cpu_seconds_used(clock) - cpu_before;
  }

  const std::string& engine_;
  const Traffic& traffic_;
  Mutex mutex_;
  std::optional<Tally> tally_ FEEDBENCH_GUARDED_BY(mutex_);
  bool has_more_ FEEDBENCH_GUARDED_BY(mutex_) = true;
  double cpu_seconds_ FEEDBENCH_GUARDED_BY(mutex_) = 0;
};

}  // namespace

double Throughput::spread() const {
  std::vector<double> rates(timeline.size());
  std::transform(timeline.begin(), timeline.end(), rates.begin(),
                 [](const RatePoint& point) { return point.rate; });
  return relative_spread(rates);
}

double Throughput::median_rate() const {
  return timeline.size() < 3 ? operations_per_s : feedbench::median_rate(timeline);
}

bool Throughput::is_unsteady() const {
  std::vector<RatePoint> sorted = timeline;
  std::ranges::sort(sorted, {}, &RatePoint::rate);
  const std::size_t quarter = sorted.size() / 4;
  return quarter >= 2 && sorted[sorted.size() - 1 - quarter].rate > 2 * sorted[quarter].rate;
}

double median_rate(std::span<const RatePoint> timeline) {
  std::vector<double> rates(timeline.size());
  std::transform(timeline.begin(), timeline.end(), rates.begin(),
                 [](const RatePoint& point) { return point.rate; });
  return median_of(rates);
}

ProbeStep step_of(int depth, std::uint64_t block, const Throughput& rate) {
  return {depth,
          static_cast<int>(block),
          rate.operations_per_s,
          rate.latency.percentile_ms(0.5),
          rate.latency.percentile_ms(0.9),
          rate.latency.percentile_ms(0.99)};
}

Throughput run_on_team(Team& team, const std::string& engine, const Traffic& traffic) {
  team.barrier();
  Throughput rate = run_traffic(engine, traffic);
  rate.operations_per_s = team.sum(rate.operations_per_s);
  rate.bytes_per_s = team.sum(rate.bytes_per_s);
  if (team.size() == 1) return rate;
  rate.timeline.resize(traffic.intervals, {traffic.seconds, 0});
  for (RatePoint& point : rate.timeline) point.rate = team.sum(point.rate);
  return rate;
}

Throughput run_traffic(const std::string& engine, const Traffic& traffic) {
  return TrafficRun(engine, traffic).run();
}

}  // namespace feedbench
