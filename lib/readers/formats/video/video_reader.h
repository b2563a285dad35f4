#pragma once

#include "feedbench/readers/video.h"
#include "readers/formats/video/backend.h"

namespace feedbench::video {

struct Videos {
  FileTable files;
  std::vector<Track> tracks;  ///< Of each file.
  std::vector<std::string> classes;
};

/// Cuts videos into keyframe groups, and those into records. A sample's key is "file:frame".
class VideoReader final : public Reader, public VideoSet {
 public:
  /// `options` has its store.
  VideoReader(std::shared_ptr<const Videos> videos, ShardOptions options);

  std::span<const Unit> units() const override { return units_; }
  std::string path(std::size_t unit) const override {
    return videos_->files.path(units_[unit].file);
  }
  std::string key(std::size_t unit, std::optional<std::uint64_t> offset) const override;
  std::string file_name(std::size_t unit, std::optional<std::uint64_t> offset) const override;
  void unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const override;
  Bytes supply(std::size_t unit, Buffer& /*buffer*/) const override { return held_[unit].bytes; }
  /// The reason names the frames.
  void locate(std::size_t /*unit*/, Problem& problem) const override { problem.offset.reset(); }
  bool describe(Dataset& dataset) const override;
  std::shared_ptr<const Store> store() const override { return options_.store; }
  const SampleGroups* groups() const override { return this; }

  const GroupFacts& facts() const override { return facts_; }
  VideoFile file(std::uint32_t number) const override;
  std::unique_ptr<GroupDecoder> make_player(bool live) const override;
  std::shared_ptr<const Reader> with_every_frame() const override;
  std::shared_ptr<const Reader> in_memory(std::span<const std::uint32_t> units) const override;

 private:
  class UnitPlayer;

  struct Group {
    std::optional<std::uint32_t> first_frame;  // Unset if it stands for the track's loss.
    std::uint32_t last_packet = 0;
  };

  void add_groups(std::uint32_t file);
  void add_group(std::uint32_t file, std::size_t first_frame, std::size_t samples);

  std::shared_ptr<const Videos> videos_;
  ShardOptions options_;
  GroupFacts facts_;
  std::vector<Unit> units_;
  std::vector<Group> groups_;    // Of each unit.
  std::vector<HeldBytes> held_;  // Likewise, if they are supplied.
};

}  // namespace feedbench::video
