#include "cli/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "feedbench/core/file.h"
#include "feedbench/core/mutex.h"
#include "feedbench/core/text.h"

namespace feedbench::console {
namespace {

Mutex mutex;
std::size_t progress_width FEEDBENCH_GUARDED_BY(mutex) = 0;
Instant last_progress FEEDBENCH_GUARDED_BY(mutex);

std::atomic<int> print_error = 0;

bool is_terminal(int fd) {
  const char* term = std::getenv("TERM");
  return isatty(fd) == 1 && (term == nullptr || std::string_view(term) != "dumb");
}

// With blanks instead of escape codes, which NO_COLOR rules out.
void replace_progress(const std::string& text) FEEDBENCH_REQUIRES(mutex) {
  const std::string out =
      (progress_width > 0 ? "\r" + std::string(progress_width, ' ') + "\r" : "") + text;
  progress_width = text.ends_with('\n') ? 0 : text.size();
  if (!out.empty() && write(STDERR_FILENO, out.data(), out.size()) < 0) progress_width = 0;
}

}  // namespace

void say(const std::string& line) {
  const MutexLock lock(mutex);
  replace_progress("feedbench: " + printable(line) + "\n");
}

void progress(const std::string& step, double seconds_left) {
  const MutexLock lock(mutex);
  if (!is_terminal(STDERR_FILENO)) return;
  const std::string left =
      seconds_left < 0
          ? ""
          : fmt::format(", about {} left", format_seconds(std::ceil(seconds_left + 0.01)));
  replace_progress((printable(step) + left).substr(0, 79));
}

void progress(const std::string& verb, std::uint64_t done, std::uint64_t total, Instant start) {
  {
    const MutexLock lock(mutex);
    if (seconds_since(last_progress) < 0.1) return;
    last_progress = Clock::now();
  }
  const std::string count = format_count(static_cast<double>(done));
  if (total < done || total == 0) return progress(fmt::format("{} {}", verb, count));
  progress(fmt::format("{} {} of {}", verb, count, format_count(static_cast<double>(total))),
           seconds_since(start) * ratio(total - done, done));
}

void clear_progress() {
  const MutexLock lock(mutex);
  replace_progress("");
}

void print(const std::string& text) {
  clear_progress();
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    print_error = errno;
}

void print_to_stderr(const std::string& text) {
  const MutexLock lock(mutex);
  replace_progress("\n" + text);
}

void require_printed() {
  if (const int error = print_error)
    throw Error("standard output: cannot write: " + errno_text(error));
}

bool has_colour(int stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  return is_terminal(stream) && (no_colour == nullptr || *no_colour == '\0');
}

Listener listener() {
  return {say, [](const std::string& step, double seconds_left) { progress(step, seconds_left); }};
}

void silence_libraries() {
  const MutexLock lock(mutex);
  // Only the C stream is replaced. Descriptor 2 stays, for sanitizers, MPI and crashes.
  if (std::FILE* nowhere = std::fopen("/dev/null", "we")) stderr = nowhere;
  std::cerr.rdbuf(nullptr);
}

}  // namespace feedbench::console
