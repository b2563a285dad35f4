#include <algorithm>
#include <exception>

#include "feedbench/core/file.h"
#include "feedbench/readers/video.h"
#include "readers/formats/video/ffmpeg/library.h"

namespace feedbench::video {
namespace {

constexpr const char* kEncoder = "libx264";
// Enough for 30000/1001.
constexpr int kFinestRate = 65535;

#if LIBAVFORMAT_VERSION_MAJOR < 61
using WrittenBytes = std::uint8_t*;
#else
using WrittenBytes = const std::uint8_t*;
#endif

class Mp4Writer final : public VideoWriter {
 public:
  Mp4Writer(const std::string& path, const VideoEncoding& encoding) : path_(path), file_(path) {
    const Silence silence;
    open_encoder(encoding);
    open_muxer();
  }

  void add(Bytes planes) override {
    const auto luma = static_cast<std::size_t>(codec_->width) * codec_->height;
    if (planes.size() != luma * 3 / 2) throw Error(path_ + ": a frame has another size");
    const Owned<AVFrame> frame = adopt(av_.av_frame_alloc());
    frame->format = codec_->pix_fmt;
    frame->width = codec_->width, frame->height = codec_->height;
    frame->data[0] = const_cast<std::uint8_t*>(planes.data());  // FFmpeg makes a copy.
    frame->data[1] = frame->data[0] + luma;
    frame->data[2] = frame->data[1] + luma / 4;
    frame->linesize[0] = frame->width;
    frame->linesize[1] = frame->linesize[2] = frame->width / 2;
    frame->pts = frames_++;
    encode(frame.get());
  }

  std::uint64_t finish(bool durable) override {
    const Silence silence;
    encode(nullptr);
    require(av_.av_write_trailer(format_.get()));
    av_.avio_flush(io_.get());
    require(io_->error);
    file_.commit(durable);
    return file_.size();
  }

 private:
  void require(int result) const {
    if (failure_) std::rethrow_exception(failure_);
    if (result < 0) throw Error(path_ + ": cannot encode: " + text_of(result));
  }

  void open_encoder(const VideoEncoding& encoding) {
    const AVCodec* encoder = av_.avcodec_find_encoder_by_name(kEncoder);
    codec_ = adopt(av_.avcodec_alloc_context3(encoder));
    codec_->width = encoding.width, codec_->height = encoding.height;
    codec_->pix_fmt = AV_PIX_FMT_YUV420P;
    codec_->colorspace = AVCOL_SPC_SMPTE170M;
    codec_->color_range = AVCOL_RANGE_MPEG;
    codec_->framerate = av_.av_d2q(std::clamp(encoding.frames_per_s, 1e-3, 1e4), kFinestRate);
    codec_->time_base = av_inv_q(codec_->framerate);
    codec_->gop_size = encoding.keyframe_interval;
    codec_->thread_count = 0;
    codec_->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
    codec_->log_level_offset = AV_LOG_TRACE;  // Its own threads log too.
    AVDictionary* options = nullptr;
    for (const auto& [name, value] : {std::pair{"preset", "veryfast"},
                                      {"tune", "fastdecode"},
                                      {"crf", "18"},
                                      {"sc_threshold", "0"}})
      av_.av_dict_set(&options, name, value, 0);
    const int result = av_.avcodec_open2(codec_.get(), encoder, &options);
    av_.av_dict_free(&options);
    require(result);
  }

  void open_muxer() {
    io_ = adopt(av_.avio_alloc_context(
        make_io_buffer(), kIoBufferBytes, 1, this, nullptr,
        [](void* self, WrittenBytes bytes, int size) {
          return static_cast<Mp4Writer*>(self)->write({bytes, static_cast<std::size_t>(size)});
        },
        [](void* self, std::int64_t offset, int whence) -> std::int64_t {
          if (whence != SEEK_SET) return AVERROR(EINVAL);
          return static_cast<Mp4Writer*>(self)->position_ = offset;
        }));
    AVFormatContext* format = nullptr;
    require(av_.avformat_alloc_output_context2(&format, nullptr, "mp4", nullptr));
    format_.reset(format);
    format->pb = io_.get();
    AVStream* stream = av_.avformat_new_stream(format, nullptr);
    if (stream == nullptr) throw std::bad_alloc();
    stream->time_base = codec_->time_base;
    require(av_.avcodec_parameters_from_context(stream->codecpar, codec_.get()));
    require(av_.avformat_write_header(format, nullptr));
  }

  int write(Bytes bytes) {
    try {
      file_.write_at(static_cast<std::uint64_t>(position_), bytes);
    } catch (...) {
      failure_ = std::current_exception();
      return AVERROR(EIO);
    }
    position_ += std::ssize(bytes);
    return static_cast<int>(bytes.size());
  }

  void encode(const AVFrame* frame) {
    const Silence silence;
    require(av_.avcodec_send_frame(codec_.get(), frame));
    while (true) {
      const int result = av_.avcodec_receive_packet(codec_.get(), packet_.get());
      if (result == AVERROR(EAGAIN) || result == AVERROR_EOF) return;
      require(result);
      packet_->duration = 1;
      av_.av_packet_rescale_ts(packet_.get(), codec_->time_base, format_->streams[0]->time_base);
      require(av_.av_write_frame(format_.get(), packet_.get()));
    }
  }

  const Ffmpeg& av_ = ffmpeg();
  std::string path_;
  AtomicFile file_;
  std::int64_t position_ = 0;
  std::exception_ptr failure_;
  std::int64_t frames_ = 0;
  Owned<AVPacket> packet_ = adopt(av_.av_packet_alloc());
  Owned<AVCodecContext> codec_;
  Owned<AVIOContext> io_;
  Owned<AVFormatContext> format_;
};

}  // namespace
}  // namespace feedbench::video

namespace feedbench {

std::string why_no_video_writer() {
  return video::ffmpeg().avcodec_find_encoder_by_name(video::kEncoder) != nullptr
             ? ""
             : "writing video needs an FFmpeg with x264: " + video::how_to_get_codecs();
}

std::unique_ptr<VideoWriter> make_video_writer(const std::string& path,
                                               const VideoEncoding& encoding) {
  if (const std::string why = why_no_video_writer(); !why.empty()) throw UsageError(why);
  return std::make_unique<video::Mp4Writer>(path, encoding);
}

}  // namespace feedbench
