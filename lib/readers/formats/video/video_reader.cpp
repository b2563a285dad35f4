#include "readers/formats/video/video_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/parallel.h"
#include "feedbench/readers/dataset.h"
#include "readers/formats/video/player.h"

namespace feedbench::video {
namespace {

// The rest of a larger group is read as it is decoded, this much at a time.
constexpr std::uint64_t kLargestUnitBytes = 16 << 20;
constexpr std::uint64_t kLaterReadBytes = 4 << 20;
// Without times, a group may turn out to need a packet or two more.
constexpr std::uint64_t kSmallLaterReadBytes = 64 << 10;

struct FailedRead {
  int error;
};

// Empty unless `bytes`, which start at `start`, hold all of that.
Bytes part_of(Bytes bytes, std::uint64_t start, std::uint64_t offset, std::uint64_t size) {
  return offset >= start && offset - start + size <= bytes.size()
             ? bytes.subspan(offset - start, size)
             : Bytes();
}

}  // namespace

class VideoReader::UnitPlayer final : public GroupDecoder {
 public:
  UnitPlayer(const VideoReader& reader, bool live)
      : reader_(reader), player_(make_codec(reader.options_.limits), live) {}

  void play(Record& record, Work& work) override {
    const Track& track = reader_.videos_->tracks[reader_.units_[record.unit].file];
    const std::uint64_t decoded_before = player_.frames_decoded();
    try {
      picture_ = player_.play({track, record.offset.value_or(0), reader_.facts_.frame_step,
                               reader_.groups_[record.unit].last_packet, [&](std::uint32_t packet) {
                                 return fetch(record, track, packet, work);
                               }});
      record.picture = &picture_;
    } catch (const Damage& damage) {
      record.defect = Defect{damage.what()};
    } catch (const FailedRead& failed) {
      record.defect = Defect{"cannot read it: " + errno_text(failed.error), failed.error};
    }
    work.frames_decoded += player_.frames_decoded() - decoded_before;
  }

 private:
  Bytes fetch(const Record& record, const Track& track, std::uint32_t packet, Work& work) {
    const Unit& unit = reader_.units_[record.unit];
    const std::uint64_t offset = track.packets[packet].offset;
    const std::uint64_t size = track.extent_of(packet);
    Bytes bytes =
        part_of(std::get<Record::InGroup>(record.coding).unit_bytes, unit.offset, offset, size);
    if (bytes.empty() && later_file_ == unit.file)
      bytes = part_of(later_.bytes(), later_offset_, offset, size);
    if (bytes.size() == size) return bytes;
    const std::uint64_t block =
        unit.size == kLargestUnitBytes ? kLaterReadBytes : kSmallLaterReadBytes;
    Read read{.path = reader_.path(record.unit),
              .offset = offset,
              .size = std::max(size, block),
              .buffer = &later_};
    later_file_.reset();
    reader_.options_.store->read(read);
    if (read.error != 0) throw FailedRead{read.error};
    later_file_ = unit.file, later_offset_ = offset;
    work.bytes_read += later_.size();
    return later_.bytes().first(std::min<std::uint64_t>(size, later_.size()));
  }

  const VideoReader& reader_;
  Player player_;
  Picture picture_;
  Buffer later_;
  std::optional<std::uint32_t> later_file_;
  std::uint64_t later_offset_ = 0;
};

VideoReader::VideoReader(std::shared_ptr<const Videos> videos, ShardOptions options)
    : videos_(std::move(videos)),
      options_(std::move(options)),
      facts_{static_cast<std::size_t>(options_.frame_step),
             static_cast<std::size_t>(options_.clip)} {
  std::uint64_t keyframes = 0;
  double pixels = 0;
  for (std::uint32_t file = 0; file < videos_->tracks.size(); ++file) {
    const Track& track = videos_->tracks[file];
    const auto each = static_cast<std::uint64_t>(track.width) * track.height;
    facts_.frames += track.frames.size();
    facts_.largest_pixels = std::max(facts_.largest_pixels, each);
    keyframes += track.keyframes.size();
    pixels += static_cast<double>(each * track.frames.size());
    add_groups(file);
    if (track.loss.empty()) continue;
    units_.push_back({Unit::Kind::range, file, static_cast<std::uint32_t>(facts_.clip)});
    groups_.emplace_back();
  }
  facts_.keyframe_interval = ratio(facts_.frames, keyframes);
  facts_.mean_pixels = ratio(pixels, facts_.frames);
}

void VideoReader::add_groups(std::uint32_t file) {
  const Track& track = videos_->tracks[file];
  const std::size_t clips = divide_up(track.frames.size(), facts_.frame_step) / facts_.clip;
  const std::size_t span = facts_.clip * facts_.frame_step;
  const auto key_of = [&](std::size_t clip) {
    return track.keyframe_for(track.packets[track.frames[clip * span]].order);
  };
  for (std::size_t first = 0, end = 0; first < clips; first = end) {
    for (const std::uint32_t key = key_of(first); end < clips && key_of(end) == key;) ++end;
    add_group(file, first * span, (end - first) * facts_.clip);
  }
}

void VideoReader::add_group(std::uint32_t file, std::size_t first_frame, std::size_t samples) {
  const Track& track = videos_->tracks[file];
  const std::uint32_t key = track.keyframe_for(track.packets[track.frames[first_frame]].order);
  std::uint32_t last = key;
  for (std::size_t i = 0; i < samples; ++i)
    last = std::max(last, track.frames[first_frame + i * facts_.frame_step]);
  const std::uint64_t start = track.packets[key].offset;
  std::uint64_t end = start;
  for (std::uint32_t packet = key; packet <= last; ++packet)
    end = std::max(end, track.packets[packet].offset + track.extent_of(packet));
  units_.push_back({Unit::Kind::range, file, static_cast<std::uint32_t>(samples), start,
                    std::min(end - start, kLargestUnitBytes)});
  groups_.push_back({static_cast<std::uint32_t>(first_frame), last});
}

std::string VideoReader::key(std::size_t unit, std::optional<std::uint64_t> offset) const {
  return fmt::format("{}:{}", videos_->files.key(units_[unit].file), offset.value_or(0));
}

std::string VideoReader::file_name(std::size_t unit, std::optional<std::uint64_t> offset) const {
  return fmt::format("{}/{:07}", videos_->files.key(units_[unit].file), offset.value_or(0));
}

void VideoReader::unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const {
  const Unit& place = units_[unit];
  const std::optional<std::uint32_t> first_frame = groups_[unit].first_frame;
  if (!first_frame) {
    records.insert(records.end(), place.records, Record::lost(videos_->tracks[place.file].loss));
    return;
  }
  for (std::size_t i = 0; i < place.records; ++i) {
    const std::size_t begin = bytes.size() * i / place.records;
    records.push_back(
        {.image = bytes.subspan(begin, bytes.size() * (i + 1) / place.records - begin),
         .label = videos_->files.label(place.file),
         .offset = *first_frame + i * facts_.frame_step,
         .coding = Record::InGroup{bytes}});
  }
}

bool VideoReader::describe(Dataset& dataset) const {
  dataset.classes = videos_->classes;
  return true;
}

VideoFile VideoReader::file(std::uint32_t number) const {
  return {videos_->files.key(number), videos_->tracks[number].frames_per_s};
}

std::unique_ptr<GroupDecoder> VideoReader::make_player(bool live) const {
  return std::make_unique<UnitPlayer>(*this, live);
}

std::shared_ptr<const Reader> VideoReader::with_every_frame() const {
  ShardOptions options = options_;
  options.frame_step = options.clip = 1;
  return std::make_shared<VideoReader>(videos_, std::move(options));
}

std::shared_ptr<const Reader> VideoReader::in_memory(std::span<const std::uint32_t> units) const {
  auto held = std::make_shared<VideoReader>(std::make_shared<Videos>(), options_);
  held->videos_ = videos_;
  held->facts_ = facts_;
  held->held_.resize(units.size());
  parallel_for(units.size(), waiting_threads(), [&](std::size_t i) {
    const Unit& unit = units_[units[i]];
    held->held_[i] = ShardBytes(options_.store, path(units[i])).read_up_to(unit.offset, unit.size);
  });
  for (const std::uint32_t unit : units) {
    held->units_.emplace_back(units_[unit]).kind = Unit::Kind::supplied;
    held->groups_.push_back(groups_[unit]);
  }
  return held;
}

}  // namespace feedbench::video
