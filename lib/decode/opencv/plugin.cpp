#include "decode/opencv/plugin.h"

#include <cmath>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

namespace feedbench {
namespace {

class Codec final : public OpenCvCodec {
 public:
  std::string decode(Bytes image, bool with_alpha) override;
  std::optional<unsigned> narrow(int bits) override;
  int width() const override { return bgr_.cols; }
  int height() const override { return bgr_.rows; }
  void resize(Placement& place) override;
  void split(std::uint8_t* planes) const override;

 private:
  cv::Mat bgr_;
};

std::string Codec::decode(Bytes image, bool with_alpha) {
  bgr_.release();
  try {
    const cv::Mat encoded(1, static_cast<int>(image.size()), CV_8UC1,
                          const_cast<std::uint8_t*>(image.data()));
    bgr_ = cv::imdecode(encoded, with_alpha ? cv::IMREAD_UNCHANGED
                                            : cv::IMREAD_COLOR | cv::IMREAD_ANYDEPTH |
                                                  cv::IMREAD_IGNORE_ORIENTATION);
  } catch (const cv::Exception& error) {
    return error.err;
  }
  return "";
}

std::optional<unsigned> Codec::narrow(int bits) {
  std::optional<unsigned> largest;
  if (bgr_.depth() == CV_16U) {
    double value = 0;
    cv::minMaxIdx(bgr_.reshape(1), nullptr, &value);
    largest = static_cast<unsigned>(value);
    const double step = 1 << (bits - 8);
    // The offset makes rounding cut the low bits off.
    bgr_.convertTo(bgr_, CV_8U, 1 / step, (1 / step - 1) / 2);
  }
  if (bgr_.channels() == 4) cv::cvtColor(bgr_, bgr_, cv::COLOR_mRGBA2RGBA);
  if (bgr_.channels() != 3)
    cv::cvtColor(bgr_, bgr_, bgr_.channels() == 4 ? cv::COLOR_BGRA2BGR : cv::COLOR_GRAY2BGR);
  return largest;
}

void Codec::resize(Placement& place) {
  // The loader's threads are the only ones that may work, or `--threads` would mean nothing.
  static const bool single_threaded = (cv::setNumThreads(0), true);
  static_cast<void>(single_threaded);

  const auto range_of = [](const Extent& extent, int size) {
    const int begin = std::clamp(static_cast<int>(std::lround(extent.begin)), 0, size - 1);
    return cv::Range(begin,
                     std::clamp(static_cast<int>(std::lround(extent.end())), begin + 1, size));
  };
  cv::Mat image = bgr_(range_of(place.y, height()), range_of(place.x, width()));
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
  bgr_ = image;
  place.x = {0, static_cast<double>(wanted.width), place.x.reversed};
  place.y = {0, static_cast<double>(wanted.height), place.y.reversed};
}

void Codec::split(std::uint8_t* planes) const {
  std::array<cv::Mat, 3> channels;
  for (std::size_t c = 0; c < 3; ++c)
    channels[2 - c] = cv::Mat(height(), width(), CV_8UC1, planes + c * bgr_.total());
  cv::split(bgr_, channels.data());
}

}  // namespace

OpenCvCodec* feedbench_new_opencv_codec() { return new Codec; }

}  // namespace feedbench
