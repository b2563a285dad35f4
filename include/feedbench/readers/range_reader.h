#pragma once

#include "feedbench/readers/shard_reader.h"

namespace feedbench {

class SeekPoints;

/// Reads shards whose records lie at known places. It joins neighbours into ranges of just under
/// 1 MiB, which shuffle, split over ranks and are read in parallel.
///
/// Call `add_record` for each record from your constructor, and override `parse_record`.
class RangeReader : public ShardReader {
 public:
  void unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const final;
  std::optional<Unit> find_part(std::size_t unit, std::uint32_t first,
                                std::uint32_t count) const final;
  void unpack_part(std::size_t unit, const Unit& part, Bytes bytes,
                   std::vector<Record>& records) const final;

 protected:
  using ShardReader::ShardReader;

  /// In stored order. Records may have gaps between them, and neighbours may lie in any order.
  void add_record(std::uint32_t file, std::uint64_t offset, std::uint32_t size);
  /// Likewise in a compressed shard, in whose inflated bytes `offset` counts. A range is then the
  /// records that start between two of its `points`.
  void add_inflated_record(std::uint32_t file, const std::shared_ptr<const SeekPoints>& points,
                           std::uint64_t offset, std::uint32_t size);
  /// For a shard whose records' places are not known: `open_stream` reads it.
  void add_stream(const Unit& whole);
  /// For a shard, or a part of it, whose records cannot be found.
  void add_damage(std::size_t file, std::string reason, std::optional<std::uint64_t> offset = {});
  /// For a record that is known to be bad without being read.
  void add_bad_record(std::size_t file, Record record);

  /// The number of the record that starts at `offset`; unset if none of the unit's does.
  std::optional<std::size_t> record_at(std::size_t unit, std::optional<std::uint64_t> offset) const;

  /// `bytes` are the whole record, and `number` counts the calls of `add_record` before its own.
  /// The result may point into `bytes`. If it has no offset, it gets that of `bytes`.
  virtual Record parse_record(std::size_t number, Bytes bytes) const = 0;

 private:
  struct Place {
    std::uint32_t start;  // In its range.
    std::uint32_t size;
  };

  struct Inflation {
    std::shared_ptr<const SeekPoints> points;
    std::size_t point = 0;
    std::uint64_t size = 0;
  };

  /// `bytes` start at `bytes_offset`, and the places of the unit's records count from `origin`.
  void parse_records(std::size_t unit, std::uint64_t origin, std::uint64_t bytes_offset,
                     Bytes bytes, std::vector<Record>& records) const;
  bool extends_last_range(std::uint32_t file, std::uint64_t offset, std::uint32_t size) const;

  std::vector<Place> places_;
  std::map<std::size_t, Record> bad_records_;    // By unit.
  std::vector<std::size_t> first_record_;        // Each unit's first among `places_`.
  std::map<std::size_t, Inflation> inflations_;  // By unit, in compressed shards.
};

}  // namespace feedbench
