#include "diagnose/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/advice_text.h"
#include "diagnose/evidence.h"
#include "diagnose/thresholds.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// Cloud disks count a large read once per this many bytes.
constexpr double kCloudOperationBytes = 256 << 10;

}  // namespace

double AdviceList::samples() const {
  return result_.data && !result_.data->synthetic ? static_cast<double>(result_.data->samples) : 0;
}

void AdviceList::add(Advice advice, const Conversion* conversion) {
  if (!advice.images_per_s) return advice_.push_back(std::move(advice));
  double rate = *advice.images_per_s;
  if (demand_ && rate > *demand_) {
    advice.images_per_s = rate = *demand_;
    advice.measured = false;
  }
  const double speedup = ratio(rate, base_.images_per_s());
  if (speedup < threshold::kWorthwhileSpeedup) return;
  advice.speedup = speedup;
  if (samples() > 0) {
    advice.epoch_seconds = samples() / rate;
    if (conversion != nullptr) {
      advice.conversion_seconds = samples() * conversion->seconds_per_image;
      advice.conversion_bytes = samples() * conversion->bytes_per_image;
      advice.pays_after_epochs =
          conversion->seconds_per_image / (1 / base_.images_per_s() - 1 / rate);
    }
  }
  advice_.push_back(std::move(advice));
}

void AdviceList::add_disk(LoaderKind loader, double images_per_s) {
  const double rate = std::min(images_per_s, demand_.value_or(images_per_s));
  const double operations = ratio(operations_of(base_), base_.images);
  const double bytes = ratio(bytes_of(base_), base_.images);
  add(disk_advice(loader, rate * std::max(operations, bytes / kCloudOperationBytes), rate * bytes,
                  rate));
}

AdviceStep resize_step(const Result& result, const Conversion& made) {
  return advice_step(ChangeKind::resize,
                     made.shorter_side > 0
                         ? fmt::format("resize to a shorter side of {}", made.shorter_side)
                         : "resize to " + result.settings.size);
}

std::string prepare_command(const Result& result, const Conversion& made,
                            const std::string& destination) {
  if (!made.resized)
    return made.packed && result.data && result.data->format != made.reader
               ? fmt::format("feedbench prepare DATA {} --format {}", destination, made.reader)
               : "cp -r DATA " + destination;
  const std::string size =
      made.shorter_side > 0
          ? fmt::format("--shorter {}", made.shorter_side)
          : fmt::format("--size {} --fit {}", result.settings.size, result.settings.fit);
  return fmt::format("feedbench prepare DATA {} --format {} {}", destination,
                     made.packed ? made.reader : name_of(BuiltInReader::resized), size);
}

const Advice* simplest_good_advice(const std::vector<Advice>& advice, LoaderKind loader) {
  const auto applies = [&](const Advice& one) {
    return find_named<LoaderKind>(one.loader) == loader;
  };
  const auto uses_memory = [](const Advice& one) {
    return find_named<ChangeKind>(one.kind) == ChangeKind::memory;
  };
  // Every new process has to fill memory again, so it counts only if nothing on disk is good
  // enough.
  const auto is_needless = [&](const Advice& one) {
    const double enough =
        std::min(threshold::kGoodEnoughSpeedup, threshold::kAboutAsGood * one.speedup.value_or(0));
    return uses_memory(one) && std::any_of(advice.begin(), advice.end(), [&](const Advice& other) {
             return applies(other) && other.measured && !uses_memory(other) &&
                    other.speedup >= enough;
           });
  };
  const Advice* chosen = nullptr;
  double about_as_good = 0;
  for (const Advice& one : advice) {
    if (!applies(one) || !one.images_per_s || is_needless(one)) continue;
    if (chosen == nullptr) {
      chosen = &one;
      about_as_good = threshold::kAboutAsGood * *one.images_per_s;
    } else if (one.measured && *one.images_per_s >= about_as_good &&
               one.steps.size() < chosen->steps.size()) {
      chosen = &one;
    }
  }
  return chosen;
}

}  // namespace feedbench
