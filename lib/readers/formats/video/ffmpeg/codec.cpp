#include <algorithm>
#include <climits>
#include <tuple>

#include "readers/formats/video/ffmpeg/frame.h"

namespace feedbench::video {
namespace {

bool decode_alike(const AVCodecParameters& a, const AVCodecParameters& b) {
  const auto facts = [](const AVCodecParameters& one) {
    return std::tuple(one.codec_id, one.codec_tag, one.width, one.height, one.video_delay,
                      one.color_space, one.color_range,
                      as_text({one.extradata, static_cast<std::size_t>(one.extradata_size)}));
  };
  return &a == &b || (a.extradata_size > 0 && facts(a) == facts(b));
}

class FfmpegCodec final : public Codec {
 public:
  explicit FfmpegCodec(const Limits& limits) : max_pixels_(limits.max_pixels) {}

  void reset(const Track& track) override {
    const Silence silence;
    const AVCodecParameters& wanted = *track.setup->parameters;
    // One whose size has changed in mid-stream has other settings than those of its header.
    if (context_ && decode_alike(*setup_->parameters, wanted) && context_->width == wanted.width &&
        context_->height == wanted.height)
      return av_.avcodec_flush_buffers(context_.get());
    context_.reset();
    const AVCodec* decoder = av_.avcodec_find_decoder(wanted.codec_id);
    Owned<AVCodecContext> context = adopt(av_.avcodec_alloc_context3(decoder));
    int result = av_.avcodec_parameters_to_context(context.get(), &wanted);
    context->thread_count = 1;
    context->max_pixels = static_cast<std::int64_t>(std::min<std::uint64_t>(max_pixels_, INT_MAX));
    // Only then does it tell of damage. Other decoders do anyway, and would also refuse sound
    // files.
    if (wanted.codec_id == AV_CODEC_ID_HEVC) context->err_recognition |= AV_EF_EXPLODE;
    if (result >= 0) result = av_.avcodec_open2(context.get(), decoder, nullptr);
    if (result < 0) throw Damage("its codec's header is damaged: " + text_of(result));
    context_ = std::move(context);
    setup_ = track.setup;
  }

  Reply send(Bytes bytes, std::uint32_t packet, bool is_key, bool is_wanted) override {
    if (bytes.empty()) return {};
    context_->skip_frame = is_wanted ? AVDISCARD_DEFAULT : AVDISCARD_NONREF;
    packet_->data = const_cast<std::uint8_t*>(bytes.data());  // FFmpeg makes a copy.
    packet_->size = static_cast<int>(bytes.size());
    packet_->pts = packet;
    // Some decoders, such as PNG's, add any other packet to the picture before it.
    packet_->flags = is_key ? AV_PKT_FLAG_KEY : 0;
    return exchange(packet_.get());
  }

  Reply drain() override { return exchange(nullptr); }

 private:
  Reply exchange(const AVPacket* packet) {
    const Silence silence;
    Reply reply;
    int result = av_.avcodec_send_packet(context_.get(), packet);
    while (result >= 0) {
      Owned<AVFrame> frame = adopt(av_.av_frame_alloc());
      if ((result = av_.avcodec_receive_frame(context_.get(), frame.get())) < 0) break;
      const std::int64_t number = frame->pts;
      const bool is_flawed =
          frame->decode_error_flags != 0 || (frame->flags & AV_FRAME_FLAG_CORRUPT) != 0;
      reply.outputs.push_back({std::make_unique<FfmpegFrame>(std::move(frame)), number, is_flawed});
    }
    reply.delay = context_->has_b_frames;
    reply.has_failed = result != AVERROR(EAGAIN) && result != AVERROR_EOF;
    reply.has_complained = silence.has_heard_errors();
    return reply;
  }

  const Ffmpeg& av_ = ffmpeg();
  std::uint64_t max_pixels_;
  Owned<AVPacket> packet_ = adopt(av_.av_packet_alloc());
  Owned<AVCodecContext> context_;
  std::shared_ptr<const CodecSetup> setup_;
};

}  // namespace

std::unique_ptr<Codec> make_codec(const Limits& limits) {
  return std::make_unique<FfmpegCodec>(limits);
}

}  // namespace feedbench::video
