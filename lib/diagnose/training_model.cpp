#include "diagnose/training_model.h"

namespace feedbench {
namespace {

// Handing batches over costs workers about a tenth. Past these bounds, what was seen is no guide.
constexpr double kNewWorkersEfficiency = 0.9;
constexpr double kLowestEfficiency = 0.6;
// Workers sleep and wake at random, so it takes more of them than the mean to fill the CPUs.
constexpr double kSleepMargin = 1.3;
constexpr double kDemandMargin = 1.1;
constexpr int kMostWorkers = 64;

}  // namespace

TrainingModel::TrainingModel(const Evidence& evidence, const Evidence::Loop& loop)
    : training_(*loop.training) {
  const double seconds = training_.ms_per_image.value_or(0) / 1e3;
  now_ = {
      .workers = training_.workers,
      .cpus = loop.workers_are_pinned ? training_.worker_cpus.value_or(1) : evidence.usable_cpus,
      .cpu_seconds = training_.cpu_ms_per_image.value_or(0) / 1e3,
      .read_seconds = seconds * loop.blocked_in_reading,
      .elsewhere_seconds = seconds * loop.blocked_elsewhere,
      .restart_seconds = ratio(training_.epoch_start_share, training_.images_per_s)};
  if (const auto& storage = evidence.storage) {
    if (storage->iops_share() > 0) now_.iops_rate = training_.images_per_s / storage->iops_share();
    if (storage->bandwidth_share() > 0 && !storage->probe->bandwidth_is_lower_bound)
      now_.bandwidth_rate = training_.images_per_s / storage->bandwidth_share();
  }
  // Starting workers costs CPU time too, which is not the images'.
  const double running_share = 1 - training_.epoch_start_share;
  all_cpu_seconds_ = ratio(evidence.cpus_busy, training_.images_per_s) * running_share;
  if (training_.workers == 0) {
    // The loop's other threads mostly spin, unless they are what it trains on.
    const double step_cpu = std::max(training_.loop_cpu_ms_per_image / 1e3 - now_.cpu_seconds, 0.0);
    all_cpu_seconds_ =
        now_.cpu_seconds +
        step_cpu *
            (training_.uses_gpu ? 1 : std::max(evidence.cpus_busy / training_.rank_count(), 1.0));
  }
  const double running_rate = ratio(training_.images_per_s, running_share);
  // Workers that wait for the step show nothing of what they could deliver.
  const bool workers_are_the_limit =
      training_.workers > 0 && training_.epoch_start_share < training_.waiting_share / 2;
  efficiency_ = workers_are_the_limit
                    ? std::clamp(ratio(running_rate, supply(now_)), kLowestEfficiency, 1.0)
                    : kNewWorkersEfficiency;
}

double TrainingModel::cpu_rate(const Setup& setup) const {
  const double others = std::max(all_cpu_seconds_ - now_.cpu_seconds, 0.0);
  return ratio(setup.cpus * (others + now_.cpu_seconds),
               all_cpu_seconds_ * (others + setup.cpu_seconds));
}

double TrainingModel::supply(const Setup& setup) const {
  const double seconds = setup.cpu_seconds + setup.read_seconds + setup.elsewhere_seconds;
  return std::min(ratio(setup.workers * training_.rank_count(), seconds), cpu_rate(setup));
}

double TrainingModel::rate(const Setup& setup) const {
  const double alone = ratio(setup.cpu_seconds + setup.read_seconds + setup.elsewhere_seconds,
                             training_.rank_count());
  double running = setup.workers == 0 ? 1 / (alone + 1 / training_.demand())
                                      : std::min(efficiency_ * supply(setup), training_.demand());
  running = std::min(
      {running, setup.iops_rate.value_or(running), setup.bandwidth_rate.value_or(running)});
  return ratio(running, 1 + running * setup.restart_seconds);
}

int TrainingModel::enough_workers(const Setup& setup) const {
  const double allowed =
      std::min(cpu_rate(setup), kDemandMargin * training_.demand() / efficiency_);
  const double wanted = std::min(
      {allowed, setup.iops_rate.value_or(allowed), setup.bandwidth_rate.value_or(allowed)});
  const double asleep = kSleepMargin * (setup.read_seconds + setup.elsewhere_seconds);
  // A trace of sleep is no reason for one more worker than there are CPUs.
  const double workers = wanted * (setup.cpu_seconds + asleep) / training_.rank_count();
  return static_cast<int>(std::clamp<double>(std::ceil(workers - 0.25), 1, kMostWorkers));
}

double TrainingModel::enough_cpus() const {
  return std::ceil(training_.demand() * all_cpu_seconds_ / efficiency_);
}

}  // namespace feedbench
