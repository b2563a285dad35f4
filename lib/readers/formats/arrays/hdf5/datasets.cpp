// Finds the arrays of an HDF5 file, and where their values lie.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "feedbench/core/text.h"
#include "feedbench/readers/scan.h"
#include "readers/formats/arrays/files.h"
#include "readers/formats/arrays/hdf5/source.h"
#include "readers/formats/arrays/hdf5/types.h"

namespace feedbench {
namespace hdf5 {
namespace {

using arrays::ArrayContext;
using arrays::Chunk;
using arrays::ChunkLayout;
using arrays::Filter;
using arrays::StoragePointer;

constexpr std::size_t kMostLinks = 4096;
constexpr std::uint64_t kMostUnwrittenChunks = 1 << 18;
// From this many on, their places are kept for the next time.
constexpr std::uint64_t kManyChunks = 4096;

// What its header says.
struct DatasetHeader {
  std::string name;
  std::string refusal;
  bool is_big_endian = false;
  H5D_layout_t kind = H5D_CONTIGUOUS;
  haddr_t offset = HADDR_UNDEF;
  ChunkLayout layout;
};

std::string take_filters(hid_t creation, std::vector<Filter>& filters) {
  for (int i = 0; i < checked(FEEDBENCH_H5(H5Pget_nfilters)(creation)); ++i) {
    std::array<char, 64> name{};
    unsigned first_value = 1;
    std::size_t values = 1;
    const int number = checked(FEEDBENCH_H5(H5Pget_filter2)(
        creation, i, nullptr, &values, &first_value, name.size() - 1, name.data(), nullptr));
    if (!Filter::is_known(number))
      return fmt::format(
          "it uses the filter {} ({}), which is not supported: 'h5repack -f NONE IN OUT' makes a "
          "copy without it",
          quoted_name(name.data()), number);
    filters.push_back({static_cast<Filter::Kind>(number), first_value});
  }
  unsigned options = 0;
  checked(FEEDBENCH_H5(H5Pget_chunk_opts)(creation, &options));
  if (std::ranges::count_if(filters, &Filter::compresses) > 1 || (options != 0 && !filters.empty()))
    return "it is compressed twice, or not at its edges, which is not supported";
  return "";
}

// Returns its refusal.
std::string take_header(hid_t dataset, DatasetHeader& header) {
  ChunkLayout& layout = header.layout;
  std::array<hsize_t, H5S_MAX_RANK> sides{};
  const Handle space(FEEDBENCH_H5(H5Dget_space)(dataset));
  const int rank = checked(FEEDBENCH_H5(H5Sget_simple_extent_dims)(space, sides.data(), nullptr));
  layout.shape.sides.assign(sides.begin(), sides.begin() + rank);
  if (FEEDBENCH_H5(H5Sget_simple_extent_type)(space) == H5S_NULL) layout.shape.sides = {0};

  const Handle type(FEEDBENCH_H5(H5Dget_type)(dataset));
  const std::optional<StoredType> stored = stored_type_of(type);
  if (!stored) return "its type is not supported: only numbers, and text of a fixed length, are";
  layout.shape.type = stored->type;
  header.is_big_endian = stored->is_big_endian;

  const Handle creation(FEEDBENCH_H5(H5Dget_create_plist)(dataset));
  header.kind = checked(FEEDBENCH_H5(H5Pget_layout)(creation));
  if (header.kind == H5D_VIRTUAL || FEEDBENCH_H5(H5Pget_external_count)(creation) != 0)
    return "its values lie in other files: give those";
  layout.fill.assign(stored->type.size_bytes, '\0');
  H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
  checked(FEEDBENCH_H5(H5Pfill_value_defined)(creation, &fill));
  if (fill == H5D_FILL_VALUE_USER_DEFINED)
    checked(FEEDBENCH_H5(H5Pget_fill_value)(creation, type, layout.fill.data()));
  if (header.kind == H5D_CONTIGUOUS && FEEDBENCH_H5(H5Dget_storage_size)(dataset) > 0) {
    require_sound(FEEDBENCH_H5(H5Dget_storage_size)(dataset) >= layout.shape.size_bytes(),
                  "the header of an array");
    header.offset = FEEDBENCH_H5(H5Dget_offset)(dataset);
  }
  if (header.kind != H5D_CHUNKED) return "";
  require_sound(
      FEEDBENCH_H5(H5Pget_chunk)(creation, H5S_MAX_RANK, sides.data()) == rank && rank > 0,
      "the header of an array");
  layout.sides.assign(sides.begin(), sides.begin() + rank);
  require_sound(std::ranges::count(layout.sides, 0U) == 0, "the header of an array");
  return take_filters(creation, layout.filters);
}

std::vector<DatasetHeader> headers_in(hid_t file) {
  std::vector<std::string> names;
  const auto take_name = [](hid_t, const char* name, const H5L_info_t* link, void* list) {
    auto& taken = *static_cast<std::vector<std::string>*>(list);
    if (link->type == H5L_TYPE_HARD) taken.emplace_back(name);
    return taken.size() > kMostLinks ? 1 : 0;
  };
  if (checked(FEEDBENCH_H5(H5Lvisit)(file, H5_INDEX_NAME, H5_ITER_INC, take_name, &names)) > 0)
    throw Damage(
        fmt::format("it holds more than {} arrays and groups: store the samples as the rows of one "
                    "array, or as a file each",
                    kMostLinks));
  std::vector<DatasetHeader> headers;
  for (const std::string& name : names) {
    const Handle object(FEEDBENCH_H5(H5Oopen)(file, name.c_str(), H5P_DEFAULT));
    if (FEEDBENCH_H5(H5Iget_type)(object) != H5I_DATASET) continue;
    DatasetHeader& header = headers.emplace_back(DatasetHeader{name});
    header.refusal = take_header(object, header);
  }
  return headers;
}

[[noreturn]] void throw_mostly_unwritten(const DatasetHeader& header) {
  throw Damage(
      fmt::format("its header is false, or hardly any of the array {} ({}) was ever written",
                  quoted_name(header.name), header.layout.shape.text()));
}

// The bytes of its Chunks. A lookup that fails looks like a chunk that was never written, so those
// that are found are counted.
std::string chunk_table_of(Source& source, const DatasetHeader& header,
                           const std::stop_token& stop) {
  const ArrayShape grid = header.layout.grid();
  std::string table;
  source.use([&](hid_t file) {
    const Handle dataset(FEEDBENCH_H5(H5Oopen)(file, header.name.c_str(), H5P_DEFAULT));
    hsize_t left = 0;
    checked(FEEDBENCH_H5(H5Dget_num_chunks)(dataset, Handle(FEEDBENCH_H5(H5Dget_space)(dataset)),
                                            &left));
    if (grid.elements() > left + kMostUnwrittenChunks) throw_mostly_unwritten(header);
    std::array<hsize_t, H5S_MAX_RANK> corner{};
    for (std::uint64_t number = 0; left > 0 && !stop.stop_requested(); ++number) {
      require_sound(number < grid.elements(), "the index of its chunks");
      for (std::uint64_t axis = grid.sides.size(), rest = number; axis-- > 0;
           rest /= grid.sides[axis])
        corner[axis] = rest % grid.sides[axis] * header.layout.sides[axis];
      const Chunk chunk = source.find_chunk(dataset, corner.data());
      left -= chunk.size > 0 ? 1 : 0;
      table.append(reinterpret_cast<const char*>(&chunk), sizeof chunk);
    }
  });
  return table;
}

StoragePointer locate_values(Source& source, const DatasetHeader& header, bool by_rows,
                             const ArrayContext& context) {
  ChunkLayout layout = header.layout;
  const ArrayShape& shape = header.layout.shape;
  if (header.offset != HADDR_UNDEF)
    return arrays::contiguous_storage(source.bytes(), header.offset, shape);
  if (header.kind != H5D_CHUNKED) {  // It lies in its header, or was never written.
    if (shape.size_bytes() > context.options.limits.max_record_bytes)
      throw_mostly_unwritten(header);
    const std::shared_ptr<Buffer> values = context.decompressor.room_for(shape.size_bytes());
    std::fill_n(values->data(), values->size(), 0);
    source.use([&](hid_t file) {
      const Handle dataset(FEEDBENCH_H5(H5Oopen)(file, header.name.c_str(), H5P_DEFAULT));
      checked(FEEDBENCH_H5(H5Dread)(dataset, Handle(FEEDBENCH_H5(H5Dget_type)(dataset)), H5S_ALL,
                                    H5S_ALL, H5P_DEFAULT, values->data()));
    });
    return arrays::storage_in_memory({values->bytes(), values}, shape);
  }
  const auto scan = [&](std::size_t /*file*/, const std::stop_token& stop) {
    return chunk_table_of(source, header, stop);
  };
  const std::string table =
      by_rows && layout.grid().elements() >= kManyChunks
          ? scan_once(*context.options.store, {source.bytes().path()}, "hdf5 1 " + header.name,
                      scan, context.options.on_wait)[0]
          : scan(0, {});
  layout.chunks.resize(table.size() / sizeof(Chunk));
  table.copy(reinterpret_cast<char*>(layout.chunks.data()), layout.chunks.size() * sizeof(Chunk));
  return arrays::chunked_storage(source.bytes(), std::move(layout), context.decompressor);
}

}  // namespace
}  // namespace hdf5

std::vector<arrays::StoredArray> arrays::open_hdf5_file(const ShardBytes& file,
                                                        const ArrayContext& context) {
  const auto source = std::make_shared<hdf5::Source>(file);
  std::vector<hdf5::DatasetHeader> headers;
  source->use([&](hid_t opened) { headers = hdf5::headers_in(opened); });
  std::vector<StoredArray> found;
  for (const hdf5::DatasetHeader& header : headers) {
    const auto locate = [source, header, &context](bool by_rows) {
      return reordered_storage(hdf5::locate_values(*source, header, by_rows, context),
                               header.layout.shape, header.is_big_endian, false,
                               context.decompressor);
    };
    found.push_back({header.name, header.layout.shape, header.refusal, locate});
  }
  return found;
}

}  // namespace feedbench
