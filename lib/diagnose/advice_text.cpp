#include "diagnose/advice_text.h"

#include <fmt/format.h>

#include "feedbench/core/text.h"

namespace feedbench {
namespace {

// Up, to two significant digits.
double round_up(double value) {
  if (value <= 0) return 0;
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return std::ceil(value / unit) * unit;
}

}  // namespace

Advice advice_of(AdviceSteps steps, LoaderKind loader, std::string how,
                 std::optional<double> images_per_s, bool measured) {
  Advice advice{.kind = steps.front().kind,
                .images_per_s = images_per_s,
                .measured = measured,
                .loader = name_of(loader),
                .how = std::move(how)};
  std::vector<std::string> texts;
  for (const AdviceStep& step : steps) {
    texts.push_back(step.text);
    if (find_named<ChangeKind>(step.kind) != ChangeKind::move) advice.kind = step.kind;
  }
  advice.change = join_words(texts, "and");
  advice.change[0] = static_cast<char>(std::toupper(advice.change[0]));
  advice.steps = std::move(steps);
  return advice;
}

std::string advice_sentence(const Advice& advice) {
  const auto loader = find_named<LoaderKind>(advice.loader);
  const char* with = loader == LoaderKind::feedbench ? " with feedbench's loader" : "";
  return fmt::format("{}: {} {} images/s{}, {:.1f} times as fast{}.", advice.change,
                     advice.measured ? "measured" : "predicted",
                     format_count(advice.images_per_s.value_or(0)), with,
                     advice.speedup.value_or(0), loader == LoaderKind::pytorch ? " as that" : "");
}

AdviceStep shorter_side_step(int side) {
  return advice_step(ChangeKind::resize, fmt::format("resize to a shorter side of {}", side));
}

AdviceStep more_cpus_step(double cpus, double instead_of) {
  return advice_step(ChangeKind::cores, fmt::format("get {} CPUs instead of {}", format_count(cpus),
                                                    format_count(instead_of)));
}

Advice more_cpus_advice(LoaderKind loader, double cpus, double instead_of, int workers,
                        double images_per_s) {
  Advice advice =
      advice_of({more_cpus_step(cpus, instead_of)}, loader,
                "on such a machine, " + data_loader_with(fmt::format("num_workers={}", workers)),
                images_per_s, false);
  advice.needs["cpus"] = cpus;
  return advice;
}

Advice disk_advice(LoaderKind loader, double iops, double bytes_per_s, double images_per_s) {
  iops = round_up(iops);
  bytes_per_s = round_up(bytes_per_s);
  const std::string text = fmt::format("get a disk with {} IOPS and {}/s", format_count(iops),
                                       format_bytes(bytes_per_s));
  Advice advice = advice_of({advice_step(ChangeKind::disk, text)}, loader,
                            "copy DATA there, and check the disk with feedbench probe DIR",
                            images_per_s, false);
  advice.needs = {{"iops", iops}, {"bytes_per_s", bytes_per_s}};
  return advice;
}

}  // namespace feedbench
