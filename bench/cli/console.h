#pragma once

#include <string>

#include "feedbench/core/clock.h"
#include "feedbench/suite/suite.h"

/// Standard error: messages, and on a terminal one line of progress below them. Any thread may call
/// these.
namespace feedbench::console {

void say(const std::string& line);
/// `seconds_left` is negative if unknown.
void progress(const std::string& step, double seconds_left = -1);
/// Progress through `total` things (0 if unknown), shown at most ten times a second.
void progress(const std::string& verb, std::uint64_t done, std::uint64_t total, Instant start);
void clear_progress();

/// Writes results to standard output. A failure must not cost the other reports, so it is kept for
/// `require_printed`, which throws Error.
void print(const std::string& text);
void require_printed();
/// Like `print`, where standard output is another program's. It starts a new line.
void print_to_stderr(const std::string& text);

bool has_colour(int stream);

Listener listener();

/// From now on, what libraries print to standard error is dropped: libpng and OpenCV complain there
/// from decode threads, about images that we report ourselves.
void silence_libraries();

}  // namespace feedbench::console
