#include "readers/formats/arrays/hdf5/source.h"

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <algorithm>

namespace feedbench::hdf5 {
namespace {

// It asks for many small things that lie close together.
constexpr std::uint64_t kWindowOfReads = 16 << 10;

}  // namespace

// One open file of a virtual file driver.
struct Source::Driver {
  static inline Source* opening = nullptr;

  static Driver& of(const H5FD_t* file) {
    return *reinterpret_cast<Driver*>(const_cast<H5FD_t*>(file));
  }

  static herr_t read(H5FD_t* file, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t offset,
                     std::size_t size, void* out) {
    Source& source = *of(file).source;
    if (out == &source.sought_) {
      source.sought_ = {offset,
                        static_cast<std::uint32_t>(std::min<std::size_t>(size, UINT32_MAX))};
      return 0;
    }
    try {
      source.read(offset, {static_cast<std::uint8_t*>(out), size});
      return 0;
    } catch (...) {
      source.failure_ = std::current_exception();
      return -1;
    }
  }

  static hid_t registered() {
    static const hid_t id = [] {
      H5FD_class_t driver{};
#if H5_VERSION_GE(1, 13, 2)
      driver.version = H5FD_CLASS_VERSION;
      driver.value = 511;  // The last that is not registered with anyone.
#endif
      driver.name = "feedbench";
      driver.maxaddr = INT64_MAX;
      driver.fc_degree = H5F_CLOSE_WEAK;
      driver.open = [](const char*, unsigned, hid_t, haddr_t) {
        return &(new Driver{{}, opening})->base;
      };
      driver.close = [](H5FD_t* file) { return delete &of(file), 0; };
      driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return of(file).end_of_addresses; };
      driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) {
        return of(file).end_of_addresses = end, 0;
      };
      driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t {
        return of(file).source->bytes_.size();
      };
      driver.read = read;
      driver.write = [](H5FD_t*, H5FD_mem_t, hid_t, haddr_t, std::size_t, const void*) {
        return -1;
      };
      return checked(FEEDBENCH_H5(H5FDregister)(&driver));
    }();
    return id;
  }

  H5FD_t base;
  Source* source;
  haddr_t end_of_addresses = 0;
};

// Its first read does not take a turn, so that many files wait side by side.
Source::Source(ShardBytes bytes)
    : bytes_(std::move(bytes)), window_(bytes_.read_up_to(0, kWindowOfReads)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): the library has been loaded.
Source::~Source() {
  if (!file_) return;
  const Turn turn;
  file_.reset();
}

void Source::use(const std::function<void(hid_t)>& work) {
  const Turn turn;
  try {
    if (!file_) {
      const Handle access = new_properties(FEEDBENCH_H5(H5P_CLS_FILE_ACCESS_ID_g));
      checked(FEEDBENCH_H5(H5Pset_driver)(access, Driver::registered(), nullptr));
      Driver::opening = this;
      file_.emplace(FEEDBENCH_H5(H5Fopen)("feedbench", 0, access));
    }
    work(*file_);
  } catch (const Damage&) {
    if (!failure_) throw;
  }
  if (failure_) std::rethrow_exception(failure_);
}

// Before 1.14, listing the chunks takes quadratic time and leaves out the user block. So each is
// "read", and the driver only notes where.
arrays::Chunk Source::find_chunk(hid_t dataset, const hsize_t* corner) {
  sought_ = {};
  std::uint32_t skipped = 0;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t room = SIZE_MAX;
  const herr_t status =
      FEEDBENCH_H5(H5Dread_chunk2)(dataset, H5P_DEFAULT, corner, &skipped, &sought_, &room);
#else
  const herr_t status =
      FEEDBENCH_H5(H5Dread_chunk)(dataset, H5P_DEFAULT, corner, &skipped, &sought_);
#endif
  if (failure_) std::rethrow_exception(failure_);
  return status < 0 ? arrays::Chunk() : arrays::Chunk{sought_.offset, sought_.size, skipped};
}

// What lies past the end is zeros, as with libhdf5's own drivers.
void Source::read(std::uint64_t offset, std::span<std::uint8_t> out) {
  if (offset < window_offset_ || offset - window_offset_ + out.size() > window_.bytes.size()) {
    window_ = bytes_.read_up_to(offset, std::max(out.size(), kWindowOfReads));
    window_offset_ = offset;
  }
  const Bytes rest = window_.bytes.subspan(offset - window_offset_);
  std::fill(std::copy_n(rest.begin(), std::min(rest.size(), out.size()), out.begin()), out.end(),
            0);
}

}  // namespace feedbench::hdf5
