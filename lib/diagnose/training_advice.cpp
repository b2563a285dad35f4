#include "diagnose/advice.h"
#include "diagnose/training_model.h"
#include "feedbench/decode/transform.h"
#include "feedbench/diagnose/thresholds.h"

namespace feedbench {
namespace {

// Opening an image and reading its header costs Python this much, whatever its size.
constexpr double kLeastDecodeSeconds = 0.2e-3;
// To a resize, an output pixel costs as much as this many input pixels: it passes through two
// filters.
constexpr double kOutputPixelWeight = 4;
// Copies that keep more of the pixels are not worth their making.
constexpr double kWorthwhilePixelShare = 0.7;
// A step that is given this share of the largest images' pixels works on the stored size.
constexpr double kFullSizeShare = 0.8;
// A new disk has room above the rate, and answers as a cloud SSD does.
constexpr double kDiskMargin = 1.25;
constexpr double kNewDiskSeconds = 0.5e-3;

Baseline baseline_from(const Evidence& evidence, const Training& training) {
  const Evidence::Storage storage = evidence.storage.value_or(Evidence::Storage());
  return {training.images_per_s, std::nullopt, static_cast<double>(training.samples.value_or(0)),
          ratio(storage.operations_per_s, training.images_per_s),
          ratio(storage.bytes_per_s, training.images_per_s)};
}

class TrainingAdviser {
 public:
  using Setup = TrainingModel::Setup;

  TrainingAdviser(const Result& result, const Evidence& evidence, const Evidence::Loop& loop,
                  Bottleneck bottleneck)
      : result_(result),
        evidence_(evidence),
        loop_(loop),
        training_(*loop.training),
        bottleneck_(bottleneck),
        model_(evidence, loop),
        list_(baseline_from(evidence, training_)) {}

  std::vector<Advice> advise() {
    const bool lacks_cpus =
        has_no_cpu_left(evidence_) ||
        (loop_.queued_for_cpu >= threshold::kWorkersQueued && !loop_.workers_are_pinned);
    if (loop_.workers_are_pinned) unpin_workers();
    if (!is_at_a_ceiling(bottleneck_) && !lacks_cpus && bottleneck_ != Bottleneck::unclear)
      add_workers();
    if (!training_.persistent_workers) keep_workers();
    resize();
    for (const SampleStep& step : training_.steps) move_transform(step);
    if (sleeps_on_storage(evidence_)) pack();
    list_.rank_by_ease();
    if (has_no_cpu_left(evidence_) && !loop_.workers_are_pinned) add_cores();
    if (bottleneck_ == Bottleneck::iops || bottleneck_ == Bottleneck::bandwidth) buy_disk();
    return list_.take();
  }

 private:
  void add(ChangeKind kind, const Figures& figures, const Setup& setup,
           std::initializer_list<const char*> needed = {}) {
    list_.add(advice_of(kind, figures, LoaderKind::users, model_.rate(setup), needed));
  }

  // As many as help, and as /dev/shm can take.
  int workers_for(const Setup& setup) const {
    int workers = model_.enough_workers(setup);
    if (training_.shm_bytes && training_.batch_bytes > 0) {
      const double each =
          training_.batch_bytes * std::max(training_.prefetch, 2) * training_.rank_count();
      workers = static_cast<int>(
          std::min<double>(workers, threshold::kShmShare * *training_.shm_bytes / each));
    }
    return std::max(workers, training_.workers);
  }

  void add_workers() {
    Setup setup = model_.now();
    setup.workers = workers_for(setup);
    if (setup.workers == training_.workers) return;
    add(ChangeKind::workers, {{"workers", setup.workers}, {"instead_of", training_.workers}}, setup,
        {"workers"});
  }

  void unpin_workers() {
    Setup setup = model_.now();
    setup.cpus = result_.machine.usable_cpus;
    add(ChangeKind::affinity, {{"cpus", setup.cpus}}, setup);
  }

  void keep_workers() {
    if (training_.epoch_start_share < threshold::kEpochStartShare) return;
    Setup setup = model_.now();
    setup.restart_seconds = 0;
    add(ChangeKind::persistent_workers, {}, setup);
  }

  // Only a transform that leaves type and size alone can go without breaking the batches.
  void move_transform(const SampleStep& step) {
    if (!step.keeps_form) return;
    const double cpu_ms = step.cpu_ms_per_image.value_or(0);
    const double blocked_ms = step.blocked_ms_per_image.value_or(0);
    Setup setup = model_.now();
    setup.cpu_seconds -= cpu_ms / 1e3;
    setup.elsewhere_seconds -= blocked_ms / 1e3;
    add(ChangeKind::transform, {{"step", step.name}, {"waits", blocked_ms > cpu_ms}}, setup);
  }

  // The shorter side that serves every step which shrinks the images; 0 if none does.
  int needed_shorter_side() const {
    double smallest = 0;
    double largest = 0;
    for (const SampleStep& step : training_.steps) {
      if (!step.input || !step.output || step.output->pixels >= step.input->pixels) continue;
      smallest =
          smallest == 0 ? step.output->shorter_side : std::min(smallest, step.output->shorter_side);
      largest = std::max(largest, step.output->shorter_side);
    }
    return std::max(shorter_side_for_crop(static_cast<int>(std::lround(smallest))),
                    static_cast<int>(std::lround(largest)));
  }

  void resize() {
    MeanSize stored;
    for (const SampleStep& step : training_.steps) {
      if (step.input && step.input->pixels > stored.pixels) stored = *step.input;
    }
    const int side = needed_shorter_side();
    const double share = std::pow(ratio(side, stored.shorter_side), 2);
    if (side == 0 || share > kWorthwhilePixelShare) return;

    Setup setup = model_.now();
    for (const SampleStep& step : training_.steps) {
      const double cpu = step.cpu_ms_per_image.value_or(0) / 1e3;
      if (step.may_read()) {
        setup.cpu_seconds -=
            (1 - share) * std::max(cpu - (step.decodes() ? kLeastDecodeSeconds : 0), 0.0);
      } else if (step.input && step.output &&
                 step.input->pixels >= kFullSizeShare * stored.pixels) {
        const double fixed =
            step.output->pixels < step.input->pixels ? kOutputPixelWeight * step.output->pixels : 0;
        setup.cpu_seconds -=
            cpu * (1 - share) * ratio(step.input->pixels, step.input->pixels + fixed);
      }
    }
    if (setup.bandwidth_rate) *setup.bandwidth_rate /= share;
    if (bottleneck_ == Bottleneck::bandwidth) setup.read_seconds *= share;
    add(ChangeKind::resize, {{"shorter", side}}, setup, {"shorter"});
  }

  // Small files cannot show a mount's bandwidth, so the advice then says how much it counts on.
  void pack() {
    if (!evidence_.storage || evidence_.storage->bytes_per_s <= 0) return;
    Setup setup = model_.now();
    setup.iops_rate.reset();
    setup.read_seconds = ratio(1, setup.bandwidth_rate.value_or(0));
    const double bytes_per_s =
        evidence_.storage->bytes_per_s * ratio(model_.rate(setup), training_.images_per_s);
    const Figures figures = {{"format", "tar"}, {"bytes_per_s", bytes_per_s}};
    Advice advice = advice_of(ChangeKind::pack, figures, LoaderKind::users, model_.rate(setup),
                              {"bytes_per_s"});
    if (!setup.bandwidth_rate) advice.conditions = {{"mount-delivers", figures}};
    list_.add(std::move(advice));
  }

  void add_cores() {
    Setup setup = model_.now();
    setup.cpus = model_.enough_cpus();
    setup.workers = model_.enough_workers(setup);
    list_.add(
        more_cpus_advice(setup.cpus, evidence_.usable_cpus, setup.workers, model_.rate(setup)));
  }

  void buy_disk() {
    if (!evidence_.storage) return;
    Setup setup = model_.now();
    setup.iops_rate = setup.bandwidth_rate = std::nullopt;
    setup.read_seconds =
        std::min(setup.read_seconds, kNewDiskSeconds * list_.base().operations_per_image);
    list_.add_disk(LoaderKind::users, model_.rate(setup), kDiskMargin);
  }

  const Result& result_;
  const Evidence& evidence_;
  const Evidence::Loop& loop_;
  const Training& training_;
  Bottleneck bottleneck_;
  TrainingModel model_;
  AdviceList list_;
};

}  // namespace

std::vector<Advice> advise_training(const Result& result, const Evidence& evidence,
                                    Bottleneck bottleneck) {
  if (!evidence.loop || !evidence.loop->workers_busy || evidence.is_too_brief ||
      bottleneck == Bottleneck::accelerator)
    return {};
  return TrainingAdviser(result, evidence, *evidence.loop, bottleneck).advise();
}

}  // namespace feedbench
