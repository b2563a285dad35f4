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

  /// Spends about `write_seconds` on writing a large file.
  ProbeFiles(const ProbeSite& site, double write_seconds);
  ~ProbeFiles();

  /// Comes apart from the large file, since writing spends the burst credit that is looked for
  /// first.
  void prepare_small(double write_seconds);

  const std::vector<Large>& large() const { return large_; }
  std::uint64_t large_bytes() const;
  const std::vector<std::string>& small() const { return small_; }

  /// Whether the large files are open with O_DIRECT. If not, `evict_large` must come before each
  /// use.
  bool direct() const { return direct_; }
  void evict_large() const;
  std::string method() const;
  bool are_written() const { return !folder_.empty(); }

 private:
  void write_large(double seconds);
  void find_existing();
  void open_large();

  const ProbeSite& site_;
  std::string folder_;  // Ours; empty if nothing is written.
  std::vector<Large> large_;
  std::vector<std::string> small_;
  bool direct_ = true;
};

}  // namespace feedbench
