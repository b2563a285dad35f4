#include "suite/held_units.h"

#include <algorithm>

#include "feedbench/core/parallel.h"
#include "feedbench/readers/masks.h"
#include "feedbench/readers/scan.h"

namespace feedbench {
namespace {

constexpr std::uint64_t kBytesReadTogether = 8 << 20;

struct HeldUnit {
  std::uint32_t number = 0;
  std::vector<Read> reads;
  std::vector<Buffer> buffers;
};

class HeldUnits final : public Reader {
 public:
  HeldUnits(std::shared_ptr<const Reader> reader, std::vector<HeldUnit> held)
      : reader_(std::move(reader)),
        held_(std::move(held)),
        pool_(kSpareCopies * std::max(reader_->arrays()->largest_bytes, kBytesReadTogether)) {
    for (const HeldUnit& one : held_) {
      const Unit& unit = reader_->units()[one.number];
      units_.push_back({Unit::Kind::supplied, 0, unit.records, 0,
                        std::max<std::uint64_t>(unit.size, one.buffers[0].size())});
    }
  }

  std::span<const Unit> units() const override { return units_; }
  std::string path(std::size_t unit) const override {
    return "memory of " + reader_->key(held_[unit].number, {});
  }
  Bytes supply(std::size_t unit, Buffer& /*buffer*/) const override {
    return held_[unit].buffers[0].bytes();
  }
  const ArrayFacts* arrays() const override { return reader_->arrays(); }
  std::vector<std::string> mask_fields() const override { return reader_->mask_fields(); }

  void unpack(std::size_t unit, Bytes /*bytes*/, std::vector<Record>& records) const override {
    std::vector<Read> reads = held_[unit].reads;
    std::vector<std::shared_ptr<Buffer>> copies;
    for (Read& read : reads) {
      const Bytes stored =
          std::exchange(read.buffer, copies.emplace_back(pool_.acquire()).get())->bytes();
      read.buffer->resize(stored.size());
      std::ranges::copy(stored, read.buffer->data());
    }
    const std::size_t first = records.size();
    reader_->unpack_reads(held_[unit].number, reads, records);
    for (Record& record : std::span(records).subspan(first)) {
      if (!record.owner) record.owner = copies[0];
    }
  }

 private:
  static constexpr std::uint64_t kSpareCopies = 4;

  std::shared_ptr<const Reader> reader_;
  std::vector<HeldUnit> held_;
  std::vector<Unit> units_;
  mutable BufferPool pool_;
};

}  // namespace

std::shared_ptr<const Reader> hold_in_memory(const std::shared_ptr<const Reader>& reader,
                                             std::span<const std::uint32_t> units,
                                             const WorkLimit& limit) {
  std::shared_ptr<const Reader> with_masks = with_stored_masks(reader);
  const std::shared_ptr<const Store> store = store_of(*reader);
  const double unit_bytes =
      reader->arrays()->mean_stored_bytes *
      ratio(total_records(reader->units()).value_or(0), reader->units().size());
  const auto together = static_cast<std::size_t>(
      std::clamp(ratio(kBytesReadTogether, unit_bytes), 1.0, 1.0 * waiting_threads()));
  std::vector<HeldUnit> held;
  std::uint64_t samples = 0;
  std::uint64_t bytes = 0;
  for (const Instant start = Clock::now();
       !units.empty() && !limit.is_spent(samples, start, bytes);) {
    std::vector<HeldUnit> round(std::min(together, units.size()));
    parallel_for(round.size(), waiting_threads(), [&](std::size_t i) {
      HeldUnit& one = round[i] = {units[i], with_masks->reads_of(units[i])};
      one.buffers = std::vector<Buffer>(one.reads.size());
      for (std::size_t read = 0; read < one.reads.size(); ++read) {
        one.reads[read].buffer = &one.buffers[read];
        store->read(one.reads[read]);
      }
    });
    units = units.subspan(round.size());
    for (HeldUnit& one : round) {
      if (one.reads.empty() || one.reads[0].error != 0) continue;
      samples += reader->units()[one.number].records;
      for (const Buffer& buffer : one.buffers) bytes += buffer.size();
      held.push_back(std::move(one));
    }
  }
  if (held.empty())
    throw UsageError(reader->path(0) + ": neither this nor any other sample can be loaded");
  return std::make_shared<HeldUnits>(std::move(with_masks), std::move(held));
}

}  // namespace feedbench
