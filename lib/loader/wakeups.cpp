#include "loader/wakeups.h"

namespace feedbench {

bool Sleeper::sleep_until(Instant deadline) {
  const MutexLock lock(mutex_);
  while (!is_woken_ && woken_.wait_until(mutex_, deadline)) {
  }
  return std::exchange(is_woken_, false);
}

void Sleeper::wake() {
  {
    const MutexLock lock(mutex_);
    is_woken_ = true;
  }
  woken_.notify_one();
}

void Wakeups::wake_one(Role role) {
  Line& line = lines_[static_cast<std::size_t>(role)];
  if (line.first == nullptr) return;
  Sleeper* const sleeper = std::exchange(line.first, line.first->next_);
  sleeper->is_listed_ = false;
  ++line.rising;
  if (owed_.count == owed_.sleepers.size()) return sleeper->wake();
  owed_.sleepers[owed_.count++] = sleeper;
}

void Wakeups::wake_all(Role role) {
  while (lines_[static_cast<std::size_t>(role)].first != nullptr) wake_one(role);
}

void Wakeups::enlist(Sleeper& self, Role role) {
  Line& line = lines_[static_cast<std::size_t>(role)];
  (line.first == nullptr ? line.first : line.last->next_) = &self;
  line.last = &self;
  self.next_ = nullptr;
  self.is_listed_ = true;
}

void Wakeups::rise(Sleeper& self, Role role) {
  Line& line = lines_[static_cast<std::size_t>(role)];
  if (!std::exchange(self.is_listed_, false)) {
    --line.rising;
    return;
  }
  Sleeper* before = nullptr;
  for (Sleeper* one = line.first; one != &self; one = one->next_) before = one;
  (before == nullptr ? line.first : before->next_) = self.next_;
  if (line.last == &self) line.last = before;
}

}  // namespace feedbench
