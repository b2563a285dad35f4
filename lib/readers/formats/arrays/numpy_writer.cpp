#include <fmt/format.h>

#include <map>

#include "feedbench/core/names.h"
#include "feedbench/core/npy.h"
#include "feedbench/core/text.h"
#include "readers/formats/arrays/files.h"

namespace feedbench::arrays {
namespace {

class NumpyWriter final : public ArrayWriter {
 public:
  NumpyWriter(std::string folder, std::uint64_t part) : folder_(std::move(folder)), part_(part) {}

  void add(Role role, const std::string& name, const ArrayShape& row, Bytes values) override {
    if (role == Role::field) {
      throw UsageError(
          fmt::format("{}: this format would lose the array {}; hdf5 keeps it, and {} allows that",
                      folder_, quoted_name(name), option_name("drop_fields", "--drop-fields")));
    }
    if (!files_.contains(role))
      files_.try_emplace(role, path_of_part(folder_, usual_name_of(role), part_, "npy"), row);
    files_.at(role).add(values);
  }

  void finish() override {
    // The samples come last, so that they are never found without their labels.
    for (auto file = files_.rbegin(); file != files_.rend(); ++file) file->second.finish(true);
  }

 private:
  std::string folder_;
  std::uint64_t part_;
  std::map<Role, NpyFile> files_;
};

}  // namespace

std::unique_ptr<ArrayWriter> make_numpy_writer(const std::string& folder, std::uint64_t part) {
  return std::make_unique<NumpyWriter>(folder, part);
}

}  // namespace feedbench::arrays
