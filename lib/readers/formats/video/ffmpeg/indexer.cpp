#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "readers/formats/video/backend.h"
#include "readers/formats/video/ffmpeg/input.h"

namespace feedbench::video {
namespace {

// In Container's order.
constexpr std::array kDemuxers = {"mov", "matroska", "avi", "flv", "mpegts", "mpegts"};
constexpr std::uint64_t kHeadBytes = 512;
constexpr std::uint64_t kAviChunkHeaderBytes = 8;
// Between where a demuxer says that a packet is, and its first byte.
constexpr std::uint64_t kLongestPacketHeader = 64;
constexpr double kUsualFramesPerSecond = 30;

const std::int32_t* display_matrix_of(const AVStream& stream) {
#if LIBAVFORMAT_VERSION_MAJOR < 61
  const std::uint8_t* data =
      ffmpeg().av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#else
  const AVPacketSideData* found = ffmpeg().av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data,
      AV_PKT_DATA_DISPLAYMATRIX);
  const std::uint8_t* data = found != nullptr ? found->data : nullptr;
#endif
  return reinterpret_cast<const std::int32_t*>(data);
}

// The nearest of EXIF's eight.
int orientation_of(const AVStream& stream) {
  const std::int32_t* matrix = display_matrix_of(stream);
  if (matrix == nullptr) return 1;
  if (std::llabs(matrix[0]) >= std::llabs(matrix[1]))
    return matrix[0] < 0 ? (matrix[4] < 0 ? 3 : 2) : (matrix[4] < 0 ? 4 : 1);
  return matrix[1] > 0 ? (matrix[3] < 0 ? 6 : 5) : (matrix[3] < 0 ? 7 : 8);
}

bool is_moving_picture(const AVStream* stream) {
  return stream->codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0;
}

class Indexer {
 public:
  Indexer(const ShardBytes& file, const Limits& limits) : input_(file), limits_(limits) {
    track_.file_bytes = file.size();
  }

  Track index() {
    open();
    choose_stream();
    if (!take_avi_index()) demux();
    track_.frames_per_s = frames_per_s();
    if (track_.container == Container::avi ||
        std::count(times_.begin(), times_.end(), AV_NOPTS_VALUE) > 0)
      times_.clear();
    if (2 * unlocated_ > track_.packets.size())
      throw Damage(
          "its frames are not stored whole: 'ffmpeg -i IN -c copy OUT.mp4' makes a copy that can "
          "be read");
    track_.arrange(std::move(times_));
    if (track_.frames.empty())
      throw Damage(track_.loss.empty() ? "it holds no frame that can be decoded" : track_.loss);
    auto setup = std::make_shared<CodecSetup>(CodecSetup{adopt(av_.avcodec_parameters_alloc())});
    require(av_.avcodec_parameters_copy(setup->parameters.get(), stream_->codecpar));
    setup->parameters->video_delay = std::max(setup->parameters->video_delay, track_.reorder_depth);
    track_.setup = std::move(setup);
    return std::move(track_);
  }

 private:
  void require(int result) const {
    input_.rethrow_failure();
    if (result < 0) throw Damage("it is damaged, or was never finished: " + text_of(result));
  }

  // The demuxer is our choice, and may open nothing by itself.
  void open() {
    const std::optional<Container> container = container_of(input_.view(0, kHeadBytes));
    if (!container) throw Damage("it is not an MP4, Matroska, AVI, FLV or MPEG-TS video");
    track_.container = *container;
    AVFormatContext* format = adopt(av_.avformat_alloc_context()).release();
    format->pb = input_.io();
    format->io_open = [](AVFormatContext*, AVIOContext**, const char*, int, AVDictionary**) {
      return AVERROR(EPERM);
    };
    if (*container == Container::mp4) format->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    const int result = av_.avformat_open_input(
        &format, "", av_.av_find_input_format(kDemuxers[static_cast<std::size_t>(*container)]),
        nullptr);
    format_.reset(format);
    require(result);
    // These have no header that tells.
    if (*container == Container::flv || cell_bytes(*container) > 0)
      require(av_.avformat_find_stream_info(format, nullptr));
  }

  void choose_stream() {
    const std::span streams(format_->streams, format_->nb_streams);
    const auto first = std::find_if(streams.begin(), streams.end(), is_moving_picture);
    if (first == streams.end()) throw Damage("it has no video stream");
    const int best = av_.av_find_best_stream(format_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
    stream_ = best >= 0 && is_moving_picture(streams[best]) ? streams[best] : *first;
    for (AVStream* other : streams) {
      if (other != stream_) other->discard = AVDISCARD_ALL;
    }
    track_.has_other_videos = std::count_if(first, streams.end(), is_moving_picture) > 1;
    track_.orientation = orientation_of(*stream_);
    const AVCodecParameters& codec = *stream_->codecpar;
    track_.width = std::max(codec.width, 0), track_.height = std::max(codec.height, 0);
    if (av_.avcodec_find_decoder(codec.codec_id) == nullptr)
      throw Damage(fmt::format("this FFmpeg cannot decode its codec, {}: {}",
                               av_.avcodec_get_name(codec.codec_id), how_to_get_codecs()));
    if (static_cast<std::uint64_t>(track_.width) * track_.height > limits_.max_pixels)
      throw Damage(fmt::format("its {} x {} pixels are past the limit of {} ({})", codec.width,
                               codec.height, limits_.max_pixels,
                               option_name("max_pixels", "--max-pixels")));
  }

  Packet& add_packet(std::int64_t offset, int size, bool is_key) {
    Packet& packet = track_.packets.emplace_back();
    packet.is_key = is_key ? 1 : 0;
    if (offset < 0 ||
        static_cast<std::uint64_t>(size) >
            std::min<std::uint64_t>(limits_.max_record_bytes, Packet::kLargestBytes)) {
      packet.is_damaged = 1;
    } else {
      packet.offset = static_cast<std::uint64_t>(offset);
      packet.size = static_cast<std::uint32_t>(size) & Packet::kLargestBytes;
    }
    return packet;
  }

  // Null past the last.
  const AVIndexEntry* index_entry(int number) const {
#if LIBAVFORMAT_VERSION_MAJOR < 59
    return number < stream_->nb_index_entries ? &stream_->index_entries[number] : nullptr;
#else
    return av_.avformat_index_get_entry(stream_, number);
#endif
  }

  bool take_avi_index() {
    if (track_.container != Container::avi || index_entry(0) == nullptr) return false;
    for (int i = 0; index_entry(i) != nullptr; ++i) {
      const AVIndexEntry& entry = *index_entry(i);
      add_packet(entry.pos + static_cast<std::int64_t>(kAviChunkHeaderBytes), entry.size,
                 i == 0 || (entry.flags & AVINDEX_KEYFRAME) != 0);
    }
    return true;
  }

  // An MP4's index lacks only the times, which come with the packets: so those are taken, unread.
  void demux() {
    const bool is_indexed = track_.container == Container::mp4;
    const Owned<AVPacket> packet = adopt(av_.av_packet_alloc());
    for (int result = 0; result >= 0; av_.av_packet_unref(packet.get())) {
      const auto count = static_cast<int>(track_.packets.size());
      if (const AVIndexEntry* next = is_indexed ? index_entry(count) : nullptr)
        input_.pretend(static_cast<std::uint64_t>(next->pos),
                       static_cast<std::uint64_t>(next->size));
      const Silence silence(format_.get());
      result = av_.av_read_frame(format_.get(), packet.get());
      input_.rethrow_failure();
      const bool is_cut_short = is_indexed && result < 0 && index_entry(count) != nullptr;
      if ((!is_indexed && silence.has_heard_errors()) || (result < 0 && result != AVERROR_EOF) ||
          is_cut_short)
        note_gap();
      if (result >= 0 && packet->stream_index == stream_->index) add_demuxed(*packet, is_indexed);
    }
  }

  void note_gap() {
    follows_gap_ = true;
    if (!track_.loss.empty()) return;
    track_.loss = fmt::format("it is damaged or cut short: frames are missing after the first {}",
                              times_.size());
  }

  void add_demuxed(const AVPacket& demuxed, bool is_indexed) {
    const Bytes bytes(demuxed.data, static_cast<std::size_t>(demuxed.size));
    const std::int64_t offset = is_indexed ? demuxed.pos : locate(demuxed.pos, bytes);
    unlocated_ += offset < 0 ? 1 : 0;
    Packet& packet = add_packet(offset, demuxed.size, (demuxed.flags & AV_PKT_FLAG_KEY) != 0);
    constexpr std::uint8_t kVp8ShowsFrame = 0x10;
    if ((demuxed.flags & AV_PKT_FLAG_DISCARD) != 0 ||
        (!is_indexed && stream_->codecpar->codec_id == AV_CODEC_ID_VP8 && !bytes.empty() &&
         (bytes[0] & kVp8ShowsFrame) == 0))
      packet.is_hidden = 1;
    // Counters also jump where recordings were joined, at a keyframe.
    if (lacks_cells_ && !packet.is_key) note_gap();
    const bool is_cut = is_indexed && (demuxed.flags & AV_PKT_FLAG_CORRUPT) != 0;
    if (is_cut || (follows_gap_ && !packet.is_key)) packet.is_damaged = 1;
    follows_gap_ = false;
    times_.push_back(demuxed.pts);
  }

  // Where the file has those very bytes; negative if it does not.
  std::int64_t locate(std::int64_t near, Bytes bytes) {
    lacks_cells_ = false;
    if (near < 0) return -1;
    const auto from = static_cast<std::uint64_t>(near);
    if (cell_bytes(track_.container) == 0) {
      const std::size_t at =
          as_text(input_.view(from, bytes.size() + kLongestPacketHeader)).find(as_text(bytes));
      return at != std::string_view::npos ? near + static_cast<std::int64_t>(at) : -1;
    }
    constexpr std::uint64_t kFirstLookBytes = 4096;
    constexpr std::uint64_t kLongestLookBytes = 8 << 20;
    gathered_.clear();
    std::pair<int, int> counters;
    for (std::uint64_t span = 2 * bytes.size() + kFirstLookBytes, limit = span + kLongestLookBytes;
         gathered_.size() < bytes.size() && span < limit; span *= 4)
      counters = gather_packet(track_.container, input_.view(from, span), bytes.size(), gathered_);
    const std::optional<int> due = std::exchange(next_counter_, counters.second);
    lacks_cells_ = due && due != counters.first;
    return gathered_ == as_text(bytes) ? near : -1;
  }

  double frames_per_s() const {
    if (stream_->avg_frame_rate.num > 0 && stream_->avg_frame_rate.den > 0)
      return av_q2d(stream_->avg_frame_rate);
    const auto [first, last] = std::minmax_element(times_.begin(), times_.end());
    if (times_.size() < 2 || *first == AV_NOPTS_VALUE || *first == *last)
      return kUsualFramesPerSecond;
    return ratio(times_.size() - 1, (static_cast<double>(*last) - static_cast<double>(*first)) *
                                        av_q2d(stream_->time_base));
  }

  const Ffmpeg& av_ = ffmpeg();
  Input input_;
  const Limits& limits_;
  Owned<AVFormatContext> format_;
  AVStream* stream_ = nullptr;
  Track track_;
  std::vector<std::int64_t> times_;
  std::size_t unlocated_ = 0;
  bool follows_gap_ = false;
  // Of a transport stream.
  std::string gathered_;
  std::optional<int> next_counter_;
  bool lacks_cells_ = false;
};

}  // namespace

Track index_video(const ShardBytes& file, const Limits& limits) {
  const Silence silence;
  return Indexer(file, limits).index();
}

}  // namespace feedbench::video
