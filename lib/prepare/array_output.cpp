#include <algorithm>

#include "feedbench/core/npy.h"
#include "feedbench/core/text.h"
#include "feedbench/readers/arrays.h"
#include "feedbench/readers/masks.h"
#include "prepare/output.h"

namespace feedbench {
namespace {

constexpr const char* kKeyList = "keys.txt";

// The samples keep their order, and a new part starts wherever their shapes change. A run that was
// interrupted starts again.
class ArrayOutput final : public Output {
 public:
  explicit ArrayOutput(const ConversionJob& job)
      : job_(job),
        facts_(*job.reader.arrays()),
        stored_(parse_number<std::uint64_t>(job.destination.progress()).value_or(0)) {}

  std::vector<bool> stored_units() const override {
    return std::vector(job_.reader.units().size(), job_.destination.has_output());
  }
  std::uint64_t stored_samples() const override { return stored_; }

  Plan begin(double /*expected_samples*/) override {
    Plan plan = make_plan(job_.reader.units(), {.shuffle = false});
    if (stored_ > 0) plan.units.clear();
    return plan;
  }

  void add(Sample& sample, std::int64_t label) override {
    const std::vector<Row> rows = rows_of(sample, label);
    std::vector<std::pair<std::string, ArrayShape>> shapes;
    for (const Row& row : rows) shapes.emplace_back(row.name, *row.array.shape);
    if (shapes != std::exchange(shapes_, shapes)) {
      if (part_) part_->finish();
      part_ =
          format_of(job_.options.format).make_array_writer(job_.destination.path_of("."), parts_++);
    }
    for (const Row& row : rows) part_->add(row.role, row.name, *row.array.shape, row.array.values);
    keys_ += printable(job_.reader.key(sample.unit, sample.offset)) + "\n";
    ++written_;
  }

  void finish() override {
    if (!part_) return;
    part_->finish();
    write_file(job_.destination.path_of(kKeyList), as_bytes(keys_));
    job_.destination.save_progress(std::to_string(written_));
  }

 private:
  using Role = ArrayWriter::Role;

  struct Row {
    Role role;
    std::string name;
    HeldArray array;
  };

  // Even without labels it has some, of -1, which show that its rows are samples.
  std::vector<Row> rows_of(const Sample& sample, const std::int64_t& label) const {
    const std::string label_name = facts_.label_name.empty() ? "labels" : facts_.label_name;
    std::vector<Row> rows = {
        {Role::sample,
         facts_.name,
         {sample.decoded.array.shape, as_bytes(sample.decoded.attachment)}},
        {Role::label,
         label_name,
         {label_shape_, {reinterpret_cast<const std::uint8_t*>(&label), sizeof label}}}};
    for (const SampleField& field :
         sample.extras ? std::span(sample.extras->fields) : std::span<const SampleField>()) {
      const HeldArray array = parse_npy(as_bytes(std::get<SampleField::Texts>(field.values).at(0)));
      if (field.name == label_name) {
        rows[1].array = array;
      } else if (field.name == kMaskField && !job_.reader.mask_fields().empty()) {
        rows.push_back({Role::mask, facts_.mask_name, array});
      } else {
        rows.push_back({Role::field, field.name, array});
      }
    }
    return rows;
  }

  const ConversionJob& job_;
  const ArrayFacts& facts_;
  std::uint64_t stored_;
  std::shared_ptr<const ArrayShape> label_shape_ =
      std::make_shared<ArrayShape>(ArrayShape{{ElementType::Kind::integer, sizeof(std::int64_t)}});
  std::vector<std::pair<std::string, ArrayShape>> shapes_;
  std::unique_ptr<ArrayWriter> part_;
  std::uint64_t parts_ = 0;
  std::uint64_t written_ = 0;
  std::string keys_;
};

}  // namespace

std::unique_ptr<Output> make_array_output(const ConversionJob& job) {
  return std::make_unique<ArrayOutput>(job);
}

}  // namespace feedbench
