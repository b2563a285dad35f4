// Stands in for hdf5/ in a build without libhdf5.
#include "feedbench/core/shared_library.h"
#include "readers/formats/arrays/files.h"

namespace feedbench::arrays {
namespace {

[[noreturn]] void throw_without_hdf5(const std::string& path) {
  throw UsageError(path + ": this build leaves out HDF5: " + kHowToGetFullBuild +
                   " with Debian's libhdf5-dev, or conda-forge's hdf5");
}

}  // namespace

std::vector<StoredArray> open_hdf5_file(const ShardBytes& file, const ArrayContext& /*context*/) {
  throw_without_hdf5(file.path());
}

std::unique_ptr<ArrayWriter> make_hdf5_writer(const std::string& folder, std::uint64_t /*part*/) {
  throw_without_hdf5(folder);
}

}  // namespace feedbench::arrays
