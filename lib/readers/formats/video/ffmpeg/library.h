#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
}

#include <memory>
#include <string>

namespace feedbench::video {

// clang-format off
#if LIBAVFORMAT_VERSION_MAJOR < 61
#define FEEDBENCH_FFMPEG_SIDE_DATA(EACH) EACH(av_stream_get_side_data)
#else
#define FEEDBENCH_FFMPEG_SIDE_DATA(EACH) EACH(av_packet_side_data_get)
#endif
#if LIBAVFORMAT_VERSION_MAJOR < 59
#define FEEDBENCH_FFMPEG_INDEX(EACH)
#else
#define FEEDBENCH_FFMPEG_INDEX(EACH) EACH(avformat_index_get_entry)
#endif
#define FEEDBENCH_FFMPEG_FUNCTIONS(EACH)                                                           \
  EACH(av_log_set_callback) EACH(av_log_default_callback) EACH(av_malloc) EACH(av_free)            \
  EACH(av_strerror) EACH(av_dict_set) EACH(av_dict_free) EACH(av_d2q) EACH(av_frame_alloc)         \
  EACH(av_frame_free) EACH(av_pix_fmt_desc_get) EACH(av_read_image_line2)                          \
  EACH(av_packet_alloc) EACH(av_packet_free) EACH(av_packet_unref) EACH(av_packet_rescale_ts)      \
  EACH(avcodec_find_decoder) EACH(avcodec_find_encoder_by_name) EACH(avcodec_get_name)             \
  EACH(avcodec_alloc_context3) EACH(avcodec_free_context) EACH(avcodec_open2)                      \
  EACH(avcodec_flush_buffers) EACH(avcodec_send_packet) EACH(avcodec_receive_frame)                \
  EACH(avcodec_send_frame) EACH(avcodec_receive_packet) EACH(avcodec_parameters_alloc)             \
  EACH(avcodec_parameters_free) EACH(avcodec_parameters_copy) EACH(avcodec_parameters_to_context)  \
  EACH(avcodec_parameters_from_context) EACH(avio_alloc_context) EACH(avio_context_free)           \
  EACH(avio_flush) EACH(av_find_input_format) EACH(avformat_alloc_context)                         \
  EACH(avformat_open_input) EACH(avformat_close_input) EACH(avformat_find_stream_info)             \
  EACH(av_find_best_stream) EACH(av_read_frame) FEEDBENCH_FFMPEG_INDEX(EACH)                       \
  EACH(avformat_alloc_output_context2)                                                             \
  EACH(avformat_free_context) EACH(avformat_new_stream) EACH(avformat_write_header)                \
  EACH(av_write_frame) EACH(av_write_trailer) FEEDBENCH_FFMPEG_SIDE_DATA(EACH)
// clang-format on

/// What we call of libavformat, libavcodec and libavutil.
struct Ffmpeg {
#define FEEDBENCH_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  FEEDBENCH_FFMPEG_FUNCTIONS(FEEDBENCH_DECLARE)
#undef FEEDBENCH_DECLARE
};

/// Loads the version that we were built for, on first use. Throws UsageError, which names the
/// package, if it is missing.
const Ffmpeg& ffmpeg();

/// Ends a message about a codec that it lacks.
std::string how_to_get_codecs();

std::string text_of(int ffmpeg_error);

struct Release {
  void operator()(AVFrame* frame) const { ffmpeg().av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { ffmpeg().av_packet_free(&packet); }
  void operator()(AVCodecContext* codec) const { ffmpeg().avcodec_free_context(&codec); }
  void operator()(AVCodecParameters* all) const { ffmpeg().avcodec_parameters_free(&all); }
  void operator()(AVIOContext* io) const;
  void operator()(AVFormatContext* format) const;
};
template <class Object>
using Owned = std::unique_ptr<Object, Release>;

/// Throws std::bad_alloc for null.
template <class Object>
Owned<Object> adopt(Object* made) {
  if (made == nullptr) throw std::bad_alloc();
  return Owned<Object>(made);
}

/// A buffer for `avio_alloc_context`.
inline constexpr int kIoBufferBytes = 32 << 10;
std::uint8_t* make_io_buffer();

/// While it lives, what FFmpeg logs on this thread is not printed, and its errors are counted.
class Silence {
 public:
  /// With a `source`, only that context's errors count.
  explicit Silence(const void* source = nullptr);
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence();

  bool has_heard_errors() const { return has_heard_errors_; }
  void hear(const void* source, int level);

 private:
  const void* source_;
  Silence* outer_;
  bool has_heard_errors_ = false;
};

struct CodecSetup {
  Owned<AVCodecParameters> parameters;
};

}  // namespace feedbench::video
