#include "decode/opencv.h"

#include <cmath>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "decode/chunks.h"
#include "decode/raster/raster.h"
#include "decode/tiff.h"
#include "feedbench/core/error.h"
#include "feedbench/decode/decoder.h"

namespace feedbench {

namespace {

std::string narrow_to_8_bits(cv::Mat& image, int bits) {
  double largest = 0;
  cv::minMaxIdx(image.reshape(1), nullptr, &largest);
  const double step = 1 << (bits - 8);
  // The offset makes rounding cut the low bits off.
  image.convertTo(image, CV_8U, 1 / step, (1 / step - 1) / 2);
  return depth_warning(static_cast<unsigned>(largest), bits);
}

}  // namespace

struct OpenCvImage::State {
  cv::Mat bgr;
  Buffer planes;
};

std::string opencv_version() { return CV_VERSION; }

OpenCvImage::OpenCvImage() : state_(std::make_unique<State>()) {}
OpenCvImage::~OpenCvImage() = default;
int OpenCvImage::width() const { return state_->bgr.cols; }
int OpenCvImage::height() const { return state_->bgr.rows; }

std::string OpenCvImage::decode(Bytes image, const ImageHeader& header, int bits) {
  const bool is_tiff = header.format == ImageFormat::tiff;
  const std::string rewritten = is_tiff ? tiff::with_pixels_as_stored(image)
                                : header.format == ImageFormat::webp ? first_frame_of_webp(image)
                                                                     : "";
  const Bytes bytes = rewritten.empty() ? image : as_bytes(rewritten);
  const bool needs_alpha = is_tiff && tiff::is_premultiplied(image);
  cv::Mat& bgr = state_->bgr;
  bgr.release();
  try {
    const cv::Mat encoded(1, static_cast<int>(bytes.size()), CV_8UC1,
                          const_cast<std::uint8_t*>(bytes.data()));
    bgr = cv::imdecode(encoded, needs_alpha ? cv::IMREAD_UNCHANGED
                                            : cv::IMREAD_COLOR | cv::IMREAD_ANYDEPTH |
                                                  cv::IMREAD_IGNORE_ORIENTATION);
  } catch (const cv::Exception& error) {
    throw Error("OpenCV cannot decode it: " + error.err);
  }
  if (bgr.empty()) {
    const std::string unusual = is_tiff ? tiff::unusual_kind(image, false) : "";
    throw Error(unusual.empty() ? kDamagedImage : unusual);
  }
  if (!rewritten.empty() && (width() != header.width || height() != header.height))
    throw Error(kPartialFirstFrame);
  std::string warning = bgr.depth() == CV_16U ? narrow_to_8_bits(bgr, bits) : "";
  if (bgr.channels() == 4) cv::cvtColor(bgr, bgr, cv::COLOR_mRGBA2RGBA);
  if (bgr.channels() != 3)
    cv::cvtColor(bgr, bgr, bgr.channels() == 4 ? cv::COLOR_BGRA2BGR : cv::COLOR_GRAY2BGR);
  return warning;
}

void OpenCvImage::resize(Placement& place) {
  // The loader's threads are the only ones that may work, or `--threads` would mean nothing.
  static const bool single_threaded = (cv::setNumThreads(0), true);
  static_cast<void>(single_threaded);

  const auto range_of = [](const Extent& extent, int size) {
    const int begin = std::clamp(static_cast<int>(std::lround(extent.begin)), 0, size - 1);
    return cv::Range(begin,
                     std::clamp(static_cast<int>(std::lround(extent.end())), begin + 1, size));
  };
  cv::Mat image = state_->bgr(range_of(place.y, height()), range_of(place.x, width()));
  const cv::Size source = image.size();
  const cv::Size wanted =
      place.transposed ? cv::Size(place.height, place.width) : cv::Size(place.width, place.height);
  // INTER_AREA is OpenCV's antialiasing, and it works only where no side grows.
  const cv::Size shrunk(std::min(wanted.width, image.cols), std::min(wanted.height, image.rows));
  for (const auto& [size, method] :
       {std::pair(shrunk, cv::INTER_AREA), std::pair(wanted, cv::INTER_LINEAR)}) {
    if (image.size() == size) continue;
    cv::Mat resized;
    cv::resize(image, resized, size, 0, 0, method);
    image = resized;
  }
  // A box is narrower than the other decoders' triangle; this much blur gives it the same variance.
  const auto widening = [](int from, int to) {
    return from > to ? cv::Matx13f(0.05F, 0.9F, 0.05F) : cv::Matx13f(0, 1, 0);
  };
  if (source != wanted)
    cv::sepFilter2D(image, image, -1, widening(source.width, wanted.width),
                    widening(source.height, wanted.height), {-1, -1}, 0, cv::BORDER_REPLICATE);
  state_->bgr = image;
  place.x = {0, static_cast<double>(wanted.width), place.x.reversed};
  place.y = {0, static_cast<double>(wanted.height), place.y.reversed};
}

Planes OpenCvImage::planes() {
  const std::size_t size = state_->bgr.total();
  state_->planes.resize(0);
  state_->planes.resize(3 * size);
  std::array<cv::Mat, 3> channels;
  for (std::size_t c = 0; c < 3; ++c)
    channels[2 - c] = cv::Mat(height(), width(), CV_8UC1, state_->planes.data() + c * size);
  cv::split(state_->bgr, channels.data());
  return rgb_planes(state_->planes.data(), width(), height());
}

}  // namespace feedbench
