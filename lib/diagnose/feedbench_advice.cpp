#include <algorithm>

#include "diagnose/advice.h"
#include "diagnose/evidence.h"
#include "feedbench/diagnose/thresholds.h"
#include "feedbench/readers/format.h"

namespace feedbench {
namespace {

// A window below the largest NFS read wastes round trips. The advised one was Linux's before 5.4.
constexpr int kSmallReadAheadKib = 1024;
constexpr int kAdvisedReadAheadKib = 15360;

std::string title_of(const std::string& reader) {
  const auto format = find_format(reader);
  return format ? format_of(*format).title : reader;
}

constexpr LoaderKind kOurs = LoaderKind::feedbench;

class FeedbenchAdviser {
 public:
  FeedbenchAdviser(const Result& result, const Pass& base)
      : result_(result),
        base_(base),
        limit_(base_.limit()),
        is_in_store_(!result.capabilities_of(base.mount).takes_writes),
        cases_(cases_of(result)),
        list_(baseline_from(result, base, demand_of(base))) {}

  std::vector<Advice> advise() {
    if (limit_ == Bottleneck::accelerator || base_.images == 0) return {};
    for (const Case& other : cases_) {
      if (other.typical().batch == base_.batch && &other.typical() != &base_ &&
          !other.typical().is_tiny())
        convert(other.typical());
    }
    if (limit_ == Bottleneck::latency) deepen();
    if (limit_ == Bottleneck::cpu) add_cores();
    if (is_in_store_) {
      advise_on_remote_data(result_, base_, list_);
    } else if (limit_ == Bottleneck::iops || limit_ == Bottleneck::bandwidth) {
      buy_disk();
    }
    raise_read_ahead();
    return list_.take();
  }

 private:
  // What gives the row of `pass`.
  Statement how_to_get(const Pass& pass, const Conversion* made) const {
    if (made == nullptr) return {pass.reader != base_.reader ? "reader" : "copy", {{"to", "OUT"}}};
    if (find_named<BuiltInReader>(pass.reader) == BuiltInReader::memory_decoded) return {"pixels"};
    return prepare_command(result_, *made, pass.reads_memory() ? "/dev/shm/OUT" : "OUT");
  }

  Advice measured_by(const Pass& pass, const Conversion* made, AdviceSteps steps) const {
    return advice_of(std::move(steps), kOurs, how_to_get(pass, made), pass.images_per_s(), true);
  }

  void convert(const Pass& pass) {
    const Conversion* made = result_.conversion_of(pass.reader, pass.mount);
    const Conversion* base_made = result_.conversion_of(base_.reader, base_.mount);
    const bool in_memory = made != nullptr && pass.reads_memory();
    // A warm row against a cold one has memory's speed. On another mount, such as tmpfs, that holds
    // if the data fits; on this one it is only the page cache.
    const bool is_warmer =
        pass.cache_state() == CacheState::warm && base_.cache_state() != CacheState::warm;
    if (!in_memory && is_warmer && pass.mount == base_.mount) return;
    const bool fits = made == nullptr || !(in_memory || is_warmer) ||
                      list_.base().samples * made->bytes_per_image <=
                          threshold::kMemoryForData * result_.machine.usable_memory_bytes;

    AdviceSteps steps;
    if (made == nullptr && pass.reader != base_.reader)
      steps.push_back(advice_step(ChangeKind::reader, {{"reader", pass.reader}}));
    const bool encodes = made != nullptr && made->keyframe_interval > 0;
    if (made != nullptr && made->resized && base_.frames_decoded && !encodes)
      steps.push_back(advice_step(ChangeKind::extract));
    if (made != nullptr && made->resized && (base_made == nullptr || !base_made->resized))
      steps.push_back(resize_step(result_, *made));
    if (encodes && find_named<BuiltInReader>(pass.reader) == BuiltInReader::video_keyframes)
      steps.push_back(advice_step(ChangeKind::keyframes, {{"interval", made->keyframe_interval}}));
    if (made != nullptr && made->packed && !encodes && pass.reader != base_.reader)
      steps.push_back(advice_step(ChangeKind::pack, {{"format", title_of(pass.reader)}}));
    if (in_memory) {
      const bool as_pixels =
          find_named<BuiltInReader>(pass.reader) == BuiltInReader::memory_decoded;
      steps.push_back(advice_step(ChangeKind::memory, {{"pixels", as_pixels}}));
    }
    if (!in_memory && pass.mount != base_.mount) {
      if (!steps.empty() && made != nullptr) predict_here(pass, *made, steps);
      steps.push_back(advice_step(ChangeKind::move, {{"mount", pass.mount}}));
    }
    if (fits && !steps.empty()) list_.add(measured_by(pass, made, std::move(steps)), made);
  }

  // The copies ran on another mount, so for this one there is only what its ceilings allow.
  void predict_here(const Pass& pass, const Conversion& made, const AdviceSteps& steps) {
    const Probe* probe = result_.probe_of(base_.mount);
    if (probe == nullptr || probe->data_share.value_or(1) < threshold::kDataAgrees ||
        result_.conversion_of(pass.reader, base_.mount) != nullptr)
      return;
    if (is_in_store_) {
      // Smaller files take as many requests.
      if (!made.packed) return;
      const Advice on_disk = measured_by(pass, &made, steps);
      return list_.add(packed_in_store(on_disk, *probe, made.bytes_per_image), &made);
    }
    double rate = std::min(pass.images_per_s(), ratio(probe->bytes_per_s, made.bytes_per_image));
    if (!made.packed) {
      rate = std::min(rate, probe->iops / result_.data.value_or(DataShape()).files_per_sample());
      // One open per image remains, and as many reads in flight.
      if (limit_ == Bottleneck::latency || limit_ == Bottleneck::metadata)
        rate = std::min(rate, base_.images_per_s());
    }
    list_.add(advice_of(steps, kOurs, how_to_get(pass, &made), rate, false), &made);
  }

  void deepen() {
    const Pass* deeper = diagnostic_of(result_, base_, PassRole::deeper);
    if (deeper == nullptr || deeper->is_tiny()) return;
    const int depth = deeper->depth / ranks_of(*deeper);
    Advice advice = advice_of(
        ChangeKind::depth,
        {{"depth", depth}, {"engine", deeper->engine}, {"several_ranks", ranks_of(base_) > 1}},
        kOurs, deeper->images_per_s(), {"depth"});
    advice.measured = true;
    list_.add(std::move(advice));
  }

  void add_cores() {
    const double used = std::min<double>(base_.threads_used, base_.usable_cpus);
    const bool has_idle_cpus = base_.threads_used + 0.5 <= base_.usable_cpus;
    const double cpus = has_idle_cpus ? base_.usable_cpus : 2 * used;
    const Pass* io = diagnostic_of(result_, base_, PassRole::io_only);
    if (io == nullptr || base_.busy(Stage::wait_input) > threshold::kDecodersStarved) return;
    if (base_.lock_wait_share >= threshold::kLockedOut) return;
    // Its groups cannot keep even these busy.
    if (base_.frames_decoded && base_.working_share() < threshold::kDecodersBusy) return;
    const Figures figures = {
        {"cpus", cpus},
        {"instead_of", used},
        {"threads", std::ceil(cpus / ranks_of(base_))},
        {"several_ranks", ranks_of(base_) > 1},
        {"are_idle", has_idle_cpus},
        {"is_quota", base_.throttled_seconds > threshold::kThrottled * base_.seconds}};
    // With idle CPUs, reading runs beside the decoders for free; with none it takes its share.
    const double linear = std::min(base_.images_per_s() * ratio(cpus, used),
                                   ratio(cpus * 1e3, base_.cpu_ms_per_image()));
    // Reading arrays includes inflating them, which more CPUs speed up until the mount is full.
    const bool inflates =
        result_.data && result_.data->samples_in_chunk && io->limit() == Bottleneck::cpu;
    const double most_read =
        io->images_per_s() /
        (inflates
             ? std::max({used / cpus, io->bandwidth_share.value_or(0), io->iops_share.value_or(0)})
             : 1);
    list_.add(advice_of(ChangeKind::cores, figures, kOurs, std::min(linear, most_read), {"cpus"}));
  }

  void buy_disk() {
    const Pass* decoding = diagnostic_of(result_, base_, PassRole::decode_only);
    double usable = decoding != nullptr ? threshold::kDiskShareOfDecoding * decoding->images_per_s()
                                        : threshold::kDiskGain * base_.images_per_s();
    // With nothing to decode, it is for all that the accelerators take and the CPUs can read.
    if (const auto demand = demand_of(base_); demand && !base_.decodes())
      usable = std::min(*demand, ratio(1e3 * base_.usable_cpus, base_.cpu_ms_per_image()));
    // A disk with the figures that this one has already would change nothing.
    const Probe* probe = result_.probe_of(base_.mount);
    const Baseline& now = list_.base();
    if (probe != nullptr && usable * now.bytes_per_image <= probe->bytes_per_s &&
        usable * now.operations_per_image <= probe->iops)
      return;
    list_.add_disk(LoaderKind::feedbench, usable,
                   now.demand && usable >= *now.demand ? threshold::kDiskHeadroom : 1);
  }

  // Our engines ask for whole files, but a loader that reads in small pieces gets one window per
  // round trip.
  void raise_read_ahead() {
    const Mount* mount = result_.mount_of(base_.mount);
    if (mount == nullptr || !mount->nfs || !mount->read_ahead_kb || limit_ == Bottleneck::cpu)
      return;
    const double read_bytes = ratio(base_.bytes_read, base_.files_opened);
    if (*mount->read_ahead_kb >= kSmallReadAheadKib ||
        read_bytes / 1024 < 2 * *mount->read_ahead_kb)
      return;
    list_.add(advice_of(ChangeKind::read_ahead,
                        {{"kib", kAdvisedReadAheadKib}, {"instead_of", mount->read_ahead_kb}},
                        kOurs, std::nullopt));
  }

  const Result& result_;
  const Pass& base_;
  Bottleneck limit_;
  bool is_in_store_;
  std::vector<Case> cases_;
  AdviceList list_;
};

}  // namespace

std::vector<Advice> advise_feedbench(const Result& result, const Pass& base) {
  return FeedbenchAdviser(result, base).advise();
}

}  // namespace feedbench
