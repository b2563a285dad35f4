#include "feedbench/diagnose/diagnose.h"

#include <algorithm>

#include "diagnose/advice.h"
#include "diagnose/rules.h"
#include "diagnose/storage.h"
#include "feedbench/diagnose/prices.h"
#include "feedbench/diagnose/thresholds.h"
#include "feedbench/diagnose/words.h"

namespace feedbench {
namespace {

// One H100 on ResNet-50 in MLPerf Storage: 400 images in 224 ms. The yardstick when none is given.
constexpr double kYardstickImagesPerSecond = 400 / 0.224;

constexpr std::uint64_t kWastefulChunkSamples = 4;

// A pass over the whole of a tiny set is its epoch.
bool says_too_little(const Result& result, const Pass& pass) {
  return pass.is_tiny() && !pass.is_users_loader() &&
         !(result.data && pass.images + pass.skipped >= result.data->samples);
}

Statement feeding_of(const Result& result, const Pass& pass) {
  Figures figures = {{"images_per_s", pass.images_per_s()},
                     {"users_loader", pass.is_users_loader()}};
  const bool are_arrays = result.data && result.data->are_arrays_as_stored();
  if ((!pass.decodes() || are_arrays) && !pass.step_ms) return {"undecoded-rate", figures};
  if (!pass.step_ms || !pass.accelerator_utilization) {
    figures["h100s"] = pass.images_per_s() / kYardstickImagesPerSecond;
    return {"feeds-yardstick", figures};
  }
  const double alone = 20 * *pass.step_ms / 1e3;
  double busy = pass.accelerator_busy.value_or(0);
  // Another loader's start is a large part of its pass, and of the rate beside this figure.
  if (const double overall = ratio(*pass.step_ms, pass.batch_ms()); pass.is_users_loader()) {
    if (overall < threshold::kAboutAsGood * busy)
      figures["first_seconds"] = pass.first_batch_ms / 1e3;
    busy = std::min(overall, 1.0);
  }
  const std::string& name = result.settings.accelerator;
  figures.insert({{"busy", busy},
                  {"accelerator", when(!name.empty(), name)},
                  {"step_ms", pass.step_ms},
                  {"seconds", ratio(alone, busy)},
                  {"seconds_alone", alone}});
  return {"feeds-step", figures};
}

void add_best_advice(const Result& result, LoaderKind loader, Verdict& verdict) {
  if (const Advice* advice = simplest_good_advice(result.advice, loader))
    verdict.statements.push_back(statement_of(result, *advice));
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

void add_pytorch(const Result& result, const Pass& base, const Pass& pytorch, Verdict& verdict) {
  const std::optional<double> demand = demand_of(base);
  const Bottleneck limit = demand && pytorch.images_per_s() >= threshold::kFed * *demand
                               ? Bottleneck::accelerator
                               : pytorch.limit();
  verdict.pytorch = {std::min(pytorch.images_per_s(), demand.value_or(pytorch.images_per_s())),
                     name_of(limit)};
  const int workers = pytorch_workers(base, pytorch);
  if (base.limit() != Bottleneck::unclear) verdict.pytorch_workers = workers;
  const bool lacks_cpus = !is_at_a_ceiling(base.limit()) && workers > pytorch.usable_cpus;
  verdict.statements.push_back({"pytorch",
                                {{"images_per_s", pytorch.images_per_s()},
                                 {"workers", pytorch.threads_used},
                                 {"limit", name_of(limit)},
                                 {"needs_cpus", when(lacks_cpus, workers)}}});
  add_best_advice(result, LoaderKind::pytorch, verdict);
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

void add_requests(const Result& result, const DataShape& data, const Pass& pass, Verdict& verdict) {
  verdict.requests_per_epoch = std::round(static_cast<double>(data.reads_per_epoch) *
                                          ratio(operations_of(pass), pass.files_opened));
  if (result.capabilities_of(pass.mount).charges_for_requests)
    verdict.dollars_per_epoch = dollars_for_gets(*verdict.requests_per_epoch);
  const double listing = data.list_requests.value_or(0);
  verdict.statements.push_back({"epoch-requests",
                                {{"requests", verdict.requests_per_epoch},
                                 {"list_requests", listing},
                                 {"dollars", verdict.dollars_per_epoch},
                                 {"list_dollars", when(verdict.dollars_per_epoch.has_value(),
                                                       std::max(dollars_for_lists(listing), 0.01))},
                                 {"prices", kPricesOf}}});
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
  Statement epoch{
      "epoch",
      {{"images", data.samples}, {"estimated", data.samples_estimated}, {"bytes", bytes_of(data)}}};
  const std::optional<bool> fits = verdict.fits_in_memory = fits_in_memory(result);
  const bool is_warm = pass.cache_state() == CacheState::warm ||
                       (pass.cache_state() == CacheState::unproven && !asks_for_cold(result));
  const bool is_fetched = !result.capabilities_of(pass.mount).is_cached_here;
  verdict.epoch_seconds = ratio(data.samples, pass.images_per_s());
  if (!is_fetched && is_warm && fits == false) {
    epoch.id = "epochs-are-cold";
    const Pass* cold = usable(PassRole::cold);
    if (cold != nullptr) epoch.figures["images_per_s"] = cold->images_per_s();
    verdict.epoch_seconds = verdict.later_epoch_seconds =
        cold != nullptr ? std::optional(seconds_at(*cold)) : std::nullopt;
  } else if (is_fetched || fits == false || (fits && is_warm)) {
    verdict.later_epoch_seconds = verdict.epoch_seconds;
    epoch.figures["later"] = is_fetched ? "fetched" : fits == false ? "cold" : "same";
  } else if (const Pass* warm = usable(PassRole::decode_only); warm != nullptr && fits) {
    verdict.later_epoch_seconds = std::min(seconds_at(*warm), *verdict.epoch_seconds);
  }
  epoch.figures.insert(
      {{"seconds", verdict.epoch_seconds}, {"later_seconds", verdict.later_epoch_seconds}});
  verdict.statements.push_back(epoch);
  if (pass.requests) add_requests(result, data, pass, verdict);
}

void add_label_files(const Result& result, const DataShape& data, const Pass& pass,
                     Verdict& verdict) {
  const Probe* probe = result.probe_of(pass.mount);
  const double files_per_s = probe == nullptr ? 0
                             : result.capabilities_of(pass.mount).counts_requests
                                 ? probe->iops
                                 : probe->tiny_files_per_s.value_or(probe->files_per_s.value_or(0));
  const Bottleneck limit = pass.limit();
  const bool matters = files_per_s > 0
                           ? pass.images_per_s() >= threshold::kLabelFileShare * files_per_s
                           : limit == Bottleneck::latency || limit == Bottleneck::metadata;
  if (!matters && limit != Bottleneck::iops) return;
  verdict.statements.push_back(
      {"label-files",
       {{"files_per_s", when(files_per_s > 0, files_per_s)},
        {"seconds", when(files_per_s > 0, ratio(data.samples, files_per_s))}}});
}

Figures figures_of(const LiveStreams& live) {
  const bool has_detector = live.times && live.times->step_ms > 0;
  return {{"streams", live.streams},
          {"fps", live.fps},
          {"frames", live.frames},
          {"late_frames", live.late_frames},
          {"keeps_up", live.keeps_up()},
          {"latency_ms_p50", live.latency_ms_p50},
          {"latency_ms_p99", live.latency_ms_p99},
          {"held", live.streams_held},
          {"batch", when(has_detector, live.batch)},
          {"limit", live.limit}};
}

Verdict verdict_on_cameras(const Result& result, const LiveStreams& live) {
  const FrameTimes times = live.times.value_or(FrameTimes());
  const Statement spent{"frame-times",
                        {{"thread_wait_ms", times.thread_wait_ms},
                         {"decode_ms", times.decode_ms},
                         {"resize_ms", times.resize_ms},
                         {"detector_wait_ms", times.detector_wait_ms},
                         {"step_ms", when(times.step_ms > 0, times.step_ms)}}};
  Statement held{"cameras-held"};
  for (const LiveStreams& one : result.cameras)
    held.parts.push_back({"held-at-batch", figures_of(one)});
  return {live.limit, "cameras", figures_of(live), {{"cameras", figures_of(live)}, spent, held}};
}

Verdict verdict_of(const Result& result, const Pass& pass) {
  if (result.live && !result.cameras.empty()) return verdict_on_cameras(result, *result.live);
  Verdict verdict{pass.bottleneck, pass.rule, pass.figures, {{pass.rule, pass.figures}}};
  std::vector<Statement>& said = verdict.statements;
  if (pass.images == 0) return verdict;
  const bool is_tiny = says_too_little(result, pass);
  said.push_back(is_tiny ? Statement{"tiny-pass", {{"images", pass.images}}}
                         : feeding_of(result, pass));
  // With a preset, the question is about the machine, and its answer comes first.
  const std::vector<Statement> on_storage = add_storage(result, verdict);
  const bool leads = result.workload && !result.workload->name.empty();
  said.insert(leads ? said.begin() : said.end(), on_storage.begin(), on_storage.end());
  if (!result.checkpoints.empty()) said.push_back(statement_of(typical_of(result.checkpoints)));
  if (is_tiny) return verdict;
  if (const auto& data = result.data) {
    if (pass.frames_decoded)
      said.push_back({"group-cost",
                      {{"interval", std::round(data->keyframe_interval.value_or(0))},
                       {"decoded_per_image", pass.frames_decoded_per_image()}}});
    if (data->has_masks) said.push_back({"with-masks"});
    if (data->samples_in_chunk >= kWastefulChunkSamples)
      said.push_back(
          {"chunk-cost", {{"samples", data->samples_in_chunk}, {"format", data->format}}});
    if (!data->synthetic) add_epochs(result, *data, pass, verdict);
    if (data->label_file_per_image) add_label_files(result, *data, pass, verdict);
  }
  add_best_advice(result, pass.is_users_loader() ? LoaderKind::users : LoaderKind::feedbench,
                  verdict);
  if (result.live) said.push_back({"streams", figures_of(*result.live)});
  if (const Pass* pytorch = pytorch_pass_of(result, pass))
    add_pytorch(result, pass, *pytorch, verdict);
  if (!pass.is_users_loader() && !leads) said.push_back({"try-watch"});
  return verdict;
}

void judge_pass(const Result& result, Pass& pass) {
  const Probe* probe = result.probe_of(pass.mount);
  if (probe != nullptr && pass.cache_state() != CacheState::warm && !mixes_mounts(result, pass)) {
    pass.iops_share = ratio(operations_of(pass), pass.seconds * probe->iops);
    pass.bandwidth_share = ratio(bytes_of(pass), pass.seconds * probe->bytes_per_s);
    if (probe->opens_per_s > 0)
      pass.open_share = ratio(pass.files_opened, pass.seconds * *probe->opens_per_s);
  }
  const Evidence evidence = evidence_of(result, pass);
  pass.accelerator_busy = evidence.consumer_busy;
  Finding finding = judge(evidence);
  pass.bottleneck = name_of(finding.bottleneck);
  pass.rule = std::move(finding.statement.id);
  pass.figures = std::move(finding.statement.figures);
  pass.warnings.clear();
  for (const char* id : warnings_of(result, pass)) pass.warnings.push_back(words_for({id}));
}

}  // namespace

bool needs_ceilings(const Result& result) {
  if (!result.watched || result.watched->mounts.empty()) return false;
  const Evidence evidence = evidence_of(result, *result.watched);
  const Bottleneck limit = judge(evidence).bottleneck;
  return !evidence.is_too_brief && evidence.probe == nullptr && may_wait_for_storage(evidence) &&
         (limit == Bottleneck::unclear || limit == Bottleneck::cpu);
}

std::optional<bool> fits_in_memory(const Result& result) {
  if (!result.data || result.data->synthetic || result.machine.usable_memory_bytes <= 0)
    return std::nullopt;
  return bytes_of(*result.data) <= threshold::kMemoryForData * result.machine.usable_memory_bytes;
}

void diagnose(Result& result) {
  for (Pass& pass : result.passes) judge_pass(result, pass);
  // The first row stands for the data as the user has it.
  if (const std::vector<Case> cases = cases_of(result); !cases.empty()) {
    result.advice = advice_for(result, cases[0].typical());
    result.verdict = verdict_of(result, cases[0].typical());
  } else if (result.watched) {
    diagnose_watched(result, *result.watched);
  }
  put_into_words(result);
}

}  // namespace feedbench
