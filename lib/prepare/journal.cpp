#include "prepare/journal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <sstream>

#include "prepare/output.h"

namespace feedbench {

// Each entry is its three numbers and its name, after blanks, and ends in a NUL.
Journal::Journal(const Destination& destination)
    : path_(destination.path_of(".feedbench-written")) {
  std::istringstream text(read_text(path_).value_or(""));
  for (Entry entry; text >> entry.position >> entry.label >> entry.highest_class &&
                    std::getline(text.ignore(), entry.name, '\0') && !text.eof() &&
                    is_whole(destination.path_of(entry.name));) {
    entries_.push_back(entry);
    saved_bytes_ = static_cast<std::uint64_t>(text.tellg());
  }
  saved_entries_ = entries_.size();
}

void Journal::save() {
  if (saved_entries_ == entries_.size()) return;
  std::string text;
  for (const Entry& entry : std::span(entries_).subspan(saved_entries_))
    text += fmt::format("{} {} {} {}{}", entry.position, entry.label, entry.highest_class,
                        entry.name, '\0');
  const Descriptor file(
      open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (!file || ftruncate(file.get(), static_cast<off_t>(saved_bytes_)) != 0)
    throw_errno(path_, "write");
  write_all(file, as_bytes(text), path_);
  saved_entries_ = entries_.size();
  saved_bytes_ += text.size();
}

}  // namespace feedbench
