#include "loader/sharing.h"

#include "feedbench/core/file.h"

namespace feedbench {

int fetchers_for(int decode_threads, const EngineChoice& engine) {
  constexpr int kThreadsPerFetcher = 4;
  constexpr int kLeastDepth = 4;
  const int wanted = std::min((decode_threads + kThreadsPerFetcher - 1) / kThreadsPerFetcher,
                              engine.depth / kLeastDepth);
  if (!engine.can_be_split || wanted <= 1) return 1;
  // Each engine has a descriptor of its own, besides two for each read and the program's few.
  return std::clamp(spare_descriptors() - 2 * engine.depth - 16, 1, wanted);
}

}  // namespace feedbench
