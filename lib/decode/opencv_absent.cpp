// Takes the place of opencv.cpp in a build without OpenCV.

#include "decode/opencv.h"
#include "feedbench/core/error.h"
#include "feedbench/decode/decoder.h"

namespace feedbench {

struct OpenCvImage::State {};

std::string opencv_version() { return {}; }

// NOLINTBEGIN(readability-convert-member-functions-to-static)
OpenCvImage::OpenCvImage() = default;
OpenCvImage::~OpenCvImage() = default;
int OpenCvImage::width() const { return 0; }
int OpenCvImage::height() const { return 0; }
void OpenCvImage::resize(Placement& /*place*/) {}
Planes OpenCvImage::planes() { return {}; }

std::string OpenCvImage::decode(Bytes /*image*/, const ImageHeader& /*header*/, int /*bits*/) {
  throw Error("this build leaves out OpenCV");
}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace feedbench
