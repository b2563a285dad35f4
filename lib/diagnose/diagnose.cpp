#include "feedbench/diagnose/diagnose.h"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/advice.h"
#include "diagnose/advice_text.h"
#include "diagnose/object_store.h"
#include "diagnose/rules.h"
#include "diagnose/video.h"
#include "diagnose/warnings.h"
#include "diagnose/watch_verdict.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

// One H100 on ResNet-50 in MLPerf Storage: 400 images in 224 ms. The yardstick when none is given.
constexpr double kYardstickImagesPerSecond = 400 / 0.224;

// A pass over the whole of a tiny set is its epoch.
bool says_too_little(const Result& result, const Pass& pass) {
  return pass.is_tiny() && !pass.is_users_loader() &&
         !(result.data && pass.images + pass.skipped >= result.data->samples);
}

std::string whose(const Pass& pass) {
  return pass.is_users_loader() ? "your loader" : "feedbench's loader";
}

std::string feeding_sentence(const Result& result, const Pass& pass) {
  const std::string rate = format_count(pass.images_per_s());
  if (!pass.decodes() && !pass.step_ms)
    return fmt::format("That is {} samples/s for {}, without decoding.", rate, whose(pass));
  const std::string start = fmt::format("At {} images/s {} feeds", rate, whose(pass));
  if (!pass.step_ms || !pass.accelerator_utilization) {
    const double share = pass.images_per_s() / kYardstickImagesPerSecond;
    return share < 1 ? fmt::format("{} {} of one H100 on ResNet-50.", start, format_percent(share))
                     : fmt::format("{} {:.1f} H100s on ResNet-50.", start, share);
  }
  const double alone = 20 * *pass.step_ms / 1e3;
  const double busy = evidence_of(result, pass).consumer_busy.value_or(0);
  const std::string name = result.settings.accelerator.empty()
                               ? fmt::format("a step of {} ms", format_count(*pass.step_ms))
                               : result.settings.accelerator;
  return fmt::format("{} {} of {}: 20 iterations take {} with the data layer and {} without.",
                     start, format_percent(busy), name, format_seconds(ratio(alone, busy)),
                     format_seconds(alone));
}

// The workers that keep up, or that reach the mount's ceiling if that comes first.
int pytorch_workers(const Pass& base, const Pass& pytorch) {
  const double wanted = demand_of(base).value_or(kYardstickImagesPerSecond);
  const bool capped = is_at_a_ceiling(base.limit());
  const double target = capped ? std::min(base.images_per_s(), wanted) : wanted;
  // At a cap, waiting for reads comes from the cap, and more workers would only wait longer.
  if (capped && pytorch.images_per_s() >= threshold::kAtCeiling * target)
    return pytorch.threads_used;
  const double workers = pytorch.threads_used;
  const double each =
      pytorch.images_per_s() /
      (pytorch.limit() == Bottleneck::cpu ? std::min(workers, pytorch.usable_cpus) : workers);
  return static_cast<int>(std::ceil(ratio(target, each)));
}

std::string pytorch_outlook(Bottleneck limit, const Pass& base, const Pass& pytorch) {
  switch (limit) {
    case Bottleneck::accelerator:
      return "which is enough for the step";
    case Bottleneck::cpu:
      if (is_at_a_ceiling(base.limit()) || pytorch_workers(base, pytorch) <= pytorch.usable_cpus)
        return "limited by the CPU";
      return fmt::format("limited by the CPU: it would need {} CPUs to keep up",
                         pytorch_workers(base, pytorch));
    case Bottleneck::latency:
      return "limited by the latency of its reads";
    case Bottleneck::unclear:
      return "with a limit that is unclear";
    default:
      return "limited by the mount: more workers would not help";
  }
}

void add_pytorch(const Result& result, const Pass& base, const Pass& pytorch, Verdict& verdict) {
  const std::optional<double> demand = demand_of(base);
  const Bottleneck limit = demand && pytorch.images_per_s() >= threshold::kFed * *demand
                               ? Bottleneck::accelerator
                               : pytorch.limit();
  verdict.pytorch = {std::min(pytorch.images_per_s(), demand.value_or(pytorch.images_per_s())),
                     name_of(limit)};
  if (base.limit() != Bottleneck::unclear) verdict.pytorch_workers = pytorch_workers(base, pytorch);
  verdict.sentences.push_back(
      fmt::format("A usual PyTorch loader, at best and without augmentation, gives {} images/s on "
                  "{} worker{}, {}.",
                  format_count(pytorch.images_per_s()), pytorch.threads_used,
                  pytorch.threads_used == 1 ? "" : "s", pytorch_outlook(limit, base, pytorch)));
  if (const Advice* advice = simplest_good_advice(result.advice, LoaderKind::pytorch))
    verdict.sentences.push_back(advice_sentence(*advice));
}

const Pass* pytorch_pass_of(const Result& result, const Pass& base) {
  const Pass* pass = diagnostic_of(result, base, PassRole::pytorch);
  return pass != nullptr && pass->images > 0 && !says_too_little(result, *pass) ? pass : nullptr;
}

std::vector<Advice> advice_for(const Result& result, const Pass& base) {
  if (says_too_little(result, base) || !result.cameras.empty()) return {};
  std::vector<Advice> advice =
      base.is_users_loader() ? advise_users_loader(result, base) : advise_feedbench(result, base);
  if (const Pass* pytorch = pytorch_pass_of(result, base)) {
    for (Advice& more : advise_pytorch(result, base, *pytorch)) advice.push_back(std::move(more));
  }
  std::stable_sort(advice.begin(), advice.end(), [](const Advice& a, const Advice& b) {
    return a.images_per_s > b.images_per_s;
  });
  return advice;
}

double bytes_of(const DataShape& data) {
  return static_cast<double>(data.samples) * data.mean_bytes;
}

void add_epochs(const Result& result, const DataShape& data, const Pass& pass, Verdict& verdict) {
  const auto seconds_at = [&](const Pass& other) {
    return ratio(data.samples,
                 std::min(other.images_per_s(), demand_of(pass).value_or(other.images_per_s())));
  };
  const auto usable = [&](PassRole role) {
    const Pass* other = diagnostic_of(result, pass, role);
    return other != nullptr && !other->is_tiny() ? other : nullptr;
  };
  const std::string images = fmt::format("{}{} images", data.samples_estimated ? "about " : "",
                                         format_count(static_cast<double>(data.samples)));
  const std::string bytes = format_bytes(bytes_of(data));
  verdict.fits_in_memory = fits_in_memory(result);
  if (result.is_object_store(pass.mount)) {
    verdict.epoch_seconds = verdict.later_epoch_seconds = ratio(data.samples, pass.images_per_s());
    verdict.sentences.push_back(
        fmt::format("An epoch of {} takes {}, and so do later ones: each fetches the {} again.",
                    images, format_seconds(*verdict.epoch_seconds), bytes));
    return add_epoch_cost(result, data, pass, verdict);
  }
  const bool is_warm = pass.cache_state() == CacheState::warm ||
                       (pass.cache_state() == CacheState::unproven && !asks_for_cold(result));
  if (is_warm && verdict.fits_in_memory == false) {
    const Pass* cold = usable(PassRole::cold);
    if (cold != nullptr) verdict.epoch_seconds = verdict.later_epoch_seconds = seconds_at(*cold);
    verdict.sentences.push_back(fmt::format(
        "But {} take {}, which does not fit in memory, so every epoch reads from storage: {}.",
        images, bytes,
        cold != nullptr
            ? fmt::format("at the {} images/s of a cold pass, it takes up to {}",
                          format_count(cold->images_per_s()), format_seconds(seconds_at(*cold)))
            : "a cold run shows how long that takes"));
    return;
  }
  verdict.epoch_seconds = ratio(data.samples, pass.images_per_s());
  std::string later;
  if (verdict.fits_in_memory == false) {
    verdict.later_epoch_seconds = verdict.epoch_seconds;
    later = fmt::format(", and so do later ones: its {} do not fit in memory", bytes);
  } else if (verdict.fits_in_memory && is_warm) {
    verdict.later_epoch_seconds = verdict.epoch_seconds;
    later = fmt::format(" once its {} are in memory, where they fit", bytes);
  } else if (const Pass* warm = usable(PassRole::decode_only);
             warm != nullptr && verdict.fits_in_memory) {
    verdict.later_epoch_seconds = std::min(seconds_at(*warm), *verdict.epoch_seconds);
    later = fmt::format("; its {} fit in memory, so later ones can take {}", bytes,
                        format_seconds(*verdict.later_epoch_seconds));
  }
  verdict.sentences.push_back(fmt::format("An epoch of {} takes {}{}.", images,
                                          format_seconds(*verdict.epoch_seconds), later));
}

void add_label_files(const Result& result, const DataShape& data, const Pass& pass,
                     Verdict& verdict) {
  const Probe* probe = result.probe_of(pass.mount);
  const double files_per_s = probe == nullptr                     ? 0
                             : result.is_object_store(pass.mount) ? probe->iops
                                                                  : probe->files_per_s;
  const Bottleneck limit = pass.limit();
  const bool matters = files_per_s > 0
                           ? pass.images_per_s() >= threshold::kLabelFileShare * files_per_s
                           : limit == Bottleneck::latency || limit == Bottleneck::metadata;
  if (!matters && limit != Bottleneck::iops) return;
  const std::string cost =
      files_per_s > 0
          ? fmt::format(", which takes {} more at this mount's {} files/s",
                        format_seconds(ratio(data.samples, files_per_s)), format_count(files_per_s))
          : "";
  verdict.sentences.push_back(fmt::format(
      "A YOLO loader also opens a label file per image{}: once if it caches them, as Ultralytics "
      "does, or else in every epoch.",
      cost));
}

Verdict verdict_of(const Result& result, const Pass& pass) {
  Verdict verdict{pass.bottleneck, {pass.evidence}};
  if (result.live && !result.cameras.empty())
    return {result.live->limit, camera_sentences(result, *result.live)};
  if (pass.images == 0) return verdict;
  if (says_too_little(result, pass)) {
    verdict.sentences.push_back(
        fmt::format("A pass of {} images is too small for an epoch's time or for advice: run with "
                    "more --seconds or --samples.",
                    pass.images));
    return verdict;
  }
  verdict.sentences.push_back(feeding_sentence(result, pass));
  if (result.data && pass.frames_decoded)
    verdict.sentences.push_back(keyframe_sentence(*result.data, pass));
  if (result.data && !result.data->synthetic) add_epochs(result, *result.data, pass, verdict);
  if (result.data && result.data->label_file_per_image)
    add_label_files(result, *result.data, pass, verdict);
  if (const Advice* advice = simplest_good_advice(
          result.advice, pass.is_users_loader() ? LoaderKind::users : LoaderKind::feedbench))
    verdict.sentences.push_back(advice_sentence(*advice));
  if (const auto& live = result.live) {
    verdict.sentences.push_back(
        fmt::format("With {} streams at {} fps, {} of {} frames were late, and latency was {} ms "
                    "(p99 {} ms); the machine holds {} such streams.",
                    live->streams, format_count(live->fps), live->late_frames, live->frames,
                    format_count(live->latency_ms_p50), format_count(live->latency_ms_p99),
                    live->streams_held));
  }
  if (const Pass* pytorch = pytorch_pass_of(result, pass))
    add_pytorch(result, pass, *pytorch, verdict);
  if (!pass.is_users_loader())
    verdict.sentences.emplace_back(
        "Your own loader may be several times slower: 'feedbench watch -- python train.py' "
        "measures it.");
  return verdict;
}

void judge_pass(const Result& result, Pass& pass) {
  const Probe* probe = result.probe_of(pass.mount);
  if (probe != nullptr && pass.cache_state() != CacheState::warm && !mixes_mounts(result, pass)) {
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
  return evidence.too_little.empty() && evidence.probe == nullptr && waits_for_storage(evidence) &&
         judge(evidence).bottleneck == Bottleneck::unclear;
}

std::optional<bool> fits_in_memory(const Result& result) {
  if (!result.data || result.data->synthetic || result.machine.usable_memory_bytes <= 0)
    return std::nullopt;
  return bytes_of(*result.data) <= threshold::kMemoryForData * result.machine.usable_memory_bytes;
}

std::optional<Case> baseline_of(const Result& result) {
  const std::vector<Case> cases = cases_of(result);
  if (cases.empty()) return std::nullopt;
  return cases.front();
}

void diagnose(Result& result) {
  for (Pass& pass : result.passes) judge_pass(result, pass);
  if (const auto baseline = baseline_of(result)) {
    result.advice = advice_for(result, baseline->typical());
    result.verdict = verdict_of(result, baseline->typical());
  } else if (result.watched) {
    diagnose_watched(result, *result.watched);
  }
}

}  // namespace feedbench
