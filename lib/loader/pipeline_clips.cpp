// The part of the Pipeline that decodes groups.

#include <algorithm>

#include "loader/pipeline.h"

namespace feedbench {

// Slots go out as far ahead as there are any, so that later groups can be decoded meanwhile.
void Pipeline::claim_for_clips(Worker& worker) {
  for (; records_.size() > 0 && (pending_.has_slot() || clips_.is_gathering()); sequence(worker))
    clips_.add({records_.pop(), pending_.claim(1)});
  if (no_more_claims()) clips_.end_clip();
}

void Pipeline::visit_group(Worker& worker) {
  ClipQueue::Visit visit = clips_.begin_visit();
  for (ClipQueue::Clip& clip : visit.clips) {
    if (!stopping_) decode_clip(worker, *visit.player, clip);
  }
  clips_.end_visit(visit);
}

// A clip with a bad frame is left out whole, so none of its slots is finished before its last.
void Pipeline::decode_clip(Worker& worker, GroupDecoder& player, ClipQueue::Clip& clip) {
  std::optional<Problem> failure;
  Instant clock;
  unlocked(worker, [&] {
    GroupDecoder::Work work;
    clock = Clock::now();
    for (auto& [entry, claim] : clip) {
      if (failure) entry.record->defect.emplace();
      if (!entry.record->defect) player.play(*entry.record, work);
      fill_slot(worker, entry, *claim.pending, claim.first, clock);
      if (!failure) failure = claim.pending->holes[claim.first];
    }
    clock = options_.clock->now();
    worker.thread_stats.write([&](Stats& stats) {
      stats.frames_decoded += work.frames_decoded;
      stats.bytes_read += work.bytes_read;
      stats.page_bytes += work.bytes_read;
    });
  });
  for (const auto& [entry, claim] : clip) {
    claim.pending->holes[claim.first] = failure;
    pending_.finish(claim, failure ? 1 : 0, clock);
  }
  wake_consumer();
}

}  // namespace feedbench
