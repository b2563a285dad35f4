#include "readers/formats/parquet/pages.h"

#include <algorithm>
#include <bit>

#include "readers/formats/parquet/encodings.h"

namespace feedbench::parquet {
namespace {

class PageDecoder {
 public:
  PageDecoder(std::size_t rows, const Leaf& leaf, Codec codec, const Decompressor& decompressor)
      : rows_(rows), leaf_(leaf), codec_(codec), decompressor_(decompressor) {}

  Cells decode(Bytes bytes) {
    // A row of lists may go on in the next page.
    for (ByteCursor cursor{bytes};
         !cursor.rest.empty() && (cells_.row_ends.size() < rows_ || leaf_.max_repetition > 0);) {
      const PageHeader header(cursor);
      const Bytes stored = cursor.take(header.stored_bytes);
      if (header.crc && *header.crc != crc32_of(stored))
        throw Damage("its page is damaged: the CRC does not match");
      decompressor_.require_within_limit(raw_bytes_ += header.raw_bytes);
      if (header.type == PageHeader::kDictionary) {
        dictionary_ = {};
        decode_values(inflate(codec_, stored, header.raw_bytes), kPlain, header.values, leaf_, {},
                      decompressor_, dictionary_);
      } else if (header.is_data()) {
        add_page(header, stored);
      }
    }
    require_sound(cells_.row_ends.size() == rows_, "a page's count of rows");
    return std::move(cells_);
  }

 private:
  Bytes inflate(Codec codec, Bytes stored, std::uint64_t size) {
    const HeldBytes raw = decompressor_.inflate(codec, stored, size);
    if (raw.owner) cells_.owners.push_back(raw.owner);
    return raw.bytes;
  }

  // Empty if all are 0. Only version 1 has their length in front.
  static std::vector<std::uint32_t> take_levels(ByteCursor& cursor, const PageHeader& header,
                                                std::uint64_t size, unsigned highest) {
    if (header.type == PageHeader::kData && highest > 0) size = cursor.number<std::uint32_t>();
    const Bytes levels = cursor.take(size);
    if (highest == 0) return {};
    return decode_hybrid(levels, static_cast<unsigned>(std::bit_width(highest)), header.values);
  }

  void add_page(const PageHeader& header, Bytes stored) {
    require_sound(
        (levels_ += header.values) <= (leaf_.max_repetition > 0 ? kMostValuesInRun : rows_),
        "a page's count of values");
    const bool is_first_version = header.type == PageHeader::kData;
    ByteCursor cursor{is_first_version ? inflate(codec_, stored, header.raw_bytes) : stored};
    const auto repetitions =
        take_levels(cursor, header, header.repetition_bytes, leaf_.max_repetition);
    const auto definitions =
        take_levels(cursor, header, header.definition_bytes, leaf_.max_definition);
    const Bytes values =
        is_first_version || !header.is_compressed
            ? cursor.rest
            : inflate(codec_, cursor.rest, header.raw_bytes - (stored.size() - cursor.rest.size()));

    const auto first = static_cast<std::uint32_t>(cells_.values());
    std::uint32_t end = first;
    for (std::size_t i = 0; i < header.values; ++i) {
      const unsigned repetition = repetitions.empty() ? 0 : repetitions[i];
      if (repetition == 0) cells_.row_ends.push_back(end);
      require_sound(!cells_.row_ends.empty(), "a page");
      if (!definitions.empty() && definitions[i] != leaf_.max_definition) continue;
      if (leaf_.max_repetition > 1 && repetition < leaf_.max_repetition)
        cells_.list_starts.push_back(end);
      cells_.row_ends.back() = ++end;
    }
    decode_values(values, header.encoding, end - first, leaf_, dictionary_, decompressor_, cells_);
  }

  std::size_t rows_;
  const Leaf& leaf_;
  Codec codec_;
  const Decompressor& decompressor_;
  Cells dictionary_;
  Cells cells_;
  std::uint64_t levels_ = 0;
  std::uint64_t raw_bytes_ = 0;
};

}  // namespace

Cells decode_pages(Bytes bytes, std::size_t rows, const Leaf& leaf, Codec codec,
                   const Decompressor& decompressor) {
  return PageDecoder(rows, leaf, codec, decompressor).decode(bytes);
}

}  // namespace feedbench::parquet
