#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace feedbench {

/// How a command's PyTorch DataLoaders are sped up. Its Python needs the feedbench package.
enum class Speedup : std::uint8_t {
  exact,
  approximate,  ///< Large JPEGs may also be decoded at a reduced scale.
};

struct SpeedupOptions {
  /// Started with this process's standard streams.
  std::vector<std::string> command;
  Speedup speedup = Speedup::exact;
  /// With the command's id when it starts, and 0 when it has ended.
  std::function<void(int pid)> on_child;
};

struct SpeedupOutcome {
  int exit_status = 0;
  std::optional<int> exit_signal;
  /// Some process has loaded a batch, or has said why it could not be sped up.
  bool has_spoken = false;
};

/// Returns when the command has ended. Throws UsageError if it cannot be started.
SpeedupOutcome run_with_speedup(const SpeedupOptions& options);

}  // namespace feedbench
