#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <unordered_set>

#include "feedbench/core/record.h"

namespace feedbench {

/// WebDataset's rule: the key ends at the first dot of the base name, and the field is the rest.
struct MemberName {
  explicit MemberName(std::string_view path);

  std::string key;
  std::string field;
  std::string stem;  ///< Up to the last dot: the better key when names themselves hold dots.
  bool is_data;
};

/// Whether `key` is a member's field, with or without its extension.
inline bool is_field_named(std::string_view field, std::string_view key) {
  return !key.empty() && (field == key || field.substr(0, field.rfind('.')) == key);
}

/// Joins a tar's images to their labels and other members, and keeps the images in order. Members
/// that follow each other with one key are a group, as in WebDataset. One that has no image there
/// goes to an image that came shortly before, or that comes later.
class SampleJoin {
 public:
  /// A member that is no image: a label, or else a field.
  struct Part {
    MemberName name;
    std::uint64_t offset = 0;
    std::optional<std::int64_t> label;
    std::string content;
  };

  struct Options {
    std::optional<FieldChoice> fields;
    bool finds_masks = true;    ///< A mask beside an image of its key is that image's field.
    bool is_for_index = false;  ///< Labels are fields too, and fields without an image are no news.
    std::string mask_key;       ///< Names a mask that does not sound like one.
  };

  explicit SampleJoin(Options options)
      : fields_(std::move(options.fields)),
        finds_masks_(options.finds_masks),
        is_for_index_(options.is_for_index),
        mask_key_(std::move(options.mask_key)) {}

  void add_image(MemberName name, Record record);
  void add_part(Part part);
  void add_bad(Record record);
  void add_gap(Gap gap);

  /// Appends the records that wait for nothing more, which at the end is all of them.
  void release(std::vector<Record>& records, const std::function<void(Gap)>& on_gap, bool at_end);

 private:
  struct Held {
    MemberName name;
    Record record;
    std::uint64_t number = 0;
    bool has_label = false;
    Extras extras;
    std::size_t part_bytes = 0;
    bool is_mask = false;
    std::optional<Gap> gap;  // In place of the record.
  };
  using Place = std::pair<std::string, std::uint64_t>;  // A stem or a key, and a running number.

  void enter_group(const MemberName& name);
  void close_group();
  void turn_masks_into_parts();
  bool give_to_group(const Part& part, bool by_stem);
  void place_stray(Part part);
  void take_early_parts(Held& image, const std::string& stem);
  bool give(const Part& part, Held& image);

  std::optional<FieldChoice> fields_;
  bool finds_masks_;
  bool is_for_index_;
  std::string mask_key_;
  std::uint64_t count_ = 0;

  std::string group_key_;
  std::set<std::string> group_fields_;
  std::vector<Held*> group_images_;
  std::vector<Part> group_parts_;

  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  std::size_t held_part_bytes_ = 0;
  std::map<Place, Held*> waiting_;  // Those of closed groups that may still get a part.
  std::map<Place, Part> early_parts_;
  std::size_t early_bytes_ = 0;
  std::unordered_set<std::size_t> unlabelled_;  // Hashes of stems that have been released.
  std::size_t lost_parts_ = 0;
};

}  // namespace feedbench
