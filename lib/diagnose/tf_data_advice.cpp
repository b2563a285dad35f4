// Advice for tf.data, whose stages run in C++ and show only their CPU time in all.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/advice.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {

std::vector<Advice> advise_tf_data(const Evidence& evidence, Bottleneck bottleneck,
                                   const Baseline& base) {
  const Training& training = *evidence.loop->training;
  const LoaderTraits& traits = training.traits;
  const double demand = evidence.loop->demand;
  const double cpu_seconds = ratio(evidence.cpus_busy, training.images_per_s);
  const double free_cpus = std::max(evidence.usable_cpus - evidence.other_cpus, evidence.cpus_busy);
  const double most = std::min(demand, ratio(free_cpus, cpu_seconds));
  AdviceList list(base);

  if (bottleneck == Bottleneck::iops || bottleneck == Bottleneck::bandwidth) {
    const double serial = ratio(1, cpu_seconds);
    list.add_disk(LoaderKind::users, traits.serial_maps.empty() ? most : std::min(most, serial),
                  threshold::kDiskMargin);
    return list.take();
  }
  if (!traits.serial_maps.empty() &&
      (bottleneck == Bottleneck::cpu || bottleneck == Bottleneck::latency)) {
    const double mount_share = evidence.storage ? evidence.storage->share() : 0;
    const double rate =
        mount_share > 0 ? std::min(most, training.images_per_s / mount_share) : most;
    // AUTOTUNE goes no higher than the CPUs, which is too few for calls that sleep.
    const double calls = std::min<double>(
        std::ceil(threshold::kDiskMargin * rate / training.images_per_s), threshold::kMostWorkers);
    const std::string maps = fmt::format("{}", fmt::join(traits.serial_maps, ", "));
    list.add(advice_of(ChangeKind::parallel_map,
                       {{"maps", maps},
                        {"calls", when(bottleneck == Bottleneck::latency, calls)},
                        {"prefetches", traits.prefetches}},
                       LoaderKind::users, rate));
  }
  if (bottleneck == Bottleneck::cpu && traits.serial_maps.empty()) {
    const double cpus = std::ceil(demand * cpu_seconds + evidence.other_cpus);
    if (cpus > evidence.usable_cpus)
      list.add(more_cpus_advice(cpus, evidence.usable_cpus, 0, demand));
  }
  return list.take();
}

}  // namespace feedbench
