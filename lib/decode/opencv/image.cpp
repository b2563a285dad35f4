#include "decode/opencv/image.h"

#include <sys/mman.h>

#include <cerrno>

#include "decode/chunks.h"
#include "decode/raster/raster.h"
#include "decode/tiff.h"
#include "feedbench/core/error.h"
#include "feedbench/core/file.h"
#include "feedbench/core/shared_library.h"
#include "feedbench/decode/decoder.h"

namespace feedbench {
namespace {

struct OpenCvPlugin {
  decltype(&feedbench_new_opencv_codec) new_codec = nullptr;
  std::string failure;
};

OpenCvPlugin load_opencv_plugin() {
  if (opencv_plugin_file().empty())
    return {.failure = std::string("this build leaves out OpenCV: use the turbo decoder, or ") +
                       kHowToGetFullBuild};
  Descriptor file(memfd_create("feedbench-opencv", MFD_CLOEXEC));
  if (!file) return {.failure = "OpenCV cannot be loaded: " + errno_text(errno)};
  write_all(file, opencv_plugin_file(), "the OpenCV plugin");
  // It stays open, since the dynamic loader knows a library by its path.
  const SharedLibrary library("/proc/self/fd/" + std::to_string(file.release()));
  if (!library) {
    return {.failure = "the opencv decoder needs OpenCV " + opencv_version() +
                       ": install Debian's libopencv-imgcodecs-dev, or conda-forge's libopencv (" +
                       library.failure() + ")"};
  }
  return {library.find<decltype(&feedbench_new_opencv_codec)>("feedbench_new_opencv_codec")};
}

const OpenCvPlugin& opencv_plugin() {
  static const OpenCvPlugin plugin = load_opencv_plugin();
  return plugin;
}

}  // namespace

std::string why_no_opencv() { return opencv_plugin().failure; }

std::string OpenCvImage::decode(Bytes image, const ImageHeader& header, int bits) {
  if (!codec_) codec_.reset(opencv_plugin().new_codec());
  const bool is_tiff = header.format == ImageFormat::tiff;
  const std::string rewritten = is_tiff ? tiff::with_pixels_as_stored(image)
                                : header.format == ImageFormat::webp ? first_frame_of_webp(image)
                                                                     : "";
  const std::string complaint = codec_->decode(rewritten.empty() ? image : as_bytes(rewritten),
                                               is_tiff && tiff::is_premultiplied(image));
  if (!complaint.empty()) throw Error("OpenCV cannot decode it: " + complaint);
  if (width() == 0) {
    const std::string unusual = is_tiff ? tiff::unusual_kind(image, false) : "";
    throw Error(unusual.empty() ? kDamagedImage : unusual);
  }
  if (!rewritten.empty() && (width() != header.width || height() != header.height))
    throw Error(kPartialFirstFrame);
  const std::optional<unsigned> largest = codec_->narrow(bits);
  return largest ? depth_warning(*largest, bits) : "";
}

Planes OpenCvImage::planes() {
  planes_.resize(0);
  planes_.resize(std::size_t{3} * width() * height());
  codec_->split(planes_.data());
  return rgb_planes(planes_.data(), width(), height());
}

}  // namespace feedbench
