#include <fmt/format.h>
#include <unistd.h>

#include <map>

#include "feedbench/core/file.h"
#include "readers/formats/arrays/files.h"
#include "readers/formats/arrays/hdf5/types.h"

namespace feedbench {
namespace hdf5 {
namespace {

// Of labels and the like.
constexpr std::uint64_t kSmallRowsInChunkBytes = 16 << 10;

// An array that grows. Its calls are made during a Turn.
class GrowingArray {
 public:
  GrowingArray(hid_t file, const std::string& name, const ArrayShape& row,
               std::uint64_t rows_in_chunk)
      : type_(type_for(row.type)),
        sides_(with_rows(0, row)),
        dataset_(create(file, name, row, rows_in_chunk)) {}

  void add(Bytes values) {
    std::vector<hsize_t> corner(sides_.size());
    std::vector<hsize_t> extent = sides_;
    corner[0] = sides_[0]++;
    extent[0] = 1;
    checked(FEEDBENCH_H5(H5Dset_extent)(dataset_, sides_.data()));
    const Handle place(FEEDBENCH_H5(H5Dget_space)(dataset_));
    checked(FEEDBENCH_H5(H5Sselect_hyperslab)(place, H5S_SELECT_SET, corner.data(), nullptr,
                                              extent.data(), nullptr));
    const Handle given(FEEDBENCH_H5(H5Screate_simple)(rank(), extent.data(), nullptr));
    checked(FEEDBENCH_H5(H5Dwrite)(dataset_, type_, given, place, H5P_DEFAULT, values.data()));
  }

 private:
  int rank() const { return static_cast<int>(sides_.size()); }

  static std::vector<hsize_t> with_rows(hsize_t rows, const ArrayShape& row) {
    std::vector<hsize_t> sides = {rows};
    sides.insert(sides.end(), row.sides.begin(), row.sides.end());
    return sides;
  }

  hid_t create(hid_t file, const std::string& name, const ArrayShape& row,
               std::uint64_t rows_in_chunk) const {
    const Handle space(FEEDBENCH_H5(H5Screate_simple)(rank(), sides_.data(),
                                                      with_rows(H5S_UNLIMITED, row).data()));
    const Handle link = new_properties(FEEDBENCH_H5(H5P_CLS_LINK_CREATE_ID_g));
    checked(FEEDBENCH_H5(H5Pset_create_intermediate_group)(link, 1));
    const Handle creation = new_properties(FEEDBENCH_H5(H5P_CLS_DATASET_CREATE_ID_g));
    checked(FEEDBENCH_H5(H5Pset_chunk)(creation, rank(), with_rows(rows_in_chunk, row).data()));
    return checked(
        FEEDBENCH_H5(H5Dcreate2)(file, name.c_str(), type_, space, link, creation, H5P_DEFAULT));
  }

  Handle type_;
  std::vector<hsize_t> sides_;
  Handle dataset_;
};

class Hdf5Writer final : public ArrayWriter {
 public:
  Hdf5Writer(const std::string& folder, std::uint64_t part)
      : path_(arrays::path_of_part(folder, "data", part, "h5")),
        partial_path_(fmt::format("{}/.{}{}", folder, part, AtomicFile::kPartialSuffix)) {
    constexpr unsigned kTruncate = 2;  // Its macro calls the library.
    write([&] {
      file_.emplace(
          FEEDBENCH_H5(H5Fcreate)(partial_path_.c_str(), kTruncate, H5P_DEFAULT, H5P_DEFAULT));
    });
  }
  Hdf5Writer(const Hdf5Writer&) = delete;
  Hdf5Writer& operator=(const Hdf5Writer&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): the library has been loaded.
  ~Hdf5Writer() override {
    const Turn turn;
    arrays_.clear();
    file_.reset();
    unlink(partial_path_.c_str());
  }

  void add(Role role, const std::string& name, const ArrayShape& row, Bytes values) override {
    const std::string stored_name = name.empty() ? std::string(arrays::usual_name_of(role)) : name;
    const std::uint64_t rows_in_chunk =
        role == Role::sample ? 1 : kSmallRowsInChunkBytes / (values.size() + 1) + 1;
    write([&] {
      arrays_.try_emplace(stored_name, file(), stored_name, row, rows_in_chunk)
          .first->second.add(values);
    });
  }

  void finish() override {
    write([&] {
      checked(FEEDBENCH_H5(H5Fflush)(file(), H5F_SCOPE_GLOBAL));
      arrays_.clear();
      file_.reset();
    });
    const Descriptor written = open_to_read(partial_path_);
    if (!written || fsync(written.get()) != 0 || rename(partial_path_.c_str(), path_.c_str()) != 0)
      throw_errno(path_, "write");
  }

 private:
  hid_t file() const { return file_ ? hid_t{*file_} : H5I_INVALID_HID; }

  void write(const std::function<void()>& calls) const {
    try {
      const Turn turn;
      calls();
    } catch (const Damage& failure) {
      throw Error(fmt::format("{}: cannot write: {}", path_, failure.what()));
    }
  }

  std::string path_;
  std::string partial_path_;
  std::optional<Handle> file_;
  std::map<std::string, GrowingArray> arrays_;
};

}  // namespace
}  // namespace hdf5

std::unique_ptr<ArrayWriter> arrays::make_hdf5_writer(const std::string& folder,
                                                      std::uint64_t part) {
  return std::make_unique<hdf5::Hdf5Writer>(folder, part);
}

}  // namespace feedbench
