#include "cli/dump.h"

#include <fmt/format.h>
#include "feedbench/readers/masks.h"

namespace feedbench {
namespace {

constexpr ElementType kWholeNumbers{ElementType::Kind::integer, sizeof(std::int64_t)};

Bytes bytes_of(std::span<const std::int64_t> numbers) {
  return {reinterpret_cast<const std::uint8_t*>(numbers.data()), numbers.size_bytes()};
}

}  // namespace

Dump::Dump(std::string folder, const Transform& transform)
    : folder_(std::move(folder)),
      image_{{},
             {static_cast<std::uint64_t>(transform.height),
              static_cast<std::uint64_t>(transform.width), 3}},
      labels_(folder_ + "/labels.npy", {kWholeNumbers}),
      keys_(folder_ + "/keys.txt") {}

void Dump::add_row(const std::string& name, Stack& stack, const ArrayShape& row,
                   Bytes values) const {
  const std::string path = fmt::format("{}/{}.npy", folder_, name);
  if (!stack.file) stack.file.emplace(path, stack.row = row);
  if (row != stack.row)
    throw Error(
        fmt::format("{}: it cannot hold both {} and {}", path, stack.row.text(), row.text()));
  stack.file->add(values);
}

void Dump::add(const Batch& batch, const Reader& reader) {
  labels_.add(bytes_of(batch.labels), batch.size());
  for (std::size_t i = 0; i < batch.size(); ++i) {
    const Sample& sample = batch.samples[i];
    const HeldArray array = batch.array(i);
    add_row("images", images_, array.shape ? *array.shape : image_, array.values);
    if (batch.mask_ids > 0) {
      add_row("masks", masks_, {kWholeNumbers, {image_.sides[0], image_.sides[1]}},
              bytes_of(batch.mask(i)));
    } else if (const SampleField* field = find_mask(sample.extras.get(), {std::string(kMaskField)});
               field != nullptr && field->is_array) {
      const HeldArray mask = parse_npy(as_bytes(std::get<SampleField::Texts>(field->values)[0]));
      add_row("masks", masks_, *mask.shape, mask.values);
    }
    std::string line;
    for (const char c : reader.key(sample.unit, sample.offset))
      line += c == '\n' ? "\\n" : c == '\r' ? "\\r" : c == '\\' ? "\\\\" : std::string(1, c);
    keys_.append(as_bytes(line + "\n"));
  }
}

void Dump::finish() {
  if (!images_.file) images_.file.emplace(folder_ + "/images.npy", image_);
  images_.file->finish(false);
  if (masks_.file) masks_.file->finish(false);
  labels_.finish(false);
  keys_.commit();
}

}  // namespace feedbench
