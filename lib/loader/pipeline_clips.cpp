// The part of the Pipeline that decodes video.

#include <algorithm>

#include "loader/pipeline.h"

namespace feedbench {

// Slots go out as far ahead as there are any, so that later groups can be decoded meanwhile.
void Pipeline::claim_for_clips() {
  for (; records_.size() > 0 && (drafts_.has_slot() || clips_.is_gathering()); sequence())
    clips_.add({records_.pop(), drafts_.claim(1)});
  if (no_more_claims()) clips_.end_clip();
}

void Pipeline::visit_group(int worker) {
  ClipQueue::Visit visit = clips_.begin_visit();
  for (ClipQueue::Clip& clip : visit.clips) {
    if (!stopping_) decode_clip(worker, *visit.player, clip);
  }
  clips_.end_visit(visit);
}

// A clip with a bad frame is left out whole, so none of its slots is finished before its last.
void Pipeline::decode_clip(int worker, FramePlayer& player, ClipQueue::Clip& clip) {
  FramePlayer::Work work;
  std::vector<std::pair<Instant, Duration>> ends_and_resizing;
  const Draft::Outcome* failure = nullptr;
  Instant begin = Clock::now();
  {
    const MutexUnlock unlocked(mutex_);
    for (auto& [entry, claim] : clip) {
      if (failure != nullptr) entry.record.problem = failure->problem;
      if (entry.record.problem.empty()) player.play(entry.record, work);
      const Duration resizing = fill_slot(worker, entry, *claim.draft, claim.first);
      const Draft::Outcome& outcome = claim.draft->outcomes[claim.first];
      if (failure == nullptr && !outcome.problem.empty()) failure = &outcome;
      entry.record = {};
      ends_and_resizing.emplace_back(Clock::now(), resizing);
    }
  }
  stats_.frames_decoded += work.frames_decoded;
  stats_.bytes_read += work.bytes_read;
  stats_.page_bytes += work.bytes_read;
  for (const auto& [end, resizing] : ends_and_resizing)
    note_decoding(worker, std::exchange(begin, end), end, resizing);
  for (const auto& [entry, claim] : clip) {
    if (failure != nullptr) claim.draft->outcomes[claim.first] = *failure;
    drafts_.finish(claim, failure != nullptr ? 1 : 0, begin);
  }
  wake_consumer();
}

}  // namespace feedbench
