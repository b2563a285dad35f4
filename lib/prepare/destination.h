#pragma once

#include <string>
#include <vector>

#include "feedbench/core/file.h"

namespace feedbench {

/// A folder that one conversion owns. A hidden marker holds its recipe, and is locked while it
/// runs.
class Destination {
 public:
  /// Takes a folder that is missing, empty, ours without any output yet, or of the same `recipe`;
  /// then removes unfinished files. Throws UsageError for any other.
  Destination(std::string folder, const std::string& recipe);

  std::string path_of(const std::string& name) const { return folder_ + "/" + name; }

  /// Throws UsageError unless `bytes` more fit.
  void require_space(double bytes) const;

  /// Whether an earlier run left any.
  bool has_output() const { return has_output_; }

  /// What the source's units were like when they were converted. Unset if that was not kept.
  std::optional<std::vector<std::uint64_t>> stamps() const;
  void save_stamps(const std::vector<std::uint64_t>& stamps) const;

  /// Readers tell their users of a folder that is marked so.
  void mark_unfinished() const;
  void mark_finished() const;

  /// How far the conversion has come, as its own text; empty at first. Saving is atomic and
  /// durable.
  std::string progress() const;
  void save_progress(const std::string& text) const;

 private:
  std::string folder_;
  Descriptor lock_;
  bool has_output_ = false;
};

}  // namespace feedbench
