#pragma once

#include <string>
#include <vector>

namespace feedbench {

/// The processes that measure together. Every rank must make the same calls in the same order.
/// This base class is a team of one.
class Team {
 public:
  virtual ~Team() = default;

  virtual int rank() const { return 0; }
  virtual int size() const { return 1; }

  /// Waits for all ranks, and returns each one's message in rank order.
  virtual std::vector<std::string> exchange(const std::string& message) { return {message}; }

  void barrier() { exchange({}); }
  double sum(double value);
  /// Whether `holds` is true on any rank.
  bool any(bool holds) { return sum(holds ? 1 : 0) > 0; }

  static Team& alone();
};

}  // namespace feedbench
