#pragma once

#include <map>
#include <mutex>

#include "feedbench/core/limits.h"
#include "feedbench/readers/arrays.h"
#include "feedbench/readers/file_table.h"
#include "feedbench/readers/reader.h"
#include "feedbench/store/store.h"

namespace feedbench {

inline constexpr std::string_view kAllSplits = "all";

struct ShardOptions {
  /// The feature, field or column with the image. Empty: found from the bytes.
  std::string image_key;
  /// Likewise. Empty: the format's usual names.
  std::string label_key;
  /// Deliver each record or member whole, image or not: for timing I/O alone.
  bool opaque = false;
  Limits limits;
  /// What the data is listed and looked at through. Null: the store of each path.
  std::shared_ptr<const Store> store;
  /// For `open_dataset`: only this split, such as "val", or kAllSplits. Empty: "train", if the data
  /// has splits.
  std::string split;
  /// For `open_dataset`: the folder with a list's or a table's images. Empty: found.
  std::string images;
  /// If set, fill in Record::extras, as Reader::with_fields does.
  std::optional<FieldChoice> fields;
  /// The folder with DALI's indexes. Empty: beside the shards, or in a folder nearby.
  std::string indexes;
  /// For `open_dataset`: without a `split`, take all that have folders of their own.
  bool every_split = false;
  /// The folder or file to read in each archive. `open_dataset` takes it from a path such as
  /// "set.zip/train.csv".
  std::string inner_path;
  /// Of videos: every so many frames is a sample, and `clip` of those in a row stay together.
  int frame_step = 1;
  int clip = 1;
  /// Read tar and TFRecord shards once if they have no index, and keep one for them in the
  /// user's cache folder. Without it they are streams, which mix badly and which every rank reads.
  bool builds_indexes = true;
  /// Called every 100 ms meanwhile. An exception from it ends the opening.
  std::function<void()> on_wait;
  /// For `open_dataset`: one configuration of a Hugging Face repository. Empty: its default.
  std::string config;
  /// The names of all classes in label order, for data that names its labels. Empty:
  /// `open_dataset` finds them, in all splits.
  std::vector<std::string> classes;
  /// Only Dataset::classes is wanted, so whatever else takes time may be left out.
  bool only_classes = false;
  /// The folder with the masks of image files, paired by their names. Empty: found.
  std::string masks;
  /// The member, feature, column, array or kind of file that holds the mask. Empty: found.
  std::string mask_key;
  /// The LoaderOptions::fields that will be asked for, if those are known. Annotations that they do
  /// not need may then be left unread, and with them the classes that only those name.
  std::optional<std::vector<std::string>> needed_fields;
  ArraySample array_sample = ArraySample::automatic;
  /// Arrays come as they are stored even if they could be images.
  bool as_stored = false;

  bool may_need(std::string_view field) const;
};

/// What the readers of shard files share. A sample's key is "shard:offset".
class ShardReader : public Reader {
 public:
  std::span<const Unit> units() const override { return units_; }
  std::string path(std::size_t unit) const override { return shards_.path(units_[unit].file); }

  std::string key(std::size_t unit, std::optional<std::uint64_t> offset) const override {
    return shards_.key(units_[unit].file) + ":" + std::to_string(offset.value_or(0));
  }

  const Gap* gap_of(std::size_t unit) const override;
  std::shared_ptr<const Store> store() const override { return options_.store; }
  /// From the fields of its first samples. Throws UsageError if `mask_key` is none of them.
  std::vector<std::string> mask_fields() const override;

 protected:
  ShardReader(FileTable shards, ShardOptions options);

  /// The names of the fields that may hold a file, if they are known without reading a sample.
  virtual std::optional<std::vector<std::string>> fields_of_bytes() const { return std::nullopt; }

  /// A unit for the whole of shard number `file`. Throws Error if its size cannot be had.
  Unit stream_unit(std::size_t file) const;

  /// Appends a unit that stands for what cannot be reached of a shard.
  void add_gap_unit(std::size_t file, Gap gap);

  FileTable shards_;
  ShardOptions options_;  ///< With its `store` set.
  std::vector<Unit> units_;

 private:
  struct MaskSurvey {
    std::once_flag is_done;
    std::vector<std::string> fields;
  };

  std::map<std::size_t, Gap> gaps_;                                     // By unit.
  std::shared_ptr<MaskSurvey> masks_ = std::make_shared<MaskSurvey>();  // Its copies share it.
};

/// The problem of a record that is past `max_record_bytes`.
std::string oversize_problem(std::uint64_t size, const Limits& limits);

/// Writes one shard, which appears under its name only after `finish`. Calls throw Error.
class ShardWriter {
 public:
  virtual ~ShardWriter() = default;

  virtual void add(std::string_view key, Bytes image, std::int64_t label) = 0;
  /// By default it throws UsageError for a sample that has fields.
  virtual void add_with_extras(std::string_view key, Bytes image, std::int64_t label,
                               const Extras& extras);
  virtual std::uint64_t size_bytes() const = 0;
  /// With `durable`, the bytes reach storage before the name appears.
  virtual void finish(bool durable) = 0;
};

}  // namespace feedbench
