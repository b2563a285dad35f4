#include "diagnose/training_model.h"

#include "diagnose/rules.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

// Below this, what was seen of the workers is no guide.
constexpr double kLowestEfficiency = 0.6;
// Workers that want every CPU get this share of them.
constexpr double kCpusFilled = 0.95;
// Workers sleep and wake at random, so it takes more of them than the mean to fill the CPUs.
constexpr double kSleepMargin = 1.3;
constexpr double kDemandMargin = 1.1;
// A worker that sleeps for half of its time or more wakes to cold caches, and takes this much more
// CPU time. Two kinds of cloud CPU showed 0.4 to 0.6, so this promises a little less.
constexpr double kWakingCost = 0.3;

// The process tree's CPU time over the rate is no more exact than this, and one round of batches.
constexpr double kTreeCpuError = 0.05;

// Per image. What the hook cannot account for counts only where it is more than an error: it stays
// after any change, and so would outweigh what is left of a costly image.
double all_cpu_seconds_of(const Training& training, double tree_seconds) {
  const double known =
      (training.worker_cpu_ms_per_image.value_or(training.cpu_ms_per_image.value_or(0)) +
       training.loop_cpu_ms_per_image) /
      1e3;
  const double error = kTreeCpuError + ratio(training.workers, training.batches);
  return tree_seconds - known > error * tree_seconds ? tree_seconds : known;
}

double waking_factor(const TrainingModel::Setup& setup) {
  const double asleep = setup.read_seconds + setup.elsewhere_seconds;
  return 1 + kWakingCost * std::min(2 * ratio(asleep, asleep + setup.cpu_seconds), 1.0);
}

// They wait for a CPU as long as the program's own threads do.
double rivals_of(const Evidence& evidence) {
  if (evidence.other_cpus < threshold::kOthersCpuShare * evidence.usable_cpus) return 0;
  return evidence.other_cpus * (1 + ratio(evidence.threads->queued_for_cpu, evidence.cpus_busy));
}

}  // namespace

TrainingModel::TrainingModel(const Evidence& evidence, const Evidence::Loop& loop)
    : training_(*loop.training),
      demand_(loop.demand),
      free_cpus_(evidence.usable_cpus - evidence.other_cpus - evidence.spinning_cpus),
      worker_efficiency_(threshold::kWorkersEfficiency),
      cpu_efficiency_(kCpusFilled) {
  const double seconds = training_.ms_per_image.value_or(0) / 1e3;
  now_ = {
      .workers = training_.workers,
      .cpus = loop.workers_are_pinned ? training_.worker_cpus.value_or(1) : evidence.usable_cpus,
      .rivals = rivals_of(evidence) + evidence.spinning_cpus,
      .cpu_seconds = training_.cpu_ms_per_image.value_or(0) / 1e3,
      .read_seconds = seconds * loop.blocked_in_reading,
      .elsewhere_seconds = seconds * loop.blocked_elsewhere,
      .restart_seconds = ratio(training_.epoch_start_share, training_.images_per_s)};
  if (const auto& storage = evidence.storage) {
    if (storage->iops_share() > 0) now_.iops_rate = training_.images_per_s / storage->iops_share();
    if (storage->bandwidth_share() > 0 && !storage->probe->bandwidth_is_lower_bound)
      now_.bandwidth_rate = training_.images_per_s / storage->bandwidth_share();
  }
  // Workers that wait for the step show nothing of what they could deliver.
  const bool workers_are_the_limit =
      training_.workers > 0 && training_.epoch_start_share < training_.waiting_share / 2;
  // Starting workers costs time and CPU time too, which are not the images'.
  const double running_rate = ratio(training_.images_per_s, 1 - training_.epoch_start_share);
  all_cpu_seconds_ = all_cpu_seconds_of(
      training_, ratio(evidence.cpus_busy - evidence.spinning_cpus, running_rate));
  if (training_.workers == 0) {
    // The loop's other threads mostly spin, unless they are what it trains on.
    const double step_cpu = std::max(training_.loop_cpu_ms_per_image / 1e3 - now_.cpu_seconds, 0.0);
    all_cpu_seconds_ =
        now_.cpu_seconds +
        step_cpu *
            (training_.uses_gpu ? 1 : std::max(evidence.cpus_busy / training_.rank_count(), 1.0));
  }
  const bool storage_is_the_limit = evidence.storage &&
                                    evidence.storage->share() >= threshold::kAtCeiling &&
                                    may_wait_for_storage(evidence);
  if (!workers_are_the_limit || storage_is_the_limit) return;
  // The limit shows its efficiency. Of the other, only a least one is known.
  const bool cpus_limit = cpu_rate(now_) < worker_rate(now_) || has_no_cpu_left(evidence);
  cpu_efficiency_ = std::clamp(ratio(running_rate, cpu_rate(now_)),
                               cpus_limit ? kLowestEfficiency : cpu_efficiency_, 1.0);
  worker_efficiency_ = std::clamp(ratio(running_rate, worker_rate(now_)),
                                  cpus_limit ? worker_efficiency_ : kLowestEfficiency, 1.0);
}

double TrainingModel::handover_seconds(const Setup& setup) const {
  return setup.workers > 0 ? training_.handover_ms_per_image.value_or(0) / 1e3 : 0;
}

double TrainingModel::cpu_rate(const Setup& setup) const {
  const double others = std::max(all_cpu_seconds_ - now_.cpu_seconds, 0.0);
  // Each thread that wants a CPU gets an even share, or else what other programs leave.
  const double threads = std::max(setup.workers, 1) * training_.rank_count();
  const double cpus = std::max({setup.cpus * ratio(threads, threads + setup.rivals),
                                setup.cpus - setup.rivals, std::min(setup.cpus, free_cpus_)});
  return ratio(cpus * (others + now_.cpu_seconds),
               all_cpu_seconds_ * (others + setup.cpu_seconds + handover_seconds(setup)));
}

double TrainingModel::worker_rate(const Setup& setup) const {
  return ratio(
      setup.workers * training_.rank_count(),
      setup.cpu_seconds + handover_seconds(setup) + setup.read_seconds + setup.elsewhere_seconds);
}

double TrainingModel::rate(Setup setup) const {
  setup.cpu_seconds *= waking_factor(setup) / waking_factor(now_);
  return modelled_rate(setup) * std::min(ratio(training_.images_per_s, modelled_rate(now_)), 1.0);
}

double TrainingModel::modelled_rate(const Setup& setup) const {
  const double alone = ratio(setup.cpu_seconds + setup.read_seconds + setup.elsewhere_seconds,
                             training_.rank_count());
  double running =
      setup.workers == 0
          ? 1 / (alone + 1 / training_.demand())
          : std::min({worker_efficiency_ * worker_rate(setup), cpu_efficiency_ * cpu_rate(setup)});
  running = std::min(running, demand_);
  running = std::min(
      {running, setup.iops_rate.value_or(running), setup.bandwidth_rate.value_or(running)});
  return ratio(running, 1 + running * setup.restart_seconds);
}

int TrainingModel::enough_workers(const Setup& setup) const {
  Setup many = setup;
  many.workers = std::max(setup.workers, 1);
  many.rivals = 0;
  const double allowed = std::min(cpu_rate(many), kDemandMargin * demand_ / worker_efficiency_);
  const double wanted = std::min(
      {allowed, setup.iops_rate.value_or(allowed), setup.bandwidth_rate.value_or(allowed)});
  const double asleep = kSleepMargin * (setup.read_seconds + setup.elsewhere_seconds);
  // A trace of sleep is no reason for one more worker than there are CPUs.
  const double workers =
      wanted * (setup.cpu_seconds + handover_seconds(many) + asleep) / training_.rank_count();
  return static_cast<int>(
      std::clamp<double>(std::ceil(workers - 0.25), 1, threshold::kMostWorkers));
}

double TrainingModel::enough_cpus() const {
  return std::ceil(demand_ * all_cpu_seconds_ / cpu_efficiency_ + now_.rivals);
}

}  // namespace feedbench
