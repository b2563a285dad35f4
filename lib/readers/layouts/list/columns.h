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
  std::optional<std::size_t> find(const std::string& key) const;

  /// The columns that could name images, the likeliest first.
  std::vector<std::size_t> image_columns() const;
  /// Whether it only counts the rows, as pandas and MXNet write one.
  bool is_index(std::size_t column) const;
  /// Unset if none of `columns` stands out.
  std::optional<std::size_t> label_column(const std::vector<std::size_t>& columns) const;

  char delimiter = ',';
  std::size_t width = 0;
  CsvRow heading;  ///< Empty if it has none.
  std::vector<CsvRow> rows;
};

/// Whether a cell stands for no value, as "" and "NaN" do.
bool is_missing_value(std::string_view cell);

}  // namespace feedbench
