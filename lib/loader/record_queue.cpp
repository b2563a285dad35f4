#include "loader/record_queue.h"

namespace feedbench {
namespace {

// A resumed epoch reads at most so many times its shuffle buffer again.
constexpr std::uint64_t kBuffersInRound = 8;

}  // namespace

RecordQueue::RecordQueue(Plan& plan, std::span<const Unit> units, std::size_t shuffle_buffer,
                         std::optional<ClipMixer> mixer)
    : to_drop_(plan.first_record),
      to_take_(plan.records),
      padding_(plan.padding),
      resume_at_(plan.resume_at),
      stop_at_(plan.stop_at),
      seed_(plan.seed),
      mixer_(std::move(mixer)) {
  if (!mixer_ && shuffle_buffer == 0) {
    position_ = std::min(plan.shuffle_bytes > 0 ? plan_rounds(plan, units) : resume_at_, to_take_);
    to_drop_ += position_;
    if (to_take_ != kUnlimited) to_take_ -= position_;
  }
  std::ptrdiff_t passed = 0;
  for (; passed < std::ssize(plan.units); ++passed) {
    const std::uint32_t records = plan.slice_at(passed, units).records;
    if (records == 0 || records > to_drop_) break;
    to_drop_ -= records;
  }
  plan.units.erase(plan.units.begin(), plan.units.begin() + passed);
  if (!plan.slices.empty()) plan.slices.erase(plan.slices.begin(), plan.slices.begin() + passed);
  plan.first_record = to_drop_;
  plan.records = to_take_;

  const std::uint64_t seed = mix_seed(seed_, plan.units.empty() ? 0 : plan.units[0]);
  if (!mixer_ && shuffle_buffer > 0) {
    buffer_.emplace(shuffle_buffer, kUnlimited, seed);
  } else if (!mixer_ && plan.shuffle_bytes > 0) {
    buffer_.emplace(kUnlimited, plan.shuffle_bytes, seed);
  }
}

// Only a range starts a round, since it is sure to give a record. A plan of slices is one round,
// since it may come back to a unit.
std::uint64_t RecordQueue::plan_rounds(const Plan& plan, std::span<const Unit> units) {
  if (!plan.slices.empty()) return 0;
  std::uint64_t resumed_round = 0;
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
  bool is_counted = true;
  for (const std::uint32_t number : plan.units) {
    const Unit& unit = units[number];
    if (bytes / kBuffersInRound >= plan.shuffle_bytes && unit.kind == Unit::Kind::range) {
      bytes = 0;
      if (is_counted && records >= plan.first_record && records - plan.first_record <= resume_at_) {
        resumed_round = records - plan.first_record;
      } else {
        later_rounds_.push_back(number);
      }
    }
    bytes += unit.size;
    records += unit.records;
    is_counted = is_counted && unit.records > 0;
  }
  std::reverse(later_rounds_.begin(), later_rounds_.end());
  return resumed_round;
}

}  // namespace feedbench
