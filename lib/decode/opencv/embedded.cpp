#include "decode/opencv/plugin.h"
#include "feedbench/decode/decoder.h"

#ifdef FEEDBENCH_OPENCV_PLUGIN
#include <opencv2/core/version.hpp>

asm(".pushsection .rodata\n"
    "feedbench_opencv_begin: .incbin \"" FEEDBENCH_OPENCV_PLUGIN
    "\"\n"
    "feedbench_opencv_end:\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const std::uint8_t feedbench_opencv_begin[],
    feedbench_opencv_end[];
#endif

namespace feedbench {

#ifdef FEEDBENCH_OPENCV_PLUGIN
Bytes opencv_plugin_file() { return {feedbench_opencv_begin, feedbench_opencv_end}; }
std::string opencv_version() { return CV_VERSION; }
#else
Bytes opencv_plugin_file() { return {}; }
std::string opencv_version() { return {}; }
#endif

}  // namespace feedbench
