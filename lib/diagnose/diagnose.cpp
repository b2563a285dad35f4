#include "feedbench/diagnose/diagnose.h"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/advice.h"
#include "diagnose/rules.h"
#include "diagnose/thresholds.h"
#include "diagnose/warnings.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// One H100 on ResNet-50 in MLPerf Storage: 400 images in 224 ms. The yardstick when none is given.
constexpr double kYardstickImagesPerSecond = 400 / 0.224;

std::string feeding_sentence(const Result& result, const Pass& pass) {
  const std::string rate = format_count(pass.images_per_s());
  if (!pass.step_ms || !pass.accelerator_utilization) {
    if (!pass.decodes()) return fmt::format("That is {} samples/s, without decoding.", rate);
    const double share = pass.images_per_s() / kYardstickImagesPerSecond;
    return share < 1
               ? fmt::format("At {} images/s this feeds {} of one H100 on ResNet-50.", rate,
                             format_percent(share))
               : fmt::format("At {} images/s this feeds {:.1f} H100s on ResNet-50.", rate, share);
  }
  const double alone = 20 * *pass.step_ms / 1e3;
  const std::string name = result.settings.accelerator.empty()
                               ? fmt::format("a step of {} ms", format_count(*pass.step_ms))
                               : result.settings.accelerator;
  return fmt::format(
      "At {} images/s this feeds {} of {}: 20 iterations take {} with the data layer and {} "
      "without.",
      rate, format_percent(*pass.accelerator_utilization), name,
      format_seconds(ratio(alone, *pass.accelerator_utilization)), format_seconds(alone));
}

std::string advice_sentence(const Advice& advice) {
  return fmt::format("{}: {} {} images/s, {:.1f} times as fast.", advice.change,
                     advice.measured ? "measured" : "predicted",
                     format_count(advice.images_per_s.value_or(0)), advice.speedup.value_or(0));
}

void add_pytorch_workers(const Result& result, const Pass& base, Verdict& verdict) {
  const Pass* shape = diagnostic_of(result, base, PassRole::pytorch);
  if (shape == nullptr || shape->images == 0 || base.limit() == Bottleneck::unclear) return;
  const std::string measured =
      fmt::format("A PyTorch-style loader measured {} images/s on {} worker{}",
                  format_count(shape->images_per_s()), shape->threads_used,
                  shape->threads_used == 1 ? "" : "s");
  const Bottleneck limit = base.limit();
  const bool capped =
      limit == Bottleneck::iops || limit == Bottleneck::bandwidth || limit == Bottleneck::metadata;
  const double wanted = demand_of(base).value_or(kYardstickImagesPerSecond);
  const double target = capped ? std::min(base.images_per_s(), wanted) : wanted;
  // At a cap, waiting for reads comes from the cap, and more workers would only wait longer.
  const bool at_cap = capped && shape->images_per_s() >= threshold::kAtCeiling * target;
  const double workers = shape->threads_used;
  const double per_worker =
      shape->images_per_s() /
      (shape->limit() == Bottleneck::cpu ? std::min(workers, shape->usable_cpus) : workers);
  verdict.pytorch_workers =
      at_cap ? shape->threads_used : static_cast<int>(std::ceil(ratio(target, per_worker)));
  verdict.sentences.push_back(
      at_cap ? measured + "; more would not help on this mount."
             : fmt::format("{}, and would need {} to {}.", measured, *verdict.pytorch_workers,
                           target < wanted ? "reach the mount's ceiling" : "keep up"));
}

Verdict verdict_of(const Result& result, const Case& baseline) {
  const Pass& pass = baseline.typical();
  Verdict verdict{pass.bottleneck, {pass.evidence}};
  if (pass.images == 0) return verdict;
  verdict.sentences.push_back(feeding_sentence(result, pass));
  if (result.data && !result.data->synthetic) {
    verdict.epoch_seconds = ratio(result.data->samples, pass.images_per_s());
    verdict.sentences.push_back(fmt::format("An epoch of {}{} images takes {}.",
                                            result.data->samples_estimated ? "about " : "",
                                            format_count(static_cast<double>(result.data->samples)),
                                            format_seconds(*verdict.epoch_seconds)));
  }
  if (const Advice* advice = simplest_good_advice(result.advice))
    verdict.sentences.push_back(advice_sentence(*advice));
  add_pytorch_workers(result, pass, verdict);
  if (const auto& live = result.live) {
    verdict.sentences.push_back(
        fmt::format("With {} streams at {} fps, {} of {} frames were late, and latency was {} ms "
                    "(p99 {} ms); the machine holds {} such streams.",
                    live->streams, format_count(live->fps), live->late_frames, live->frames,
                    format_count(live->latency_ms_p50), format_count(live->latency_ms_p99),
                    live->streams_held));
  }
  return verdict;
}

// Nothing has been tried on a watched program's data, so its fixes have no rates.
std::string usual_fix(Bottleneck bottleneck, const Evidence& evidence) {
  switch (bottleneck) {
    case Bottleneck::iops:
      return "Pack the files into shards, or get a disk with more IOPS.";
    case Bottleneck::metadata:
      return "Pack the files into shards.";
    case Bottleneck::bandwidth:
      return "Resize the images ahead of time, or get a disk with more bandwidth.";
    case Bottleneck::latency:
      return "Use more workers, or pack the files into shards.";
    case Bottleneck::cpu:
      return evidence.cpu_share() < threshold::kHasRoom
                 ? "Use more workers, or resize the images ahead of time."
                 : "Resize the images ahead of time, or get more CPUs.";
    default:
      return "";
  }
}

Verdict verdict_of(const Result& result, const Watched& watched) {
  const Evidence evidence = evidence_of(result, watched);
  const Finding finding = judge(evidence);
  Verdict verdict{name_of(finding.bottleneck), {finding.sentence}};
  if (const std::string fix = usual_fix(finding.bottleneck, evidence); !fix.empty())
    verdict.sentences.push_back(fix +
                                " 'feedbench run' on the data measures what each fix would give.");
  return verdict;
}

void judge_pass(const Result& result, Pass& pass) {
  const Probe* probe = result.probe_of(pass.mount);
  if (probe != nullptr && pass.cache_state() != CacheState::warm) {
    pass.iops_share = ratio(operations_of(pass), pass.seconds * probe->iops);
    pass.bandwidth_share = ratio(bytes_of(pass), pass.seconds * probe->bytes_per_s);
    if (probe->opens_per_s > 0)
      pass.open_share = ratio(pass.files_opened, pass.seconds * probe->opens_per_s);
  }
  Finding finding = judge(evidence_of(result, pass));
  pass.bottleneck = name_of(finding.bottleneck);
  pass.evidence = std::move(finding.sentence);
  pass.warnings = warnings_of(result, pass);
}

}  // namespace

bool needs_ceilings(const Result& result) {
  if (!result.watched || result.watched->mounts.empty()) return false;
  const Evidence evidence = evidence_of(result, *result.watched);
  return evidence.too_little.empty() && !evidence.storage && sleeps_on_storage(evidence) &&
         judge(evidence).bottleneck == Bottleneck::unclear;
}

std::optional<Case> baseline_of(const Result& result) {
  const std::vector<Case> cases = cases_of(result);
  if (cases.empty()) return std::nullopt;
  return cases.front();
}

void diagnose(Result& result) {
  for (Pass& pass : result.passes) judge_pass(result, pass);
  if (const auto baseline = baseline_of(result)) {
    result.advice = advise(result, *baseline);
    result.verdict = verdict_of(result, *baseline);
  } else if (result.watched) {
    result.verdict = verdict_of(result, *result.watched);
  }
}

}  // namespace feedbench
