#pragma once

#include <cstdint>

#include "feedbench/core/shared_library.h"
#include "feedbench/core/team.h"

namespace feedbench {

/// The ranks of an MPI job. It loads the launcher's own library, so one build serves Open MPI and
/// all that share MPICH's binary interface, and needs the headers of neither.
class MpiTeam final : public Team {
 public:
  enum class Kind : std::uint8_t { open_mpi, mpich };

  /// Tries the `kinds` in turn. Throws UsageError if none is installed.
  explicit MpiTeam(const std::vector<Kind>& kinds);

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::vector<std::string> exchange(const std::string& message) override;

  /// With a status other than 0, ends every rank.
  void leave(int status) const;

 private:
  // An address in Open MPI, and a number in MPICH.
  using Handle = std::uintptr_t;

  void wait(Handle& request) const;

  SharedLibrary library_;
  Handle world_ = 0;
  Handle int_type_ = 0;
  Handle char_type_ = 0;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace feedbench
