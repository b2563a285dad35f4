#include <fmt/format.h>
#include <zlib.h>

#include "feedbench/core/npy.h"
#include "feedbench/core/text.h"
#include "readers/formats/arrays/deflated_member.h"
#include "readers/formats/arrays/files.h"

namespace feedbench::arrays {
namespace {

constexpr std::size_t kUsualHeaderBytes = 512;
constexpr std::size_t kMostMembers = 4096;

// `head` gives up to so many of the array's first bytes.
NpyHeader header_from(const std::function<std::string(std::size_t size)>& head) {
  std::string text = head(kUsualHeaderBytes);
  if (text.find('\n', text.find('}')) == std::string::npos) text = head(kLongestNpyHeader);
  try {
    return parse_npy_header(as_bytes(text));
  } catch (const Error& error) {
    throw Damage(error.what());
  }
}

std::string inflated_start(Bytes stored, std::size_t size) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ender(&stream, inflateEnd);
  std::string text(size, '\0');
  stream.next_in = const_cast<Bytef*>(stored.data());
  stream.avail_in = static_cast<uInt>(stored.size());
  stream.next_out = reinterpret_cast<Bytef*>(text.data());
  stream.avail_out = static_cast<uInt>(size);
  inflate(&stream, Z_NO_FLUSH);
  return text.substr(0, size - stream.avail_out);
}

// It is extracted whole, which checks its CRC.
class WholeMember final : public Storage {
 public:
  WholeMember(const zip::Member& member, const NpyHeader& header, const ArrayContext& context)
      : member_(member),
        header_bytes_(header.size_bytes),
        shape_(header.shape),
        limits_(context.options.limits),
        decompressor_(context.decompressor) {}

  std::vector<ByteRange> ranges_of(Rows /*rows*/) const override {
    return {{member_.offset, member_.span}};
  }

  HeldBytes values_of(Rows rows, std::span<const Bytes> fetched) const override {
    const HeldBytes content = zip::extract(member_, fetched[0], limits_, decompressor_);
    const std::uint64_t row_bytes = shape_.row().size_bytes();
    return {slice_of(content.bytes, header_bytes_ + rows.first * row_bytes, rows.count * row_bytes),
            content.owner};
  }

  std::uint64_t end_of_block(std::uint64_t /*row*/) const override { return shape_.rows(); }

 private:
  zip::Member member_;
  std::uint64_t header_bytes_;
  ArrayShape shape_;
  Limits limits_;
  Decompressor decompressor_;
};

StoredArray described_by(const NpyHeader& header, const ArrayContext& context,
                         std::function<StoragePointer(bool)> locate) {
  return {"", header.shape, header.refusal,
          [header, &context, find = std::move(locate)](bool by_rows) {
            return reordered_storage(find(by_rows), header.shape, header.is_big_endian,
                                     header.is_fortran, context.decompressor);
          }};
}

StoredArray open_member(const ShardBytes& file, const zip::Member& member,
                        const ArrayContext& context) {
  constexpr std::uint64_t kSmallestSeekedBytes = 2 << 20;
  if (member.is_encrypted) throw Damage("it is encrypted");
  const std::uint64_t start =
      zip::start_of_data(member, file.read_up_to(member.offset, kUsualHeaderBytes).bytes);
  require_sound(start <= member.span && member.stored_bytes <= member.span - start,
                "its directory");
  const std::uint64_t offset = member.offset + start;
  const bool is_stored = member.method == zip::kStored;
  const NpyHeader header = header_from([&](std::size_t size) {
    const HeldBytes stored =
        file.read(offset, std::min(member.stored_bytes, is_stored ? size : 2 * size));
    return is_stored ? std::string(as_text(stored.bytes)) : inflated_start(stored.bytes, size);
  });
  return described_by(
      header, context,
      [file, member, offset, header, is_stored, &context](bool by_rows) -> StoragePointer {
        const std::uint64_t size = is_stored ? member.stored_bytes : member.size;
        if (header.size_bytes > size || header.shape.size_bytes() > size - header.size_bytes)
          throw Damage(fmt::format("its header is false: {} does not fit in {} bytes",
                                   header.shape.text(), size));
        if (!by_rows || std::max(member.size, member.stored_bytes) < kSmallestSeekedBytes)
          return std::make_shared<WholeMember>(member, header, context);
        return is_stored ? contiguous_storage(file, offset + header.size_bytes, header.shape)
                         : deflated_storage(file, member, offset, header.size_bytes, header.shape,
                                            context);
      });
}

std::vector<StoredArray> open_npz(const ShardBytes& file, const ArrayContext& context) {
  constexpr std::string_view kEnding = ".npy";
  const zip::Directory directory(file);
  if (directory.members.size() > kMostMembers)
    throw Damage(
        fmt::format("it holds more than {} arrays: unpack it, and give the folder", kMostMembers));
  std::vector<StoredArray> found;
  for (std::size_t i = 0; i < directory.members.size(); ++i) {
    const std::string_view name = directory.names[i];
    if (name.ends_with(kEnding))
      found.emplace_back(open_member(file, directory.members[i], context)).name =
          name.substr(0, name.size() - kEnding.size());
  }
  return found;
}

}  // namespace

std::vector<StoredArray> open_numpy_file(const ShardBytes& file, const ArrayContext& context) {
  const HeldBytes head = file.read_up_to(0, kUsualHeaderBytes);
  const std::string_view start = as_text(head.bytes);
  if (start.starts_with("PK")) return open_npz(file, context);
  if (start.starts_with("\x1F\x8B")) throw Damage("it is compressed with gzip: unpack it first");
  if (start.starts_with('\x80'))
    throw Damage("it is a pickle, which is never loaded: save it as an array of numbers");
  const NpyHeader header = header_from([&](std::size_t size) {
    return std::string(size <= kUsualHeaderBytes ? start : as_text(file.read_up_to(0, size).bytes));
  });
  return {described_by(header, context, [file, header](bool /*by_rows*/) {
    return contiguous_storage(file, header.size_bytes, header.shape);
  })};
}

}  // namespace feedbench::arrays
