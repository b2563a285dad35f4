#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/advice.h"
#include "diagnose/speedup_model.h"
#include "diagnose/training_model.h"
#include "feedbench/decode/transform.h"
#include "feedbench/diagnose/thresholds.h"
#include "feedbench/loader/plan.h"

namespace feedbench {
namespace {

// Opening an image and reading its header costs Python this much, whatever its size.
constexpr double kLeastDecodeSeconds = 0.2e-3;
// To a resize, an output pixel costs as much as this many input pixels: it passes through two
// filters.
constexpr double kOutputPixelWeight = 4;
// Between the steps, the stored image's memory is given back, which takes up to this long.
constexpr double kFreeingSecondsPerPixel = 0.4e-9;
// Copies that keep more of the pixels are not worth their making.
constexpr double kWorthwhilePixelShare = 0.7;
// A step that is given this share of the largest images' pixels works on the stored size.
constexpr double kFullSizeShare = 0.8;
// A new disk answers as a cloud SSD does.
constexpr double kNewDiskSeconds = 0.5e-3;

// Inflating a chunk of one image, and h5py's own work for it, take at least this long.
constexpr double kLeastArraySeconds = 0.1e-3;

Baseline baseline_from(const Evidence& evidence, const Training& training) {
  const Evidence::Storage storage = evidence.storage.value_or(Evidence::Storage());
  Baseline base{
      .images_per_s = training.images_per_s,
      .samples = static_cast<double>(training.samples.value_or(0)),
      .operations_per_image = ratio(storage.operations_per_s, training.images_per_s),
      .bytes_per_image = ratio(storage.bytes_per_s, training.images_per_s),
      .noise = std::max(threshold::kPredictionError, threshold::kGainErrors * training.rate_error),
      .framework = training.traits.framework};
  if (training.uses_gpu && !evidence.least_gpu_busy) base.conditions = {{"gpu-takes"}};
  return base;
}

double cpu_seconds_of(const SampleStep& step) { return step.cpu_ms_per_image.value_or(0) / 1e3; }

class TrainingAdviser {
 public:
  using Setup = TrainingModel::Setup;

  TrainingAdviser(const Result& result, const Evidence& evidence, const Evidence::Loop& loop,
                  Bottleneck bottleneck)
      : result_(result),
        evidence_(evidence),
        loop_(loop),
        training_(*loop.training),
        traits_(training_.traits),
        bottleneck_(bottleneck),
        model_(evidence, loop),
        list_(baseline_from(evidence, training_)) {}

  std::vector<Advice> advise() {
    const bool lacks_cpus =
        has_no_cpu_left(evidence_) || (loop_.queued_for_cpu >= threshold::kWorkersQueued &&
                                       !loop_.workers_are_pinned && training_.workers > 0);
    if (loop_.workers_are_pinned) unpin_workers();
    if (!is_at_a_ceiling(bottleneck_) && !lacks_cpus && bottleneck_ != Bottleneck::unclear)
      add_workers();
    if (!training_.persistent_workers) keep_workers();
    if (training_.speedup_costs) speed_up(*training_.speedup_costs);
    if (traits_.is_in(Container::yolo)) cache_images();
    if (traits_.is_in(Container::arrow) && sleeps_on_storage(evidence_)) keep_in_memory();
    if (traits_.is_in(Container::hdf5)) rechunk();
    resize();
    if (traits_.is_in(Container::class_folders) && traits_.is(Framework::dataloader) &&
        may_wait_for_storage(evidence_))
      pack();
    list_.rank_by_ease();
    if ((has_no_cpu_left(evidence_) || shares_full_cpus(evidence_)) &&
        bottleneck_ == Bottleneck::cpu && !loop_.workers_are_pinned)
      add_cores();
    if (bottleneck_ == Bottleneck::iops || bottleneck_ == Bottleneck::bandwidth) buy_disk();
    return list_.take();
  }

 private:
  Advice predicted(ChangeKind kind, const Figures& figures, const Setup& setup,
                   std::initializer_list<const char*> needed = {}) const {
    return advice_of(kind, figures, LoaderKind::users, model_.rate(setup), needed);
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
    return std::max(std::min(workers, traits_.most_workers.value_or(workers)), training_.workers);
  }

  // A program that has workers already lives with what they do to its samples.
  void add_terms_of_first_workers(Advice& advice) const {
    if (traits_.may_repeat && training_.workers < 2)
      advice.conditions.push_back({"splits-samples"});
    if (traits_.has_generator) advice.conditions.push_back({"seeds-workers"});
  }

  void add_workers() {
    Setup setup = model_.now();
    setup.workers = workers_for(setup);
    if (setup.workers == training_.workers) return;
    Advice advice = predicted(ChangeKind::workers,
                              {{"workers", setup.workers}, {"instead_of", training_.workers}},
                              setup, {"workers"});
    add_terms_of_first_workers(advice);
    list_.add(std::move(advice));
  }

  void unpin_workers() {
    Setup setup = model_.now();
    setup.cpus = result_.machine.usable_cpus;
    list_.add(predicted(ChangeKind::affinity, {{"cpus", setup.cpus}}, setup));
  }

  void keep_workers() {
    if (training_.epoch_start_share < threshold::kEpochStartShare || traits_.follows_epochs) return;
    Setup setup = model_.now();
    setup.restart_seconds = 0;
    list_.add(predicted(ChangeKind::persistent_workers, {{"may_change", traits_.is_hand_written}},
                        setup));
  }

  void speed_up(const SpeedupCosts& costs) {
    Setup setup = sped_up(model_.now(), training_, costs);
    list_.add(predicted(ChangeKind::speedup, {}, setup));
    const std::optional<double> spared = spared_at_reduced_scale(training_, costs);
    if (!spared) return;
    setup.cpu_seconds -= *spared;
    Advice advice = predicted(ChangeKind::speedup, {{"approximate", true}}, setup);
    advice.effects = {{"reduced-scale"}};
    list_.add(std::move(advice));
  }

  Setup without_storage() const {
    Setup setup = model_.now();
    setup.read_seconds = 0;
    setup.iops_rate = setup.bandwidth_rate = std::nullopt;
    return setup;
  }

  // Every rank holds all of them.
  bool fit_in_memory(double bytes_per_image) const {
    const double bytes = bytes_per_image * list_.base().samples * training_.rank_count();
    return bytes > 0 && threshold::kCacheMargin * bytes + training_.memory_bytes <=
                            result_.machine.usable_memory_bytes;
  }

  void cache_images() {
    const auto loading =
        std::ranges::find(training_.steps, SampleStep::kLoadImage, &SampleStep::name);
    if (loading == training_.steps.end() || !loading->output ||
        !fit_in_memory(3 * loading->output->pixels))
      return;
    Setup setup = without_storage();
    for (const SampleStep& step : training_.steps)
      setup.cpu_seconds -= step.may_read() || &step == &*loading ? cpu_seconds_of(step) : 0;
    Advice advice = predicted(
        ChangeKind::memory,
        {{"pixels", true}, {"bytes", 3 * loading->output->pixels * list_.base().samples}}, setup);
    advice.effects = {{"wider-mosaics"}};
    list_.add(std::move(advice));
  }

  void keep_in_memory() {
    if (!fit_in_memory(list_.base().bytes_per_image)) return;
    Advice advice = predicted(ChangeKind::memory, {}, without_storage());
    advice.recipe.id = "keep-in-memory";
    list_.add(std::move(advice));
  }

  // Each sample is read with all others of its chunk.
  void rechunk() {
    const double share = ratio(1, traits_.chunk.at(0));
    if (share >= 1) return;
    Setup setup = model_.now();
    for (const SampleStep& step : training_.steps) {
      if (step.name == SampleStep::kHdf5)
        setup.cpu_seconds -= (1 - share) * std::max(cpu_seconds_of(step) - kLeastArraySeconds, 0.0);
    }
    read_less(share, setup);
    const std::string shape =
        fmt::format("1x{}", fmt::join(std::span(traits_.chunk).subspan(1), "x"));
    list_.add(predicted(ChangeKind::rechunk, {{"instead_of", traits_.chunk[0]}, {"shape", shape}},
                        setup));
  }

  void read_less(double share, Setup& setup) const {
    if (setup.bandwidth_rate) *setup.bandwidth_rate /= share;
    if (bottleneck_ == Bottleneck::bandwidth) setup.read_seconds *= share;
  }

  // Boxes are in pixels of the stored images, unless they are YOLO's.
  bool can_train_on_copies() const {
    return traits_.is_in(Container::yolo) ||
           (!traits_.has_boxes &&
            (traits_.is_in(Container::files) || traits_.is_in(Container::class_folders) ||
             traits_.is_in(Container::tar)));
  }

  void resize() {
    if (!traits_.needed_side || !can_train_on_copies()) return;
    const MeanSize stored = training_.stored_size();
    const int side = *traits_.needed_side;
    const double share = std::pow(ratio(side, stored.shorter_side), 2);
    if (share <= 0 || share > kWorthwhilePixelShare) return;

    Setup setup = model_.now();
    for (const SampleStep& step : training_.steps) {
      const double cpu = cpu_seconds_of(step);
      if (step.may_read()) {
        setup.cpu_seconds -=
            (1 - share) * std::max(cpu - (step.decodes() ? kLeastDecodeSeconds : 0), 0.0);
      } else if (step.name == SampleStep::kRest) {
        setup.cpu_seconds -= (1 - share) * std::min(cpu, kFreeingSecondsPerPixel * stored.pixels);
      } else if (step.input && step.output &&
                 step.input->pixels >= kFullSizeShare * stored.pixels) {
        const double fixed =
            step.output->pixels < step.input->pixels ? kOutputPixelWeight * step.output->pixels : 0;
        setup.cpu_seconds -=
            cpu * (1 - share) * ratio(step.input->pixels, step.input->pixels + fixed);
      }
    }
    read_less(share, setup);
    Advice advice = predicted(ChangeKind::resize,
                              {{"shorter", side},
                               {"container", traits_.container},
                               {"masks", traits_.has_masks && !traits_.is_in(Container::yolo)},
                               {"upright", traits_.turns_upright},
                               {"hand_written", traits_.is_hand_written}},
                              setup, {"shorter"});
    list_.add(std::move(advice));
  }

  // Of the data set: what the workers' shuffle buffers read before an epoch's first batch.
  double share_read_first() const {
    const Unit range{.kind = Unit::Kind::range, .records = 2};
    const double buffers = static_cast<double>(bytes_that_mix({&range, 1}, training_.batch)) *
                           std::max(training_.workers, 1) * training_.rank_count();
    return std::min(ratio(buffers, list_.base().samples * list_.base().bytes_per_image), 1.0);
  }

  Setup with_shards() const {
    Setup setup = model_.now();
    const double iops_rate = ratio(evidence_.storage->probe->iops * threshold::kCloudOperationBytes,
                                   list_.base().bytes_per_image);
    const double first = share_read_first();
    setup.restart_seconds +=
        ratio(first, std::min(iops_rate, setup.bandwidth_rate.value_or(iops_rate)));
    setup.read_seconds = ratio(1 - first, setup.bandwidth_rate.value_or(0));
    // Once the batches come, the ceilings hold back only what is still to be read.
    const auto for_the_rest = [first](double rate) {
      return first < 1 && rate > 0 ? std::optional(rate / (1 - first)) : std::nullopt;
    };
    setup.iops_rate = for_the_rest(iops_rate);
    setup.bandwidth_rate = for_the_rest(setup.bandwidth_rate.value_or(0));
    return setup;
  }

  // Small files cannot show a mount's bandwidth, so the advice then says how much it counts on.
  void pack() {
    if (!evidence_.storage || evidence_.storage->bytes_per_s <= 0) return;
    const Setup setup = with_shards();
    const double bytes_per_s =
        evidence_.storage->bytes_per_s * ratio(model_.rate(setup), training_.images_per_s);
    const Figures figures = {{"format", "tar"},
                             {"bytes_per_s", bytes_per_s},
                             {"largest", Transform::kLargestSide},
                             {"workers", training_.workers},
                             {"batch", training_.batch}};
    Advice advice = predicted(ChangeKind::pack, figures, setup, {"bytes_per_s"});
    advice.effects = {{"shard-order"}};
    if (!model_.now().bandwidth_rate) advice.conditions = {{"mount-delivers", figures}};
    list_.add(std::move(advice));
  }

  void add_cores() {
    Setup setup = model_.now();
    setup.cpus = model_.enough_cpus();
    setup.workers = model_.enough_workers(setup);
    // Ultralytics' limit grows with the CPUs.
    if (traits_.most_workers && (!traits_.is(Framework::ultralytics) || traits_.most_workers == 0))
      setup.workers = std::min(setup.workers, *traits_.most_workers);
    Advice advice =
        more_cpus_advice(setup.cpus, evidence_.usable_cpus, setup.workers, model_.rate(setup));
    add_terms_of_first_workers(advice);
    list_.add(std::move(advice));
  }

  void buy_disk() {
    if (!evidence_.storage) return;
    Setup setup = model_.now();
    setup.iops_rate = setup.bandwidth_rate = std::nullopt;
    setup.read_seconds =
        std::min(setup.read_seconds, kNewDiskSeconds * list_.base().operations_per_image);
    list_.add_disk(LoaderKind::users, model_.rate(setup), threshold::kDiskMargin);
  }

  const Result& result_;
  const Evidence& evidence_;
  const Evidence::Loop& loop_;
  const Training& training_;
  const LoaderTraits& traits_;
  Bottleneck bottleneck_;
  TrainingModel model_;
  AdviceList list_;
};

}  // namespace

std::vector<Advice> advise_training(const Result& result, const Evidence& evidence,
                                    Bottleneck bottleneck) {
  if (!evidence.loop || evidence.is_too_brief || bottleneck == Bottleneck::accelerator) return {};
  if (const Training& training = *evidence.loop->training; training.traits.is(Framework::tf_data))
    return advise_tf_data(evidence, bottleneck, baseline_from(evidence, training));
  if (!evidence.loop->workers_busy) return {};
  return TrainingAdviser(result, evidence, *evidence.loop, bottleneck).advise();
}

}  // namespace feedbench
