#pragma once

#include <optional>

#include "readers/layouts/list/csv.h"

namespace feedbench {

/// The first rows of a table, from which its columns are told apart.
struct TableHead {
  /// Unset if no delimiter gives most rows the same two columns or more.
  static std::optional<TableHead> of(std::string_view text);

  /// The cells of `column` that hold anything.
  std::vector<std::string> values(std::size_t column) const;
  /// Its heading, or else its number from 1.
  std::string name_of(std::size_t column) const;
  std::vector<std::string> names_of(const std::vector<std::size_t>& columns) const;
  /// As in CelebA's and R's tables, whose heading leaves out the first column.
  void make_room_for_unnamed_files(std::size_t image_column);
  std::optional<std::size_t> find(const std::string& key) const;

  /// The columns that could name images, the likeliest first.
  std::vector<std::size_t> image_columns() const;
  /// Whether it only counts the rows, as pandas and MXNet write one.
  bool is_index(std::size_t column) const;
  /// Unset if none of `columns` stands out: by its heading, or with `may_guess` as the only one.
  std::optional<std::size_t> label_column(const std::vector<std::size_t>& columns,
                                          bool may_guess = true) const;

  char delimiter = ',';
  std::size_t width = 0;
  CsvRow heading;  ///< Empty if it has none.
  std::vector<CsvRow> rows;
};

/// Empty if the row is shorter.
const std::string& cell_of(const CsvRow& row, std::size_t column);

/// Whether a cell stands for no value, as "" and "NaN" do.
bool is_missing_value(std::string_view cell);

}  // namespace feedbench
