#include "watch/hook.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench {

Hook::Hook() {
  const std::string events = folder_.path() + "/events";
  events_ = Descriptor(open(events.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!events_) throw_errno(events, "create");
}

void Hook::read_lines(const std::function<void(std::string_view line)>& each) {
  std::array<char, 65536> block;
  for (ssize_t got = 0; (got = read(events_.get(), block.data(), block.size())) > 0;) {
    read_bytes_ += static_cast<std::uint64_t>(got);
    unfinished_line_.append(block.data(), static_cast<std::size_t>(got));
    const std::size_t whole = unfinished_line_.rfind('\n') + 1;
    for (const std::string_view line :
         split(std::string_view(unfinished_line_).substr(0, whole), "\n"))
      each(line);
    unfinished_line_.erase(0, whole);
  }
  // Over days, what has been read must not fill the disk.
  constexpr std::uint64_t kStep = 1 << 20;
  if (read_bytes_ >= kStep)
    fallocate(events_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              static_cast<off_t>(read_bytes_ / kStep * kStep));
}

}  // namespace feedbench
