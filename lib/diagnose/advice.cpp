#include "diagnose/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "diagnose/evidence.h"
#include "diagnose/thresholds.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/format.h"

namespace feedbench {
namespace {

// Cloud disks count a large read once per this many bytes.
constexpr double kCloudOperationBytes = 256 << 10;
// A window below the largest NFS read wastes round trips. The advised one was Linux's before 5.4.
constexpr int kSmallReadAheadKib = 1024;
constexpr int kAdvisedReadAheadKib = 15360;

using Steps = std::vector<AdviceStep>;

// Up, to two significant digits.
double round_up(double value) {
  if (value <= 0) return 0;
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return std::ceil(value / unit) * unit;
}

AdviceStep step(ChangeKind kind, std::string text) { return {name_of(kind), std::move(text)}; }

// Its kind is that of the last step which changes more than the data's place.
Advice advice_of(Steps steps, std::optional<double> images_per_s, bool measured) {
  Advice advice{.kind = steps.front().kind, .images_per_s = images_per_s, .measured = measured};
  std::vector<std::string> texts;
  for (const AdviceStep& one : steps) {
    texts.push_back(one.text);
    if (find_named<ChangeKind>(one.kind) != ChangeKind::move) advice.kind = one.kind;
  }
  advice.change = join_words(texts, "and");
  advice.change[0] = static_cast<char>(std::toupper(advice.change[0]));
  advice.steps = std::move(steps);
  return advice;
}

std::string shards_of(const std::string& reader) {
  const auto format = find_format(reader);
  return (format ? format_of(*format).title : reader) + " shards";
}

class Adviser {
 public:
  Adviser(const Result& result, const Case& baseline)
      : result_(result),
        base_(baseline.typical()),
        limit_(base_.limit()),
        cases_(cases_of(result)) {}

  std::vector<Advice> advise() {
    if (limit_ == Bottleneck::accelerator || base_.images == 0) return {};
    for (const Case& other : cases_) {
      if (other.typical().batch == base_.batch && &other.typical() != &base_)
        convert(other.typical());
    }
    if (limit_ == Bottleneck::latency) deepen();
    if (limit_ == Bottleneck::cpu) add_cores();
    if (limit_ == Bottleneck::iops || limit_ == Bottleneck::bandwidth) buy_disk();
    raise_read_ahead();
    std::stable_sort(advice_.begin(), advice_.end(), [](const Advice& a, const Advice& b) {
      return a.images_per_s > b.images_per_s;
    });
    return advice_;
  }

 private:
  // Of a synthetic set, nobody runs epochs.
  double samples() const {
    return result_.data && !result_.data->synthetic ? static_cast<double>(result_.data->samples)
                                                    : 0;
  }

  void add(Advice advice, const Conversion* conversion = nullptr) {
    double rate = advice.images_per_s.value_or(0);
    if (const auto demand = demand_of(base_); demand && rate > *demand) {
      advice.images_per_s = rate = *demand;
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
                      samples() * made->bytes_per_image <=
                          threshold::kMemoryForData * result_.machine.usable_memory_bytes;

    Steps steps;
    if (made == nullptr && pass.reader != base_.reader)
      steps.push_back(step(ChangeKind::reader, fmt::format("use the {} reader", pass.reader)));
    if (made != nullptr && made->resized && (base_made == nullptr || !base_made->resized))
      steps.push_back(step(ChangeKind::resize, "resize to " + result_.settings.size));
    if (made != nullptr && made->packed && pass.reader != base_.reader)
      steps.push_back(step(ChangeKind::pack, "pack into " + shards_of(pass.reader)));
    if (in_memory) {
      const bool as_pixels =
          find_named<BuiltInReader>(pass.reader) == BuiltInReader::memory_decoded;
      steps.push_back(step(ChangeKind::memory,
                           as_pixels ? "hold the decoded pixels in memory" : "hold in memory"));
    }
    if (!in_memory && pass.mount != base_.mount) {
      if (!steps.empty() && made != nullptr) predict_here(pass, *made, steps);
      steps.push_back(step(ChangeKind::move, "move to " + pass.mount));
    }
    if (fits && !steps.empty()) add(advice_of(std::move(steps), pass.images_per_s(), true), made);
  }

  // The copies ran on another mount, so for this one there is only what its ceilings allow.
  void predict_here(const Pass& pass, const Conversion& made, const Steps& steps) {
    const Probe* probe = result_.probe_of(base_.mount);
    if (probe == nullptr || result_.conversion_of(pass.reader, base_.mount) != nullptr) return;
    double rate = std::min(pass.images_per_s(), ratio(probe->bytes_per_s, made.bytes_per_image));
    if (!made.packed) {
      rate = std::min(rate, probe->iops);
      // One open per image remains, and as many reads in flight.
      if (limit_ == Bottleneck::latency || limit_ == Bottleneck::metadata)
        rate = std::min(rate, base_.images_per_s());
    }
    add(advice_of(steps, rate, false), &made);
  }

  void deepen() {
    const Pass* deeper = diagnostic_of(result_, base_, PassRole::deeper);
    if (deeper == nullptr) return;
    const std::string text = fmt::format("keep {} reads in flight (--engine {} --depth {})",
                                         deeper->depth, deeper->engine, deeper->depth);
    Advice advice = advice_of({step(ChangeKind::depth, text)}, deeper->images_per_s(), true);
    advice.needs["depth"] = deeper->depth;
    add(std::move(advice));
  }

  void add_cores() {
    const double used = std::min<double>(base_.threads_used, base_.usable_cpus);
    const bool has_idle_cpus = base_.threads_used + 0.5 <= base_.usable_cpus;
    const double cpus = has_idle_cpus ? base_.usable_cpus : 2 * used;
    const Pass* io = diagnostic_of(result_, base_, PassRole::io_only);
    if (io == nullptr || base_.busy(Stage::wait_input) > threshold::kDecodersStarved) return;
    const std::string change =
        has_idle_cpus ? fmt::format("decode on all {} CPUs (--threads {})", format_count(cpus),
                                    std::ceil(cpus))
        : base_.throttled_seconds > threshold::kThrottled * base_.seconds
            ? fmt::format("raise the CPU quota from {} to {} CPUs", format_count(used),
                          format_count(cpus))
            : fmt::format("get {} CPUs instead of {}", format_count(cpus), format_count(used));
    // With idle CPUs, reading runs beside the decoders for free; with none it takes its share.
    const double linear = std::min(base_.images_per_s() * ratio(cpus, used),
                                   ratio(cpus * 1e3, base_.cpu_ms_per_image()));
    Advice advice =
        advice_of({step(ChangeKind::cores, change)}, std::min(linear, io->images_per_s()), false);
    advice.needs["cpus"] = cpus;
    add(std::move(advice));
  }

  void buy_disk() {
    const Pass* decoding = diagnostic_of(result_, base_, PassRole::decode_only);
    const double usable = decoding != nullptr
                              ? threshold::kDiskShareOfDecoding * decoding->images_per_s()
                              : threshold::kDiskGain * base_.images_per_s();
    const double rate = std::min(usable, demand_of(base_).value_or(usable));
    const double operations = ratio(operations_of(base_), base_.images);
    const double bytes = ratio(bytes_of(base_), base_.images);
    const double iops = round_up(rate * std::max(operations, bytes / kCloudOperationBytes));
    const double bytes_per_s = round_up(rate * bytes);
    const std::string text = fmt::format("get a disk with {} IOPS and {}/s", format_count(iops),
                                         format_bytes(bytes_per_s));
    Advice advice = advice_of({step(ChangeKind::disk, text)}, rate, false);
    advice.needs = {{"iops", iops}, {"bytes_per_s", bytes_per_s}};
    add(std::move(advice));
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
    const std::string text =
        fmt::format("raise NFS read-ahead from {} to {} KiB, for loaders that read in small pieces",
                    *mount->read_ahead_kb, kAdvisedReadAheadKib);
    advice_.push_back(advice_of({step(ChangeKind::read_ahead, text)}, std::nullopt, false));
  }

  const Result& result_;
  const Pass& base_;
  Bottleneck limit_;
  std::vector<Case> cases_;
  std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> advise(const Result& result, const Case& baseline) {
  return Adviser(result, baseline).advise();
}

const Advice* simplest_good_advice(const std::vector<Advice>& advice) {
  const auto uses_memory = [](const Advice& one) {
    return find_named<ChangeKind>(one.kind) == ChangeKind::memory;
  };
  // Every new process has to fill memory again, so it counts only if nothing on disk is good
  // enough.
  const auto is_needless = [&](const Advice& one) {
    const double enough =
        std::min(threshold::kGoodEnoughSpeedup, threshold::kAboutAsGood * one.speedup.value_or(0));
    return uses_memory(one) && std::any_of(advice.begin(), advice.end(), [&](const Advice& other) {
             return other.measured && !uses_memory(other) && other.speedup >= enough;
           });
  };
  const Advice* chosen = nullptr;
  double about_as_good = 0;
  for (const Advice& one : advice) {
    if (!one.images_per_s || is_needless(one)) continue;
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
