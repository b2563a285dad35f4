// Advice for loaders whose workers each read and decode one image at a time.

#include "diagnose/advice.h"
#include "diagnose/evidence.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

// The rate at which the CPU time of `pass` would fill `cpus`.
double rate_on_cpus(const Pass& pass, double cpus) {
  return ratio(1e3 * threshold::kWorkersEfficiency * cpus, pass.cpu_ms_per_image());
}

void add_more_workers(const Pass& pass, LoaderKind loader, std::optional<double> demand,
                      AdviceList& list) {
  const double each = ratio(pass.images_per_s(), pass.threads_used);
  double most = std::max(rate_on_cpus(pass, pass.usable_cpus),
                         threshold::kWorkersEfficiency * each * pass.usable_cpus);
  most = std::min(most, demand.value_or(most));
  if (const double share = std::max(pass.iops_share, pass.bandwidth_share).value_or(0); share > 0)
    most = std::min(most, pass.images_per_s() / share);
  const int ranks = ranks_of(pass);
  const int workers = static_cast<int>(
      std::min<double>(std::ceil(ratio(most, each * ranks)), threshold::kMostWorkers));
  if (workers * ranks <= pass.threads_used) return;
  list.add(advice_of(ChangeKind::workers, {{"workers", workers}, {"several_ranks", ranks > 1}},
                     loader, std::min(most, workers * ranks * each), {"workers"}));
}

void add_more_cpus(const Pass& pass, AdviceList& list) {
  const double cpus = 2 * std::ceil(pass.usable_cpus);
  list.add(
      more_cpus_advice(cpus, pass.usable_cpus, static_cast<int>(cpus), rate_on_cpus(pass, cpus)));
}

bool fills_the_cpus(const Pass& pass) {
  return !leaves_cpus_to_spin(pass.threads_used, pass.usable_cpus) &&
         pass.cpu_seconds >= threshold::kAtCeiling * pass.seconds * pass.usable_cpus;
}

bool wants_more_workers(const Pass& pass) {
  return pass.limit() == Bottleneck::latency ||
         (pass.limit() == Bottleneck::cpu && !fills_the_cpus(pass));
}

// By its slowest pass, over the other's fastest.
bool clearly_gains(const Case& trial, const Case& before) {
  if (trial.passes.empty() || before.passes.empty()) return false;
  const bool is_repeated = std::min(trial.passes.size(), before.passes.size()) > 1;
  return trial.passes.front()->images_per_s() >=
         (is_repeated ? threshold::kWorthwhileSpeedup : threshold::kPlainSpeedup) *
             before.passes.back()->images_per_s();
}

// A trial counts if its last step helped, and no other did better with the same kinds of step.
std::vector<Advice> advise_from_trials(const Result& result, const Pass& base) {
  std::map<std::string, double> rates;
  std::map<std::string, Case> rows;
  for (const Case& row : cases_of(result))
    rates[row.typical().reader] = row.images_per_s(), rows[row.typical().reader] = row;
  std::map<std::string, const Trial*> by_kinds;
  for (const Trial& trial : result.trials) {
    if (trial.steps.empty() || !clearly_gains(rows[trial.reader], rows[trial.builds_on])) continue;
    std::string kinds;
    for (const AdviceStep& step : trial.steps) kinds += step.kind + " ";
    const Trial*& fastest = by_kinds[kinds];
    if (fastest == nullptr || rates[trial.reader] > rates[fastest->reader]) fastest = &trial;
  }
  AdviceList list(baseline_from(result, base, std::nullopt));
  for (const auto& [kinds, trial] : by_kinds)
    list.add(advice_of(trial->steps, LoaderKind::users, {"tried", {{"code", trial->how}}},
                       rates[trial->reader], true));
  return list.take();
}

Statement line_for_our_loader(const Result& result, const Pass& base) {
  std::string size = result.settings.size;
  if (const std::size_t cross = size.find('x'); cross != std::string::npos)
    size.replace(cross, 1, ", ");
  const double share = result.settings.crop_share;
  return {"loader",
          {{"batch", base.batch},
           {"size", size},
           {"fit", result.settings.fit},
           {"augments", !result.settings.augment.empty()},
           {"crop_share", when(share < 1, share)}}};
}

}  // namespace

std::vector<Advice> advise_pytorch(const Result& result, const Pass& base, const Pass& pytorch) {
  AdviceList list(baseline_from(result, pytorch, demand_of(base)));
  if (!base.is_tiny())
    list.add(advice_of({advice_step(ChangeKind::loader)}, LoaderKind::pytorch,
                       line_for_our_loader(result, base), base.images_per_s(), true));
  for (const Pass& pass : result.passes) {
    const Conversion* made = result.conversion_of(pass.reader, pass.mount);
    if (!pass.has_role(PassRole::pytorch) || made == nullptr || !made->resized ||
        (pass.mount != pytorch.mount && result.capabilities_of(pytorch.mount).takes_writes) ||
        pass.is_tiny())
      continue;
    AdviceSteps steps = {resize_step(result, *made)};
    if (pass.mount != pytorch.mount)
      steps.push_back(advice_step(ChangeKind::move, {{"mount", pass.mount}}));
    list.add(advice_of(std::move(steps), LoaderKind::pytorch, prepare_command(result, *made, "OUT"),
                       pass.images_per_s(), true),
             made);
  }
  if (wants_more_workers(pytorch))
    add_more_workers(pytorch, LoaderKind::pytorch, demand_of(base), list);
  return list.take();
}

std::vector<Advice> advise_users_loader(const Result& result, const Pass& base) {
  if (base.limit() == Bottleneck::accelerator || base.images == 0) return {};
  if (!result.trials.empty()) return advise_from_trials(result, base);
  AdviceList list(baseline_from(result, base, demand_of(base)));
  if (wants_more_workers(base)) add_more_workers(base, LoaderKind::users, demand_of(base), list);
  if (base.limit() == Bottleneck::cpu && fills_the_cpus(base)) add_more_cpus(base, list);
  if ((base.limit() == Bottleneck::iops || base.limit() == Bottleneck::bandwidth) &&
      result.capabilities_of(base.mount).takes_writes)
    list.add_disk(LoaderKind::users,
                  threshold::kDiskShareOfDecoding * rate_on_cpus(base, base.usable_cpus));
  if (base.limit() == Bottleneck::cpu || base.limit() == Bottleneck::bandwidth) {
    list.add(advice_of({advice_step(ChangeKind::resize, {{"untried", true}})}, LoaderKind::users,
                       {"tune"}, std::nullopt, false));
  }
  return list.take();
}

}  // namespace feedbench
