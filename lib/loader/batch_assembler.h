#pragma once

#include <functional>
#include <utility>

#include "loader/pending_batches.h"

namespace feedbench {

/// Turns pending batches, which may have holes, into full batches. Not thread-safe.
class BatchAssembler {
 public:
  /// Takes each hole and each warning in order, without its path.
  using OnProblem = std::function<void(std::uint32_t unit, Problem problem)>;

  explicit BatchAssembler(std::size_t batch_size) : batch_size_(batch_size) {}

  /// Takes the good samples of `pending`, and returns a batch if that fills one.
  std::optional<Batch> absorb(PendingBatch& pending, const OnProblem& on_problem);

  /// What has filled no batch yet; perhaps no sample.
  Batch take_rest() { return std::exchange(partial_, {}); }

 private:
  std::size_t batch_size_;
  Batch partial_;
};

}  // namespace feedbench
