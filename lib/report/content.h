#pragma once

#include "feedbench/result/result.h"
#include "report/document.h"

namespace feedbench {

Document document_of(const Result& result);

struct Fact {
  std::string name;
  std::string value;
  std::string work;         ///< Two results in which this differs did not do the same work.
  bool is_sampled = false;  ///< It comes from a sample of the data, so no two runs agree exactly.
};

/// About the machine, the mounts, the data and the settings, for showing and for comparing.
std::vector<Fact> facts_of(const Result& result);

/// Whether the passes read from more than one mount.
bool has_several_mounts(const Result& result);

std::string spread_of(std::optional<double> spread);

/// The ranking, the checkpoints and the ceilings, as far as there are any.
std::vector<Section> storage_sections(const Result& result);
Section sweep_section(const Probe& probe);
Section cameras_section(const std::vector<LiveStreams>& cameras);
std::vector<Section> watched_sections(const Result& result, const Watched& watched);

}  // namespace feedbench
