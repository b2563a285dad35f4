#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <future>

#include "feedbench/core/random.h"
#include "feedbench/core/text.h"
#include "suite/phases.h"

namespace feedbench {
namespace {

constexpr double kUsualIntervalSeconds = 5;
// The loader's rate without a checkpoint is taken over this long, after as long again to settle.
constexpr double kBeforeSeconds = 1;
// No checkpoint starts later than this, unless the interval that was asked for needs it for three.
constexpr double kPhaseSeconds = 12;
constexpr std::size_t kMostCheckpoints = 10;
// Ranks ask one another this often whether all have written theirs.
constexpr double kTickSeconds = 0.02;
// Large batches would hide how many images came during a short checkpoint.
constexpr int kLargestBatch = 8;
constexpr double kPlanSeconds = 4;
// An fsync cannot be ended early. So under a time limit a checkpoint is synced in growing parts,
// each of which should take no more than this share of the time that is left.
constexpr double kPartShare = 0.3;
constexpr double kMostPartGrowth = 3;
constexpr double kChunkBytes = 1 << 20;

// Buffered, and then an fsync, as torch.distributed.checkpoint writes. Returns the bytes, which are
// fewer if `deadline` came first.
double write_checkpoint(const std::string& path, double bytes, const Deadline& deadline,
                        const std::atomic<bool>& is_given_up) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) throw_errno(path, "create");
  Buffer noise(static_cast<std::size_t>(kChunkBytes));
  Random random(static_cast<std::uint64_t>(Clock::now().time_since_epoch().count()));
  random.fill({noise.data(), noise.size()});
  double written = 0;
  for (double part = deadline ? 2 * kChunkBytes : bytes;
       written < bytes && (written == 0 || part >= kChunkBytes);) {
    const Instant part_start = Clock::now();
    for (const double end = std::min(written + part, bytes); written < end;) {
      if (is_given_up) return written;
      random.renew_pages({noise.data(), noise.size()});
      const double length = std::min(bytes - written, kChunkBytes);
      write_all(file, noise.bytes().first(static_cast<std::size_t>(length)), path);
      written += length;
    }
    if (fsync(file.get()) != 0) throw_errno(path, "write");
    part *=
        std::min(kMostPartGrowth, kPartShare * deadline.seconds_left() / seconds_since(part_start));
  }
  return written;
}

// A row's loader and its step, on a sample of the data again and again.
class EndlessLoading {
 public:
  EndlessLoading(RunContext& run, const ReaderSetup& setup)
      : run_(run),
        setup_(setup),
        options_(run.session.reporting(
            run.spec_for(setup, PassRole::load, std::min(run.options.batches[0], kLargestBatch))
                .loader)),
        loader_(setup.source.reader, options_),
        plan_(run.runner.next_plan(setup.source,
                                   static_cast<std::uint64_t>(kPlanSeconds * setup.images_per_s) +
                                       Pass::kFewestImages * run.options.team->size(),
                                   false, options_)) {
    start_plan();
  }

  /// Images per second of all ranks, until `is_over` holds on all of them.
  double rate_until(const std::function<bool()>& is_over) {
    images_ = evicting_seconds_ = 0;
    const Instant start = Clock::now();
    do {
      load_until(Clock::now() + from_seconds(kTickSeconds));
    } while (run_.session.team().any(!is_over()));
    return run_.session.team().sum(ratio(images_, seconds_since(start) - evicting_seconds_));
  }

  double rate_for(double seconds) {
    const Instant start = Clock::now();
    return rate_until([&] { return seconds_since(start) >= seconds; });
  }

 private:
  void start_plan() {
    const Instant start = Clock::now();
    if (run_.options.cold) set_cache(setup_.source, plan_, true, options_.make_engine);
    loader_.start(plan_);
    evicting_seconds_ += seconds_since(start);
  }

  void load_until(Instant end) {
    const int batch_size = run_.options.batches[0];
    const double step_seconds = run_.options.accelerator.step_seconds(batch_size) / batch_size;
    while (Clock::now() < end) {
      std::this_thread::sleep_until(std::min(free_at_, end));
      if (free_at_ > end || !loader_.wait(std::max(end - Clock::now(), Duration::zero()))) return;
      const std::optional<Batch> batch = loader_.next();
      if (!batch) {
        start_plan();
        continue;
      }
      const auto images = static_cast<double>(batch->size());
      images_ += images;
      free_at_ = std::max(free_at_, batch->ready_at) + from_seconds(step_seconds * images);
    }
  }

  RunContext& run_;
  const ReaderSetup& setup_;
  LoaderOptions options_;
  Loader loader_;
  Plan plan_;  // Always the same, so that no rank finds in the cache what another has read.
  Instant free_at_;
  double images_ = 0;
  double evicting_seconds_ = 0;
};

Checkpoint write_beside(EndlessLoading& loading, RunContext& run, const std::string& place,
                        const Deadline& deadline) {
  Team& team = run.session.team();
  Checkpoint done{run.session.mount_of(place).facts.label};

  const std::string path = run.session.scratch_in(place).path() + "/checkpoint";
  const double share = std::ceil(run.options.checkpoint_bytes / team.size());
  std::atomic<bool> is_given_up = false;
  team.barrier();
  const Instant start = Clock::now();
  auto writing = std::async(std::launch::async, [&] {
    const double bytes = write_checkpoint(path, share, deadline, is_given_up);
    return std::pair(bytes, seconds_since(start));
  });
  try {
    done.images_per_s = loading.rate_until(
        [&] { return writing.wait_for(Duration::zero()) == std::future_status::ready; });
  } catch (...) {
    is_given_up = true;
    throw;
  }
  const auto [bytes, seconds] = writing.get();
  unlink(path.c_str());
  done.bytes = team.sum(bytes);
  done.is_whole = !team.any(bytes < share);
  for (const std::string& of_rank : team.exchange(fmt::format("{}", seconds)))
    done.seconds = std::max(done.seconds, parse_number<double>(of_rank).value_or(0));
  done.bytes_per_s = ratio(done.bytes, done.seconds);
  return done;
}

}  // namespace

std::string place_for_checkpoints(RunContext& run) {
  const ReaderSetup& first = run.readers.setups()[0];
  std::string place = !first.parent.empty()      ? first.parent
                      : run.input.is_in_memory() ? place_for_synthetic_data(run.options)
                                                 : run.readers.place_for_copies();
  require_room(place, run.options.checkpoint_bytes, "the checkpoint");
  return place;
}

void run_checkpoints(RunContext& run, const std::string& place) {
  run.session.progress("writing checkpoints");
  const double asked_seconds = run.options.checkpoint_every_seconds;
  const double interval = asked_seconds > 0 ? asked_seconds : kUsualIntervalSeconds;
  const double seconds =
      run.end ? std::max(run.team_mean(run.end.seconds_left()) -
                             run.budget.closing_seconds(run.readers.writing_seconds()),
                         kTickSeconds)
              : 0;
  const Deadline deadline(seconds);
  EndlessLoading loading(run, run.readers.setups()[0]);
  const double before_seconds = deadline ? std::min(kBeforeSeconds, seconds / 8) : kBeforeSeconds;
  loading.rate_for(before_seconds);
  const double rate_before = loading.rate_for(before_seconds);

  std::vector<Checkpoint>& checkpoints = run.session.result.checkpoints;
  const Instant start = Clock::now();
  while (true) {
    Checkpoint& latest = checkpoints.emplace_back(write_beside(loading, run, place, deadline));
    latest.images_per_s_before = rate_before;
    const double pause = std::max(interval - latest.seconds, 0.0);
    if (checkpoints.size() == kMostCheckpoints ||
        run.session.team().any(seconds_since(start) + pause >
                                   std::max(kPhaseSeconds, 2.5 * asked_seconds) ||
                               pause + 1.5 * latest.seconds > deadline.seconds_left()))
      return;
    loading.rate_for(pause);
  }
}

}  // namespace feedbench
