#pragma once

#include <memory>
#include <optional>
#include <string>

#include "feedbench/host/mount.h"
#include "feedbench/loader/loader.h"

namespace feedbench {

/// One reader on one mount, ready to be measured.
struct Source {
  std::string name;
  std::shared_ptr<const Reader> reader;
  std::optional<MountInfo> mount;  ///< Unset for memory.
  bool shared = false;             ///< All ranks see the same units, and split them.
  /// For memory: a pass may cycle through it to this many samples.
  std::uint64_t repeat_up_to = 0;
  double file_bytes_per_record = 0;  ///< For sampling streams.
  int depth = 64;
  /// If it lies on several mounts: one without counters, so that only the process's own count.
  std::optional<MountInfo> counted_as;
  /// Where requests are counted, once the data has been surveyed: at most about this many.
  double requests_per_sample = 0;
  /// Any stretch of its units has the mix of sizes that the whole has. A pass then takes one, so
  /// that a few large samples do not set its rate by chance.
  bool is_evenly_mixed = false;
  bool is_flushed = false;  ///< Evicting it need not wait for what other programs write.

  Capabilities capabilities() const { return mount ? mount->facts.capabilities : Capabilities(); }

  /// Whose counters a pass reads. Null for memory.
  const MountInfo* counted_mount() const {
    return counted_as ? &*counted_as : mount ? &*mount : nullptr;
  }
  std::string mount_label() const { return mount ? mount->facts.label : kMemoryMount; }
};

/// A random sample of about `samples` records, or with `exact` no more than that. No file is read
/// twice, and it takes only a share of the requests that its store has left.
Plan sample_plan(const Source& source, std::uint64_t samples, bool exact,
                 const PlanOptions& options);

/// Likewise for SampleGroups. It has a group for each thread, and enough to fill the shuffle
/// buffer, since frames are only as costly as in an epoch if they are drawn as in one.
Plan sample_frames(const Source& source, std::uint64_t samples, bool exact, PlanOptions options,
                   const LoaderOptions& loader);

/// Evicts the files that `plan` reads, or with `cold` false reads them once.
void set_cache(const Source& source, const Plan& plan, bool cold, const EngineFactory& make_engine);

/// With those of its masks.
std::uint64_t reads_per_epoch(const Source& source);

/// Enough for a probe that may not write.
inline constexpr std::size_t kMostProbedFiles = 2000;

/// Up to kMostProbedFiles of its files, from all over.
std::vector<std::string> files_to_probe(const Source& source);

/// Reads in flight that suit it when nothing has been measured.
int suited_depth(const Source& source);

}  // namespace feedbench
