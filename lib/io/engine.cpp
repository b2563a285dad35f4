#include "feedbench/io/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "feedbench/core/error.h"
#include "feedbench/core/file.h"
#include "io/transfer.h"

namespace feedbench {
namespace {

class SyncEngine final : public Engine {
 public:
  void submit(Read& read) override { queued_.push_back(&read); }

  void wait(std::vector<Read*>& finished, Duration /*timeout*/) override {
    if (queued_.empty()) return;
    read_blocking(*queued_.front());
    finished.push_back(queued_.front());
    queued_.pop_front();
  }

 private:
  std::deque<Read*> queued_;
};

}  // namespace

EngineChoice choose_engine(const std::string& name, int depth) {
  const auto kind = parse_named<EngineKind>("engine", name);
  if (depth < 1 || depth > 4096) throw UsageError("the depth must be from 1 to 4096");
  if (kind == EngineKind::curl)
    throw UsageError("the curl engine reads only s3://, http:// and https:// addresses");
  if (kind == EngineKind::sync) return {.name = name, .blocking = true};

  // A read may hold two descriptors, one still closing; the program needs a few as well.
  const int descriptors = spare_descriptors() - 16;
  EngineChoice choice{name, std::clamp(descriptors / 2, 1, depth), ""};
  choice.most_engines = std::max(descriptors - 2 * choice.depth, 1);  // Each holds one itself.
  if (choice.depth < depth) {
    choice.note =
        fmt::format("The limit on open files (ulimit -n) lowers the depth to {}.", choice.depth);
  }
  if (kind == EngineKind::asio) return choice;
  try {
    make_uring_engine(choice.depth);
    choice.name = name_of(EngineKind::uring);
  } catch (const Error& error) {
    const std::string why = fmt::format("io_uring is not available here ({})", error.what());
    if (kind == EngineKind::uring) throw UsageError(why + ": use the asio engine");
    choice.name = name_of(EngineKind::asio);
    choice.note =
        why + ", so the asio engine is used." + (choice.note.empty() ? "" : " ") + choice.note;
  }
  return choice;
}

std::unique_ptr<Engine> make_engine(const EngineChoice& choice) {
  const auto kind = find_named<EngineKind>(choice.name);
  if (kind == EngineKind::uring) return make_uring_engine(choice.depth);
  if (kind == EngineKind::asio) return make_thread_pool_engine(choice.depth, read_blocking);
  if (kind == EngineKind::sync) return std::make_unique<SyncEngine>();
  throw UsageError(fmt::format("unknown engine '{}'", choice.name));
}

}  // namespace feedbench
