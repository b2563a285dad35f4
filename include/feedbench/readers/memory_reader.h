#pragma once

#include "feedbench/readers/reader.h"

namespace feedbench {

/// Samples held in RAM, encoded or as pixels. Fill it on one thread, before loading from it.
class MemoryReader final : public Reader {
 public:
  /// Copies the image of `record`, with its label, coding and fields.
  void add(std::string key, Record record) {
    record.copy_image(record.image);
    record.offset.reset();
    held_bytes_ += record.image.size();
    if (record.extras) {
      for (const SampleField& field : record.extras->fields) held_bytes_ += field.size_bytes();
    }
    units_.push_back({Unit::Kind::supplied, 0, 1, 0, record.image.size()});
    keys_.push_back(std::move(key));
    records_.push_back(std::move(record));
  }

  void set_mask_fields(std::vector<std::string> names) { mask_fields_ = std::move(names); }

  std::size_t size() const { return records_.size(); }
  const Record& record(std::size_t index) const { return records_[index]; }
  std::uint64_t held_bytes() const { return held_bytes_; }

  std::span<const Unit> units() const override { return units_; }
  std::string path(std::size_t unit) const override { return keys_[unit]; }
  Bytes supply(std::size_t unit, Buffer& /*buffer*/) const override { return records_[unit].image; }

  void unpack(std::size_t unit, Bytes /*bytes*/, std::vector<Record>& records) const override {
    records.push_back(records_[unit]);
  }

  std::vector<std::string> mask_fields() const override { return mask_fields_; }

 private:
  std::vector<std::string> mask_fields_;
  std::vector<Unit> units_;
  std::vector<std::string> keys_;
  std::vector<Record> records_;
  std::uint64_t held_bytes_ = 0;
};

}  // namespace feedbench
