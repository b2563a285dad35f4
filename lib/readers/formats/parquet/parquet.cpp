#include <fmt/format.h>

#include "readers/formats/built_in.h"
#include "readers/formats/columnar/column_reader.h"
#include "readers/formats/parquet/pages.h"

namespace feedbench {
namespace parquet {
namespace {

// The footer's length and "PAR1".
constexpr std::uint64_t kTrailerBytes = 8;
constexpr std::uint64_t kLargestFooterBytes = 256 << 20;
// Without an index, finding the pages takes a read for each. A chunk below this is read whole.
constexpr std::uint64_t kWholeChunkBytes = 16 << 20;
constexpr std::uint64_t kWholeChunkRows = 1 << 20;
// Statistics can make a header this long.
constexpr std::uint64_t kLargestHeaderBytes = 16 << 20;

[[noreturn]] void throw_encrypted(const ShardBytes& file) {
  throw UsageError(file.path() + ": it is encrypted, which is not supported");
}

Footer read_footer(const ShardBytes& file) {
  const HeldBytes trailer =
      file.read_up_to(file.size() - std::min(file.size(), kTrailerBytes), kTrailerBytes);
  if (as_text(trailer.bytes).ends_with("PARE")) throw_encrypted(file);
  if (!as_text(trailer.bytes).ends_with("PAR1"))
    throw Damage("it does not end as a Parquet file does: it is cut short, or something else");
  const std::uint64_t size = number_at<std::uint32_t>(trailer.bytes, 0);
  require_sound(size + kTrailerBytes <= file.size() && size <= kLargestFooterBytes,
                "the length of its footer");
  Footer footer(file.read(file.size() - kTrailerBytes - size, size).bytes);
  if (footer.is_encrypted) throw_encrypted(file);
  return footer;
}

class File final : public ColumnFile {
 public:
  File(ShardBytes file, Decompressor decompressor)
      : file_(std::move(file)),
        decompressor_(std::move(decompressor)),
        footer_(read_footer(file_)) {
    columns = footer_.columns;
    rows = footer_.rows;
    features = std::move(footer_.features);
  }

  std::vector<RowRun> runs(std::size_t column) const override {
    std::vector<RowRun> all;
    std::uint64_t first_row = 0;
    for (const RowGroup& group : footer_.groups) {
      if (group.rows > 0) add_runs(group, column, first_row, all);
      first_row += group.rows;
    }
    return all;
  }

 private:
  Codec codec_of(const Chunk& chunk) const {
    constexpr std::array kCodecs = {std::pair(0U, Codec::none), std::pair(1U, Codec::snappy),
                                    std::pair(2U, Codec::gzip), std::pair(5U, Codec::lz4_hadoop),
                                    std::pair(6U, Codec::zstd), std::pair(7U, Codec::lz4_block)};
    for (const auto& [number, codec] : kCodecs) {
      if (number == chunk.codec) return codec;
    }
    constexpr std::array kOthers = {"LZO", "Brotli"};
    require_sound(chunk.codec < 5, "its footer");
    throw UsageError(fmt::format(
        "{}: it is compressed with {}, which is not supported: use snappy, zstd or none",
        file_.path(), kOthers[chunk.codec - 3]));
  }

  // Returns the header's own size too.
  std::pair<PageHeader, std::uint64_t> header_at(std::uint64_t offset) const {
    for (std::uint64_t size = 1024;; size *= 16) {
      const HeldBytes head = file_.read_up_to(offset, size);
      try {
        ByteCursor cursor{head.bytes};
        const PageHeader header(cursor);
        return {header, head.bytes.size() - cursor.rest.size()};
      } catch (const Damage&) {
        if (head.bytes.size() < size || size >= kLargestHeaderBytes) throw;
      }
    }
  }

  std::vector<PagePlace> walk_pages(const Chunk& chunk, std::uint64_t group_rows) const {
    std::vector<PagePlace> pages;
    for (std::uint64_t offset = chunk.offset, row = 0; row < group_rows;) {
      const auto [header, header_bytes] = header_at(offset);
      const std::uint64_t size = header_bytes + header.stored_bytes;
      require_sound(size <= chunk.offset + chunk.size - offset, "a page's header");
      if (header.is_data()) {
        pages.push_back({offset, size, row, uses_dictionary(header.encoding)});
        row += header.values;
      }
      offset += size;
    }
    return pages;
  }

  std::vector<PagePlace> pages_of(const Chunk& chunk, const Leaf& leaf,
                                  std::uint64_t group_rows) const {
    const bool has_few_rows = group_rows <= kWholeChunkRows;
    if (chunk.index_size > 0 && (chunk.size > kRunBytes || !has_few_rows)) {
      require_sound(chunk.index_size <= kLargestFooterBytes, "its footer");
      std::vector<PagePlace> pages =
          parse_offset_index(file_.read(chunk.index_offset, chunk.index_size).bytes);
      if (!pages.empty() && (chunk.dictionary_users || pages[0].offset == chunk.offset)) {
        for (std::size_t i = 0; i < pages.size(); ++i)
          pages[i].needs_dictionary = i < chunk.dictionary_users.value_or(0);
        return pages;
      }
    }
    // The header of a page of lists does not say how many rows it has.
    if ((chunk.size <= kWholeChunkBytes && has_few_rows) || leaf.max_repetition > 0)
      return {{chunk.offset, chunk.size}};
    return walk_pages(chunk, group_rows);
  }

  // The pages that need the dictionary stay with it. Others are joined up to kRunBytes.
  void add_runs(const RowGroup& group, std::size_t column, std::uint64_t first_row,
                std::vector<RowRun>& all) const {
    const Chunk& chunk = group.chunks[column];
    const Leaf& leaf = footer_.leaves[column];
    require_sound(file_.holds(chunk.offset, chunk.size), "its footer");
    const std::vector<PagePlace> pages = pages_of(chunk, leaf, group.rows);
    require_sound(pages[0].first_row == 0, "its page index");
    std::size_t with_dictionary = pages.size();
    while (with_dictionary > 0 && !pages[with_dictionary - 1].needs_dictionary) --with_dictionary;

    const auto end_of = [&](std::size_t page) { return pages[page].offset + pages[page].size; };
    const auto row_at = [&](std::size_t page) {
      return page < pages.size() ? pages[page].first_row : group.rows;
    };
    for (std::size_t first = 0, next = 0; first < pages.size(); first = next) {
      const std::uint64_t offset = first == 0 ? chunk.offset : pages[first].offset;
      for (++next; next < pages.size() && (next < with_dictionary ||
                                           (end_of(next) - offset <= kRunBytes &&
                                            row_at(next + 1) - row_at(first) <= kWholeChunkRows));)
        ++next;
      const std::uint64_t run_rows = row_at(next) - row_at(first);
      const std::uint64_t size = end_of(next - 1) - offset;
      require_sound(run_rows <= kMostValuesInRun && file_.holds(offset, size), "its page index");
      decompressor_.require_within_limit(size);
      if (run_rows == 0) continue;
      all.push_back({first_row + row_at(first), static_cast<std::uint32_t>(run_rows), offset, size,
                     [this, run_rows, &leaf, codec = codec_of(chunk)](Bytes bytes) {
                       return decode_pages(bytes, run_rows, leaf, codec, decompressor_);
                     }});
    }
  }

  ShardBytes file_;
  Decompressor decompressor_;
  Footer footer_;
};

std::unique_ptr<ColumnFile> open_file(const ShardBytes& file, const Decompressor& decompressor) {
  return std::make_unique<File>(file, decompressor);
}

}  // namespace
}  // namespace parquet

Format parquet_format() {
  return {.name = "parquet",
          .title = "Parquet",
          .name_marks = {".parquet"},
          // A page's header and the footer both start with a 32-bit field.
          .recognise = [](Bytes head) { return as_text(head).starts_with("PAR1\x15"); },
          .open = std::bind_front(open_column_files, parquet::open_file),
          .default_split = "train",
          .gives_way = true};
}

}  // namespace feedbench
