#include "diagnose/advice.h"

#include <algorithm>

#include "diagnose/evidence.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

// Up, to two significant digits.
double round_up(double value) {
  if (value <= 0) return 0;
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return std::ceil(value / unit) * unit;
}

std::vector<Statement> effects_of(const AdviceSteps& steps) {
  std::vector<Statement> effects;
  for (const AdviceStep& step : steps) {
    const auto kind = find_named<ChangeKind>(step.kind);
    if (kind == ChangeKind::resize && step.figures.contains("shorter"))
      effects.push_back({"smaller-copies", step.figures});
    if (kind == ChangeKind::decoder) effects.push_back({"smaller-decodes"});
  }
  return effects;
}

}  // namespace

Advice advice_of(AdviceSteps steps, LoaderKind loader, Statement recipe,
                 std::optional<double> images_per_s, bool measured) {
  std::string kind = steps.front().kind;
  for (const AdviceStep& step : steps) {
    if (find_named<ChangeKind>(step.kind) != ChangeKind::move) kind = step.kind;
  }
  std::vector<Statement> effects =
      loader == LoaderKind::users ? effects_of(steps) : std::vector<Statement>();
  return {.kind = kind,
          .images_per_s = images_per_s,
          .measured = measured,
          .steps = std::move(steps),
          .loader = name_of(loader),
          .recipe = std::move(recipe),
          .effects = std::move(effects)};
}

Advice advice_of(ChangeKind kind, const Figures& figures, LoaderKind loader,
                 std::optional<double> images_per_s, std::initializer_list<const char*> needed) {
  Advice advice = advice_of({advice_step(kind, figures)}, loader, {name_of(kind), figures},
                            images_per_s, false);
  for (const char* name : needed) advice.needs[name] = std::get<double>(figures.at(name).value);
  return advice;
}

Advice more_cpus_advice(double cpus, double instead_of, int workers, double images_per_s) {
  return advice_of(ChangeKind::cores,
                   {{"cpus", cpus}, {"instead_of", instead_of}, {"workers", workers}},
                   LoaderKind::users, images_per_s, {"cpus"});
}

Baseline baseline_from(const Result& result, const Pass& pass, std::optional<double> demand) {
  const bool has_epochs = result.data && !result.data->synthetic;
  return {pass.images_per_s(), demand, has_epochs ? static_cast<double>(result.data->samples) : 0,
          ratio(operations_of(pass), pass.images), ratio(bytes_of(pass), pass.images)};
}

void AdviceList::add(Advice advice, const Conversion* conversion) {
  advice.framework = base_.framework;
  advice.conditions.insert(advice.conditions.end(), base_.conditions.begin(),
                           base_.conditions.end());
  if (!advice.images_per_s) return advice_.push_back(std::move(advice));
  double rate = *advice.images_per_s;
  if (base_.demand && rate > *base_.demand) {
    advice.images_per_s = rate = *base_.demand;
    advice.measured = false;
  }
  const double speedup = ratio(rate, base_.images_per_s);
  if (speedup < std::max(threshold::kWorthwhileSpeedup, 1 + base_.noise)) return;
  advice.speedup = speedup;
  if (base_.demand && rate < threshold::kFed * *base_.demand)
    advice.fed_share = rate / *base_.demand;
  if (base_.samples > 0) {
    advice.epoch_seconds = base_.samples / rate;
    if (conversion != nullptr && conversion->seconds_per_image &&
        static_cast<double>(conversion->distinct_images) >=
            std::min<double>(threshold::kFewestConverted, base_.samples)) {
      advice.conversion_seconds = base_.samples * *conversion->seconds_per_image;
      advice.conversion_bytes = base_.samples * conversion->bytes_per_image;
      advice.pays_after_epochs =
          *conversion->seconds_per_image / (1 / base_.images_per_s - 1 / rate);
    }
  }
  advice_.push_back(std::move(advice));
}

void AdviceList::add_disk(LoaderKind loader, double images_per_s, double margin) {
  const double rate = std::min(images_per_s, base_.demand.value_or(images_per_s));
  const double operations =
      std::max(base_.operations_per_image, base_.bytes_per_image / threshold::kCloudOperationBytes);
  const Figures needs = {{"iops", round_up(margin * rate * operations)},
                         {"bytes_per_s", round_up(margin * rate * base_.bytes_per_image)}};
  add(advice_of(ChangeKind::disk, needs, loader, rate, {"iops", "bytes_per_s"}));
}

void AdviceList::rank_by_ease() {
  for (auto next = advice_.begin(); next != advice_.end(); ++next) {
    double best = 0;
    std::for_each(next, advice_.end(),
                  [&](const Advice& one) { best = std::max(best, one.images_per_s.value_or(0)); });
    const auto easiest = std::find_if(next, advice_.end(), [&](const Advice& one) {
      return one.images_per_s.value_or(0) >= threshold::kAboutAsGood * best;
    });
    std::rotate(next, easiest, easiest + 1);
  }
}

AdviceStep resize_step(const Result& result, const Conversion& made) {
  return advice_step(ChangeKind::resize,
                     {{"shorter", when(made.shorter_side > 0, made.shorter_side)},
                      {"size", result.settings.size},
                      {"encodes", made.keyframe_interval > 0}});
}

Statement prepare_command(const Result& result, const Conversion& made,
                          const std::string& destination) {
  if (!made.resized) {
    const bool repacks = made.packed && result.data && result.data->format != made.reader;
    return {repacks ? "prepare" : "copy", {{"to", destination}, {"format", made.reader}}};
  }
  const DataShape data = result.data.value_or(DataShape());
  const bool encodes = made.keyframe_interval > 0;
  return {"prepare",
          {{"to", destination},
           {"format", encodes       ? data.format
                      : made.packed ? made.reader
                                    : name_of(BuiltInReader::resized)},
           {"shorter", when(made.shorter_side > 0, made.shorter_side)},
           {"size", result.settings.size},
           {"fit", result.settings.fit},
           {"keyframes", when(encodes, made.keyframe_interval)},
           {"frame_step", when(data.frame_step > 1, data.frame_step)}}};
}

Statement statement_of(const Result& result, const Advice& advice) {
  return {"advice",
          {{"advice", &advice - result.advice.data()},
           {"loader", advice.loader},
           {"measured", advice.measured},
           {"images_per_s", advice.images_per_s},
           {"speedup", advice.speedup},
           {"fed_share", advice.fed_share}}};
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
