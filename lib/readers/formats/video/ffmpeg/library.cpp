#include "readers/formats/video/ffmpeg/library.h"

#include <array>
#include <utility>

#include "feedbench/core/shared_library.h"

namespace feedbench::video {
namespace {

thread_local Silence* innermost_silence = nullptr;

// The callback is the process's, and another library may use FFmpeg too.
void log_unless_silent(void* source, int level, const char* format, va_list arguments) {
  if (innermost_silence != nullptr) return innermost_silence->hear(source, level);
  ffmpeg().av_log_default_callback(source, level, format, arguments);
}

Ffmpeg load_ffmpeg() {
#ifdef FEEDBENCH_CARRIED_FFMPEG
  const SharedLibrary library(FEEDBENCH_CARRIED_FFMPEG);
  const std::string advice =
      "the wheel's FFmpeg is missing, so install it again: " + library.failure();
#else
  constexpr const char* kName = "libavformat.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR);
  const SharedLibrary library(kName);
  const std::string advice = std::string("video needs FFmpeg's ") + kName +
                             ": install Debian's libavformat" AV_STRINGIFY(
                                 LIBAVFORMAT_VERSION_MAJOR) ", or conda-forge's ffmpeg";
#endif
#define FEEDBENCH_FIND_IN_FFMPEG(name) library.require<decltype(&::name)>(#name, advice),
  const Ffmpeg found = {FEEDBENCH_FFMPEG_FUNCTIONS(FEEDBENCH_FIND_IN_FFMPEG)};
  found.av_log_set_callback(log_unless_silent);
  return found;
}

}  // namespace

const Ffmpeg& ffmpeg() {
  static const Ffmpeg functions = load_ffmpeg();
  return functions;
}

std::string how_to_get_codecs() {
#ifdef FEEDBENCH_CARRIED_FFMPEG
  return kHowToGetFullBuild;
#else
  return "install Debian's FFmpeg, or conda-forge's GPL build of it";
#endif
}

std::string text_of(int ffmpeg_error) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  ffmpeg().av_strerror(ffmpeg_error, text.data(), text.size());
  return text.data();
}

void Release::operator()(AVIOContext* io) const {
  ffmpeg().av_free(io->buffer);
  ffmpeg().avio_context_free(&io);
}

void Release::operator()(AVFormatContext* format) const {
  const Silence silence;
  format->iformat != nullptr ? ffmpeg().avformat_close_input(&format)
                             : ffmpeg().avformat_free_context(format);
}

std::uint8_t* make_io_buffer() {
  void* const buffer = ffmpeg().av_malloc(kIoBufferBytes);
  if (buffer == nullptr) throw std::bad_alloc();
  return static_cast<std::uint8_t*>(buffer);
}

Silence::Silence(const void* source)
    : source_(source), outer_(std::exchange(innermost_silence, this)) {}

Silence::~Silence() { innermost_silence = outer_; }

void Silence::hear(const void* source, int level) {
  if (level <= AV_LOG_ERROR && (source_ == nullptr || source == source_)) has_heard_errors_ = true;
}

}  // namespace feedbench::video
