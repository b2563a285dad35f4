#include "feedbench/decode/jpeg_file.h"

#include <atomic>
#include <cmath>

#include "decode/exact_decoder.h"
#include "decode/jpeg_decoder.h"
#include "decode/resized_planes.h"

namespace feedbench {
namespace {

// A reduced image keeps at least this many pixels for each of the output's, along each axis.
constexpr int kLeastOversampling = 2;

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

std::optional<JpegFile> JpegFile::open(std::string bytes) {
  static std::atomic<std::uint64_t> files = 0;
  JpegFile file;
  file.bytes_ = std::move(bytes);
  file.serial_ = ++files;
  auto& loader = this_threads<FrameLoader>();
  if (!loader.load(as_bytes(file.bytes_), file.serial_)) return std::nullopt;
  file.size_ = {static_cast<int>(loader.frame.width), static_cast<int>(loader.frame.height)};
  file.channels_ = static_cast<int>(loader.frame.components.size());
  return file;
}

std::optional<pixels::Image> JpegFile::decode(const pixels::Region& region) const {
  if (!region.lies_in(size_)) throw UsageError("the region does not lie in the image");
  auto& loader = this_threads<FrameLoader>();
  if (!loader.load(as_bytes(bytes_), serial_)) return std::nullopt;
  std::optional<pixels::Image> planes = loader.decoder.decode(loader.frame, region);
  return planes && channels_ == 3 ? pixels::ycbcr_to_rgb(*planes) : std::move(planes);
}

std::optional<pixels::Image> JpegFile::decode_reduced(const pixels::Region& region,
                                                      pixels::Size size,
                                                      Interpolation filter) const {
  if (!region.lies_in(size_) || std::min(size.width, size.height) < 1)
    throw UsageError("the region does not lie in the image, or the size is empty");
  const Placement place{.x = {static_cast<double>(region.left), static_cast<double>(region.width)},
                        .y = {static_cast<double>(region.top), static_cast<double>(region.height)},
                        .width = std::min(size.width, size_.width) * kLeastOversampling,
                        .height = std::min(size.height, size_.height) * kLeastOversampling};
  if (place.shrink() < 2 || filter == Interpolation::nearest) return std::nullopt;
  auto& decoder = this_threads<JpegDecoder>();
  const Planes planes = decoder.decode(as_bytes(bytes_), place);
  if (!decoder.warning().empty()) return std::nullopt;
  return resized_planes(planes, place.x, place.y, size, filter);
}

}  // namespace feedbench
