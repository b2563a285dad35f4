#pragma once

#include "readers/layouts/list/box_columns.h"
#include "readers/layouts/list/image_place.h"

namespace feedbench {

/// What each column of a table is for.
struct TableColumns {
  std::size_t image = 0;
  std::optional<std::size_t> label;
  bool labels_are_text = false;
  std::optional<BoxColumns> boxes;
  std::vector<std::size_t> others;
  std::vector<std::size_t> files;  ///< Those of the others that name a mask or another image.
};

/// Turns a table's rows into samples: one for each row, or where rows are boxes, for each image.
class TableRows {
 public:
  /// The arguments outlive it.
  TableRows(const TableHead& head, const TableColumns& columns, const ImagePlace& place,
            Findings& findings);

  /// Of one that names an image.
  void add(const CsvRow& row);
  void finish();

  /// The rows that name the image of an earlier one, where each is a sample.
  std::size_t repeats() const { return repeats_; }

 private:
  struct Cells;

  std::int64_t label_of(const CsvRow& row);
  void add_sample(const CsvRow& row, std::int64_t label);
  void add_images_with_boxes();

  const TableHead& head_;
  const TableColumns& columns_;
  const ImagePlace& place_;
  Findings& findings_;
  ListedImages images_;
  std::vector<std::size_t> kept_;  // The columns that are fields.
  std::shared_ptr<Cells> cells_;
  std::unordered_map<std::uint64_t, std::size_t> image_numbers_;  // By the hashes of their names.
  std::vector<std::vector<CsvRow>> rows_by_image_;
  std::size_t repeats_ = 0;
  std::size_t unread_labels_ = 0;
};

}  // namespace feedbench
