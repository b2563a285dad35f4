#pragma once

#include <map>
#include <mutex>

#include "feedbench/core/fields.h"
#include "readers/formats/columnar/column_choice.h"

namespace feedbench {

/// The other columns of one file, which are looked at only when they are first asked for. Any
/// thread may call it.
class RowFields {
 public:
  /// The arguments outlive it.
  RowFields(const ColumnFile& file, const ShardBytes& bytes, const ColumnChoice& choice)
      : file_(file), bytes_(bytes), choice_(choice) {}

  /// One for each of `rows` rows. Throws Damage, or Error if a read fails.
  std::vector<Extras> read(std::uint64_t first_row, std::size_t rows,
                           const FieldChoice& wanted) const;

 private:
  bool is_wanted(const Column& column, const FieldChoice& wanted) const;
  const std::vector<RowRun>& runs_of(std::size_t column) const;

  const ColumnFile& file_;
  const ShardBytes& bytes_;
  const ColumnChoice& choice_;
  mutable std::mutex finding_;
  mutable std::map<std::size_t, std::vector<RowRun>> runs_;  // By column; each is set once.
};

}  // namespace feedbench
