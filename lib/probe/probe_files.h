#pragma once

#include "feedbench/core/file.h"
#include "feedbench/probe/probe.h"

namespace feedbench {

/// The files that a probe reads: its own where it may write, and otherwise those that are there.
class ProbeFiles {
 public:
  static constexpr std::size_t kSmallFileBytes = 16 << 10;

  struct Large {
    std::string path;
    std::uint64_t size = 0;
    Descriptor file;
  };

  /// Spends about `seconds` on writing a large file. Unless it is `hurried`, it takes longer where
  /// that gives a tiny file, and up to a few seconds for finding files.
  ProbeFiles(const ProbeSite& site, double seconds, bool hurried);
  ~ProbeFiles();

  /// Comes apart from the large file, since writing spends the burst credit that is looked for
  /// first.
  void prepare_small(double write_seconds);

  const std::vector<Large>& large() const { return large_; }
  std::uint64_t large_bytes() const;
  const std::vector<std::string>& small() const { return small_; }
  /// Of those that were found.
  double mean_small_bytes() const { return ratio(small_bytes_, small_.size()); }
  /// The large file that it wrote, with further flags for `open`. Throws Error.
  Descriptor open_to_write(int flags) const;

  /// Whether the large files are open with O_DIRECT. If not, `evict_large` must come before each
  /// use.
  bool direct() const { return direct_; }
  void evict_large() const;
  std::string method() const;
  bool are_written() const { return !folder_.empty(); }

 private:
  void write_large(double seconds, bool hurried);
  void find_existing(double seconds);
  void open_large();

  const ProbeSite& site_;
  std::string folder_;  // Ours; empty if nothing is written.
  std::vector<Large> large_;
  std::vector<std::string> small_;
  std::uint64_t small_bytes_ = 0;
  bool direct_ = true;
};

}  // namespace feedbench
