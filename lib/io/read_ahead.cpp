#include "feedbench/io/read_ahead.h"

#include <algorithm>

namespace feedbench {
namespace {

// A file's size is known only once it is open. So a read sets aside a guess, and one that proves
// too small is tried again with a larger one.
constexpr std::uint64_t kLeastGuess = 256 << 10;
// The engine cannot be woken for files that are wanted while it waits.
constexpr Duration kLongestWait = std::chrono::milliseconds(5);

}  // namespace

struct ReadAhead::File {
  enum class State : std::uint8_t { waiting, under_way, done };

  Read read;
  std::shared_ptr<Buffer> bytes = std::make_shared<Buffer>();
  State state = State::waiting;
  bool is_wanted = true;
  std::uint64_t known_to_exceed = 0;
  std::uint64_t reserved = 0;
};

ReadAhead::ReadAhead(EngineFactory make_engine, int depth, std::uint64_t most_bytes)
    : depth_(depth),
      most_bytes_(most_bytes),
      driver_([this, make = std::move(make_engine)] { drive(make); }) {}

ReadAhead::~ReadAhead() {
  {
    const MutexLock lock(mutex_);
    is_over_ = true;
  }
  changed_.notify_all();
  driver_.join();
}

void ReadAhead::want(const std::vector<std::string>& paths) {
  const MutexLock lock(mutex_);
  for (const std::string& path : paths) {
    if (is_over_ || wanted_.contains(path)) continue;
    const auto file = wanted_[path] = std::make_shared<File>();
    file->read.path = path;
    file->read.buffer = file->bytes.get();
    waiting_.push_back(file);
  }
  changed_.notify_all();
}

std::optional<std::shared_ptr<Buffer>> ReadAhead::take(const std::string& path, Duration timeout) {
  const Instant deadline = Clock::now() + timeout;
  const MutexLock lock(mutex_);
  for (bool is_in_time = true;; is_in_time = changed_.wait_until(mutex_, deadline)) {
    const auto found = wanted_.find(path);
    if (found == wanted_.end()) return nullptr;
    const std::shared_ptr<File> file = found->second;
    const bool is_done = file->state == File::State::done;
    const bool is_stuck = file->state == File::State::waiting && under_way_.empty() &&
                          !has_room_for(*waiting_.front());
    if (is_done || is_stuck || is_over_) {
      drop(path);
      return is_done && file->read.error == 0 ? file->bytes : nullptr;
    }
    if (!is_in_time) return std::nullopt;
  }
}

void ReadAhead::forget(const std::vector<std::string>& paths) {
  const MutexLock lock(mutex_);
  for (const std::string& path : paths) drop(path);
}

std::uint64_t ReadAhead::bytes_read() {
  const MutexLock lock(mutex_);
  return bytes_read_;
}

void ReadAhead::drop(const std::string& path) {
  const auto entry = wanted_.extract(path);
  if (!entry) return;
  File& file = *entry.mapped();
  file.is_wanted = false;
  if (file.state == File::State::waiting)
    waiting_.erase(std::ranges::find(waiting_, entry.mapped()));
  if (file.state == File::State::done) reserved_bytes_ -= file.reserved;
  if (!waiting_.empty()) changed_.notify_all();
}

std::uint64_t ReadAhead::limit_for(const File& file) const {
  const std::uint64_t mean = bytes_read_ / std::max<std::uint64_t>(files_read_, 1);
  return std::min(std::max({kLeastGuess, 2 * mean, 4 * file.known_to_exceed}), most_bytes_ / 3);
}

bool ReadAhead::has_room_for(const File& file) const {
  return reserved_bytes_ + Buffer::capacity_for(limit_for(file) + 1) <= most_bytes_;
}

ReadAhead::Files ReadAhead::start_reads() {
  Files started;
  while (!waiting_.empty() && under_way_.size() < depth_ && has_room_for(*waiting_.front())) {
    File& file = *started.emplace_back(under_way_.emplace_back(waiting_.front()));
    waiting_.pop_front();
    file.state = File::State::under_way;
    file.read.max_bytes = limit_for(file);
    reserved_bytes_ += file.reserved = Buffer::capacity_for(file.read.max_bytes + 1);
  }
  return started;
}

void ReadAhead::finish(const Read& read) {
  const auto place =
      std::ranges::find_if(under_way_, [&](const auto& one) { return &one->read == &read; });
  const std::shared_ptr<File> file = std::move(*place);
  under_way_.erase(place);
  reserved_bytes_ -= file->reserved;
  if (read.error == 0) ++files_read_, bytes_read_ += file->bytes->size();
  if (!file->is_wanted) return;
  if (read.error == EFBIG && read.max_bytes < most_bytes_ / 3) {
    file->known_to_exceed = read.max_bytes;
    file->state = File::State::waiting;
    return waiting_.push_front(file);
  }
  file->state = File::State::done;
  reserved_bytes_ += file->reserved = file->bytes->capacity();
}

// An engine belongs to the thread that made it. Without one, callers read for themselves.
void ReadAhead::drive(const EngineFactory& make_engine) try {
  const std::unique_ptr<Engine> engine = make_engine(static_cast<int>(depth_));
  const MutexLock lock(mutex_);
  while (!is_over_) {
    const Files started = start_reads();
    if (under_way_.empty()) {
      changed_.notify_all();
      changed_.wait(mutex_);
      continue;
    }
    std::vector<Read*> finished;
    {
      const MutexUnlock unlock(mutex_);
      for (const auto& file : started) engine->submit(file->read);
      engine->wait(finished, kLongestWait);
    }
    for (const Read* read : finished) finish(*read);
    if (!finished.empty()) changed_.notify_all();
  }
} catch (const std::exception&) {
  const MutexLock lock(mutex_);
  is_over_ = true;
  changed_.notify_all();
}

}  // namespace feedbench
