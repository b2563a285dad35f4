#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "feedbench/core/error.h"
#include "feedbench/core/record.h"
#include "feedbench/io/engine.h"

namespace feedbench {

struct ArrayFacts;
struct Dataset;
class SampleGroups;
class Store;

/// A stream unit's bytes, in order.
class ChunkSource {
 public:
  virtual ~ChunkSource() = default;

  /// Waits for the next chunk, which stays valid until the next call. Empty at the end. Never
  /// throws: a failed read ends the stream, and the loader reports it.
  virtual Bytes next() = 0;

  /// Once `next` has come back empty: whether that was before the shard's end, since the loader
  /// wants only its head or could not read on. Such an end is no damage, and is not the parser's to
  /// report. A parser that never asks cannot tell, so the problems that it appends after such an
  /// end are left out.
  virtual bool ended_early() { return false; }
};

/// Parses one stream unit. One thread calls it at a time, though not always the same one.
class RecordStream {
 public:
  virtual ~RecordStream() = default;

  /// Appends a few records, each with its `owner` set. False once there will be no more.
  virtual bool read(std::vector<Record>& records) = 0;

  /// Calls `read`, and hands on what it found in stored order. The records stay in `records`.
  bool read_in_order(std::vector<Record>& records,
                     const std::function<void(std::span<Record>)>& on_records,
                     const std::function<void(Gap)>& on_gap);

  /// For the message about a shard that gave no record at all. Empty if one is still held back.
  virtual std::string why_no_records() const { return "it holds no records"; }

 protected:
  /// During `read`: `gap` follows the `records` that have been appended.
  void add_gap(const std::vector<Record>& records, Gap gap) {
    gaps_.emplace_back(records.size(), std::move(gap));
  }

 private:
  std::vector<std::pair<std::size_t, Gap>> gaps_;
};

/// Says where the bytes are and what they mean. It does not change once loading starts, and every
/// method may be called from several threads at once. All its paths lie in one Store.
///
/// Override `units` and `path`, and then `unpack`, `open_stream` or `supply` for the kinds of unit
/// that you list. Report damage as a Record::bad or a Gap: an exception ends the epoch.
class Reader {
 public:
  virtual ~Reader() = default;

  /// What there is to fetch, in the unshuffled order. The reader owns the list.
  virtual std::span<const Unit> units() const = 0;

  /// The file to open for unit number `unit`; for a supplied unit, a name for messages.
  virtual std::string path(std::size_t unit) const = 0;

  /// Names a sample: by default the path, followed by ":offset" for a record in a shard.
  virtual std::string key(std::size_t unit, std::optional<std::uint64_t> offset) const;

  /// Splits a file, range or supplied unit into exactly `Unit::records` records, without copying.
  /// `bytes` is short if the file was. By default they are one image without a label.
  virtual void unpack(std::size_t unit, Bytes bytes, std::vector<Record>& records) const;

  /// For a file or range unit that needs more than one read, such as an image and its mask: the
  /// path, offset and size of each. The first stands for the unit's own, and `Unit::size` for all.
  virtual std::vector<Read> reads_of(std::size_t /*unit*/) const { return {}; }
  /// As `unpack`, from those reads, of which all but the first may have failed. A record that does
  /// not lie in the first one's buffer needs an `owner`.
  virtual void unpack_reads(std::size_t unit, std::span<const Read> reads,
                            std::vector<Record>& records) const;

  /// Null unless the unit stands for an unreadable part of a shard. It is then not unpacked.
  virtual const Gap* gap_of(std::size_t /*unit*/) const { return nullptr; }

  /// The part of a range unit that holds `count` records from number `first` on, so that a rank
  /// need not read the records of others. Unset if only the whole can be unpacked.
  virtual std::optional<Unit> find_part(std::size_t /*unit*/, std::uint32_t /*first*/,
                                        std::uint32_t /*count*/) const {
    return std::nullopt;
  }
  /// As `unpack`, from the bytes of such a part. The records outside it have a defect.
  virtual void unpack_part(std::size_t unit, const Unit& part, Bytes bytes,
                           std::vector<Record>& records) const;

  /// Starts parsing a stream unit. `source` outlives the result.
  virtual std::unique_ptr<RecordStream> open_stream(std::size_t unit, ChunkSource& source) const;

  /// Produces a supplied unit's bytes on a decode thread, in `buffer` or in memory of its own.
  virtual Bytes supply(std::size_t unit, Buffer& buffer) const;

  /// A reader of the same units whose records also have `extras`, which costs more. It may
  /// leave out those that are not wanted, and must not outlive this one. Null if samples are only
  /// an image and a label.
  virtual std::unique_ptr<const Reader> with_fields(const FieldChoice& /*wanted*/) const {
    return nullptr;
  }

  /// The relative path that suits a copy of the sample as a file. Empty: it has no such name.
  virtual std::string file_name(std::size_t unit, std::optional<std::uint64_t> offset) const;

  /// May reword a record's problem, whose offset is the record's, to name its row or its member.
  virtual void locate(std::size_t /*unit*/, Problem& /*problem*/) const {}

  /// Adds what a Format's reader learned in opening, such as the classes. Returns whether that
  /// accounts for the labels; if not, `open_dataset` looks at the first samples.
  virtual bool describe(Dataset& /*dataset*/) const { return false; }

  /// What it was opened through, so that loading reads the same versions. Null if there is none.
  virtual std::shared_ptr<const Store> store() const { return nullptr; }

  /// Whether `unpack` waits for an object store. A Loader then takes more threads by default.
  virtual bool waits_in_unpack() const { return false; }

  /// All that decides how many records a stream has, besides its bytes. If this is not empty, the
  /// counts are kept from run to run: see `scan_once`.
  virtual std::string counting_recipe() const { return ""; }

  /// Null unless its samples are decoded in groups. It lives as long as the reader.
  virtual const SampleGroups* groups() const { return nullptr; }
  /// Null unless its samples are arrays. Likewise.
  virtual const ArrayFacts* arrays() const { return nullptr; }
  /// The fields of which one holds each sample's mask; empty if there are no masks. The first call
  /// may read a few samples.
  virtual std::vector<std::string> mask_fields() const { return {}; }
};

}  // namespace feedbench
