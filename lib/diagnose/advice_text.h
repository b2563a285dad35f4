#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

using AdviceSteps = std::vector<AdviceStep>;

inline AdviceStep advice_step(ChangeKind kind, std::string text) {
  return {name_of(kind), std::move(text)};
}

/// Its kind is that of the last step which changes more than the data's place.
Advice advice_of(AdviceSteps steps, LoaderKind loader, std::string how,
                 std::optional<double> images_per_s, bool measured);

/// "Change: measured N images/s, X times as fast."
std::string advice_sentence(const Advice& advice);

AdviceStep shorter_side_step(int side);
/// "Get N CPUs instead of M".
AdviceStep more_cpus_step(double cpus, double instead_of);
/// For a DataLoader on a machine with `cpus`.
Advice more_cpus_advice(LoaderKind loader, double cpus, double instead_of, int workers,
                        double images_per_s);

/// For a disk with at least these ceilings.
Advice disk_advice(LoaderKind loader, double iops, double bytes_per_s, double images_per_s);

/// A line of Python that makes the user's DataLoader with `argument`.
inline std::string data_loader_with(const std::string& argument) {
  return "DataLoader(..., " + argument + ")";
}

}  // namespace feedbench
