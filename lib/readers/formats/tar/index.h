#pragma once

#include <functional>

#include "feedbench/core/record.h"

/// Where a tar's samples lie, as text. docs/data.md has the format.
namespace feedbench::tar {

/// The bytes of a member, without its header.
struct Place {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::uint64_t end() const { return offset + size; }
};

std::string place_text(Place place);

/// The first line of an index that lies beside its shard.
std::string index_heading(std::uint64_t shard_bytes);

/// The image and the fields of a good one each hold a `place_text`.
std::string line_of_record(const Record& record);
std::string line_of_gap(const Gap& gap);

struct IndexedSample {
  struct Member {
    std::string field;
    Place place;
  };

  std::uint64_t header_offset = 0;  ///< Of the image.
  std::int64_t label = kNoLabel;
  std::string key;
  std::string label_field;
  std::vector<Member> members;  ///< The image first.
};

/// Calls one for each line. False for any other line, or one that names bytes past the end.
bool parse_index(
    std::string_view lines, std::uint64_t shard_bytes,
    const std::function<void(const IndexedSample&)>& on_sample,
    const std::function<void(Record)>& on_bad = [](const Record&) {},
    const std::function<void(Gap)>& on_gap = [](const Gap&) {});

}  // namespace feedbench::tar
