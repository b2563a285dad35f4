#include "loader/batch_assembler.h"

#include <cstring>

namespace feedbench {
namespace {

void move_sample(Batch& from, std::size_t index, Batch& to, std::size_t place) {
  if (&from == &to && index == place) return;
  if (to.image_bytes > 0)
    std::memcpy(to.image(place).data(), from.image(index).data(), to.image_bytes);
  std::ranges::copy(from.mask(index), to.mask(place).begin());
  to.samples[place] = std::move(from.samples[index]);
  to.labels[place] = from.labels[index];
}

void resize(Batch& batch, std::size_t size) {
  batch.samples.resize(size);
  batch.labels.resize(size);
}

}  // namespace

std::optional<Batch> BatchAssembler::absorb(PendingBatch& pending, const OnProblem& on_problem) {
  Batch& source = pending.batch;
  std::optional<Batch> full;
  std::size_t good_in_place = 0;
  for (std::size_t slot = 0; slot < pending.claimed; ++slot) {
    const Sample& sample = source.samples[slot];
    if (std::optional<Problem>& hole = pending.holes[slot]) {
      on_problem(sample.unit, std::move(*hole));
      continue;
    }
    if (!sample.decoded.warning.empty())
      on_problem(sample.unit, {"", sample.offset, sample.decoded.warning, false});
    if (partial_.size() == 0) {
      move_sample(source, slot, source, good_in_place++);
      continue;
    }
    resize(partial_, partial_.size() + 1);
    move_sample(source, slot, partial_, partial_.size() - 1);
    partial_.ready_at = std::max(partial_.ready_at, source.ready_at);
    if (partial_.size() == batch_size_) full = take_rest();
  }
  if (good_in_place > 0) {
    resize(source, good_in_place);
    partial_ = std::move(source);
  }
  if (partial_.size() == batch_size_) full = take_rest();
  return full;
}

}  // namespace feedbench
