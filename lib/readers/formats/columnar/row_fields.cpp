#include "readers/formats/columnar/row_fields.h"

#include <algorithm>

#include "feedbench/readers/boxes.h"

namespace feedbench {
namespace {

template <class Values, class From>
Values values_of_row(const std::vector<From>& all, const Cells& cells, std::size_t row) {
  return {all.data() + cells.begin_of(row), all.data() + cells.row_ends[row]};
}

SampleField field_of_row(const Column& column, const Cells& cells, std::size_t row) {
  const std::string name = field_name_of(column);
  if (column.type == ValueType::integer)
    return {name, values_of_row<SampleField::Integers>(cells.integers, cells, row)};
  if (column.type == ValueType::float32)
    return {name, values_of_row<SampleField::Floats>(cells.reals, cells, row)};
  if (column.type == ValueType::float64)
    return {name, values_of_row<SampleField::Doubles>(cells.reals, cells, row)};
  SampleField::Texts texts;
  for (std::size_t i = cells.begin_of(row); i < cells.row_ends[row]; ++i)
    texts.emplace_back(as_text(cells.blobs[i]));
  return {name, std::move(texts)};
}

SampleField::Integers lengths_of_lists(const Cells& cells, std::size_t row) {
  SampleField::Integers lengths;
  const std::vector<std::uint32_t>& starts = cells.list_starts;
  const std::uint32_t end = cells.row_ends[row];
  for (auto start = std::lower_bound(starts.begin(), starts.end(), cells.begin_of(row));
       start != starts.end() && *start < end; ++start)
    lengths.push_back((start + 1 == starts.end() ? end : std::min(start[1], end)) - *start);
  return lengths;
}

}  // namespace

bool RowFields::is_wanted(const Column& column, const FieldChoice& wanted) const {
  if (column.type == ValueType::other) return false;
  const std::string name = field_name_of(column);
  // A label with a fraction, or the text "007", says more than its class does.
  const bool is_class = column.name == choice_.label &&
                        (column.type == ValueType::integer || choice_.has_named_classes);
  if (is_class || column.name == choice_.image) return wanted.has_named(name);
  return wanted.takes(name) || wanted.takes(name + std::string(kLengthsSuffix));
}

const std::vector<RowRun>& RowFields::runs_of(std::size_t column) const {
  const std::lock_guard lock(finding_);
  const auto found = runs_.find(column);
  return found != runs_.end() ? found->second
                              : runs_.emplace(column, file_.runs(column)).first->second;
}

std::vector<Extras> RowFields::read(std::uint64_t first_row, std::size_t rows,
                                    const FieldChoice& wanted) const {
  std::vector<Extras> all(rows);
  for (std::size_t i = 0; i < file_.columns.size(); ++i) {
    const Column& column = file_.columns[i];
    if (!is_wanted(column, wanted)) continue;
    const std::vector<RowRun>& column_runs = runs_of(i);
    for (auto run = std::partition_point(
             column_runs.begin(), column_runs.end(),
             [&](const RowRun& one) { return one.first_row + one.rows <= first_row; });
         run != column_runs.end() && run->first_row < first_row + rows; ++run) {
      const Cells cells = read_run(bytes_, *run);
      const std::uint64_t end = std::min(first_row + rows, run->first_row + run->rows);
      for (std::uint64_t row = std::max(first_row, run->first_row); row < end; ++row) {
        const std::size_t in_run = row - run->first_row;
        Extras& extras = all[row - first_row];
        if (cells.is_null(in_run) && column.list_depth == 0) continue;
        if (column.name == choice_.key && column.type == ValueType::text &&
            column.list_depth == 0) {
          extras.key = as_text(cells.blobs[cells.begin_of(in_run)]);
          if (!wanted.has_named(column.name)) continue;
        }
        SampleField& field = extras.fields.emplace_back(field_of_row(column, cells, in_run));
        field.is_text = column.type == ValueType::text;
        field.is_list = column.list_depth > 0;
        if (column.list_depth > 1)
          extras.fields.push_back({field_name_of(column).append(kLengthsSuffix),
                                   lengths_of_lists(cells, in_run), false, true});
      }
    }
  }
  return all;
}

}  // namespace feedbench
