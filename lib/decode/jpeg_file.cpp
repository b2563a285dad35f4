#include "feedbench/decode/jpeg_file.h"

#include <atomic>

#include "decode/exact_decoder.h"
#include "decode/reduced_scale.h"

namespace feedbench {
namespace {

// A thread's decoder. It still has the latest file's frame when that is decoded, as a rule.
class FrameLoader {
 public:
  FrameLoader() { info_.err = errors_.manager(); }
  FrameLoader(const FrameLoader&) = delete;
  FrameLoader& operator=(const FrameLoader&) = delete;
  ~FrameLoader() { jpeg_destroy_decompress(&info_); }

  bool load(Bytes image, std::uint64_t serial) {
    if (serial == serial_) return true;
    serial_ = 0;
    try {
      errors_.read_header(info_, image);
    } catch (const Error&) {
      return false;
    }
    const bool is_usual = (info_.jpeg_color_space == JCS_YCbCr || info_.num_components == 1) &&
                          frame.load(info_) && decoder.suits(frame);
    if (is_usual) serial_ = serial;
    return is_usual;
  }

  baseline::Frame frame;
  baseline::ExactDecoder decoder;

 private:
  JpegErrors errors_;
  jpeg_decompress_struct info_{};
  std::uint64_t serial_ = 0;
};

// On the heap: a library that is loaded late has little room for thread-local data.
template <class Decoder>
Decoder& this_threads() {
  thread_local const auto decoder = std::make_unique<Decoder>();
  return *decoder;
}

}  // namespace

std::optional<JpegFile> JpegFile::open(Bytes bytes) {
  static std::atomic<std::uint64_t> files = 0;
  JpegFile file;
  file.bytes_ = bytes;
  file.serial_ = ++files;
  auto& loader = this_threads<FrameLoader>();
  if (!loader.load(bytes, file.serial_)) return std::nullopt;
  file.size_ = {static_cast<int>(loader.frame.width), static_cast<int>(loader.frame.height)};
  file.channels_ = static_cast<int>(loader.frame.components.size());
  return file;
}

std::optional<pixels::Image> JpegFile::decode(const pixels::Region& region) const {
  if (!region.lies_in(size_)) throw UsageError("the region does not lie in the image");
  auto& loader = this_threads<FrameLoader>();
  if (!loader.load(bytes_, serial_)) return std::nullopt;
  std::optional<pixels::Image> planes = loader.decoder.decode(loader.frame, region);
  return planes && channels_ == 3 ? pixels::ycbcr_to_rgb(*planes) : std::move(planes);
}

std::optional<pixels::Image> JpegFile::decode_reduced(const pixels::Region& region,
                                                      pixels::Size size,
                                                      Interpolation filter) const {
  if (!region.lies_in(size_) || std::min(size.width, size.height) < 1)
    throw UsageError("the region does not lie in the image, or the size is empty");
  auto& loader = this_threads<FrameLoader>();
  if (!loader.load(bytes_, serial_)) return std::nullopt;
  return this_threads<baseline::ReducedDecoder>().decode(loader.frame, region, size, filter);
}

}  // namespace feedbench
