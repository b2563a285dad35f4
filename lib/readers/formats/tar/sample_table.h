#pragma once

#include <map>

#include "feedbench/readers/shard_reader.h"
#include "readers/folder_walk.h"
#include "readers/formats/tar/index.h"

namespace feedbench::tar {

/// The image with its header, and the members next to it. Large ones are left to be read when they
/// are wanted, unless `takes_large`.
Place place_to_read(const IndexedSample& sample, bool takes_large);

/// The indexed samples of a set of tars, in little memory. Once it is filled, any thread may call
/// it.
class SampleTable {
 public:
  /// `read` is its `place_to_read`.
  void add(std::uint32_t file, const IndexedSample& sample, Place read);

  /// Sample number `number`, from the bytes of that place. Wanted fields that lie elsewhere in
  /// their shard are read here.
  Record parse(std::size_t number, Bytes bytes, const FileTable& shards,
               const ShardOptions& options) const;

 private:
  struct Member {
    Place place;
    std::uint32_t field;
  };
  struct Sample {
    std::uint64_t start;  // Of what is read.
    std::uint64_t header_offset;
    std::int64_t label;
    std::size_t first_member;
    std::uint32_t label_field;
    std::uint32_t file;
  };

  std::uint32_t number_of(const std::string& field);
  std::span<const Member> members_of(std::size_t number) const;

  std::vector<Sample> samples_;
  std::vector<Member> members_;
  NameList keys_;
  NameList fields_;
  std::map<std::string, std::uint32_t> field_numbers_;
};

}  // namespace feedbench::tar
