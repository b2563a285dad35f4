#include "cli/mpi_team.h"

#include <unistd.h>

#include <array>
#include <filesystem>
#include <numeric>
#include <thread>

namespace feedbench {
namespace {

constexpr int kMpiThreadFunneled = 1;
// From MPICH's mpi.h. Intel MPI and MVAPICH have the same.
constexpr std::uintptr_t kMpichWorld = 0x44000000;
constexpr std::uintptr_t kMpichInt = 0x4c000405;
constexpr std::uintptr_t kMpichChar = 0x4c000101;

SharedLibrary load_mpi(const std::vector<MpiTeam::Kind>& kinds) {
  // An MPI from conda or /opt lies beside its launcher, and on no search path.
  std::error_code unknown;
  const std::filesystem::path launcher =
      std::filesystem::read_symlink("/proc/" + std::to_string(getppid()) + "/exe", unknown);
  const std::string beside = launcher.parent_path().parent_path() / "lib/";
  for (const MpiTeam::Kind kind : kinds) {
    const auto names = kind == MpiTeam::Kind::open_mpi
                           ? std::vector<std::string>{"libmpi.so.40"}
                           : std::vector<std::string>{"libmpi.so.12", "libmpich.so.12"};
    for (const std::string& name : names) {
      // Global, since Open MPI's own plugins need its symbols.
      if (SharedLibrary library(beside + name, true); library && !unknown) return library;
      if (SharedLibrary library(name, true); library) return library;
    }
  }
  throw UsageError(
      "several ranks were started, but their MPI's library was not found: install Debian's "
      "libopenmpi3 or libmpich12, or put its folder in LD_LIBRARY_PATH");
}

}  // namespace

MpiTeam::MpiTeam(const std::vector<Kind>& kinds) : library_(load_mpi(kinds)) {
  const auto handle = [&](const char* open_mpi_symbol, Handle mpich_value) {
    const auto address = library_.find<Handle>(open_mpi_symbol);
    return address != 0 ? address : mpich_value;
  };
  world_ = handle("ompi_mpi_comm_world", kMpichWorld);
  int_type_ = handle("ompi_mpi_int", kMpichInt);
  char_type_ = handle("ompi_mpi_char", kMpichChar);
  int provided = 0;
  library_.call("MPI_Init_thread", nullptr, nullptr, kMpiThreadFunneled, &provided);
  library_.call("MPI_Comm_rank", world_, &rank_);
  library_.call("MPI_Comm_size", world_, &size_);
}

std::vector<std::string> MpiTeam::exchange(const std::string& message) {
  const int length = static_cast<int>(message.size());
  std::vector<int> lengths(size_);
  Handle request = 0;
  library_.call("MPI_Iallgather", &length, 1, int_type_, lengths.data(), 1, int_type_, world_,
                &request);
  wait(request);
  std::vector<int> starts(size_);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string all(starts.back() + lengths.back(), '\0');
  library_.call("MPI_Iallgatherv", message.data(), length, char_type_, all.data(), lengths.data(),
                starts.data(), char_type_, world_, &request);
  wait(request);
  std::vector<std::string> messages(size_);
  for (int i = 0; i < size_; ++i) messages[i] = all.substr(starts[i], lengths[i]);
  return messages;
}

// MPI's own wait spins, which would take a CPU from the ranks that are still decoding.
void MpiTeam::wait(Handle& request) const {
  std::array<Handle, 8> status{};  // Room for either kind's.
  for (int done = 0, tries = 0;
       library_.call("MPI_Test", &request, &done, status.data()) == 0 && done == 0; ++tries) {
    if (tries > 4)
      std::this_thread::sleep_for(std::chrono::microseconds(std::min(10 * tries, 500)));
  }
}

void MpiTeam::leave(int status) const {
  status == 0 ? library_.call("MPI_Finalize") : library_.call("MPI_Abort", world_, status);
}

}  // namespace feedbench
