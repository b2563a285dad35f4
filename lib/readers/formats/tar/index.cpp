#include "readers/formats/tar/index.h"

#include <fmt/format.h>

#include "feedbench/core/text.h"

namespace feedbench::tar {
namespace {

constexpr std::string_view kEmptyWord = "%";
// Its offset, label and key, and the label's field.
constexpr std::size_t kWordsBeforeMembers = 4;
constexpr std::size_t kWordsOfMember = 3;
constexpr std::uint64_t kBlockBytes = 512;

std::string as_word(std::string_view text) {
  std::string word;
  for (const char c : text) {
    const auto byte = static_cast<std::uint8_t>(c);
    word += byte <= ' ' || c == '%' ? fmt::format("%{:02X}", byte) : std::string(1, c);
  }
  return word.empty() ? std::string(kEmptyWord) : word;
}

std::string text_of(std::string_view word) {
  std::string text;
  for (std::size_t at = 0; word != kEmptyWord && at < word.size(); ++at) {
    std::uint8_t byte = word[at];
    if (byte == '%' && at + 2 < word.size()) {
      std::from_chars(&word[at + 1], &word[at + 1] + 2, byte, 16);
      at += 2;
    }
    text += static_cast<char>(byte);
  }
  return text;
}

bool read_sample(std::span<const std::string_view> words, std::uint64_t shard_bytes,
                 IndexedSample& sample) {
  if (words.size() <= kWordsBeforeMembers ||
      (words.size() - kWordsBeforeMembers) % kWordsOfMember != 0)
    return false;
  const auto offset = parse_number<std::uint64_t>(words[0]);
  const auto label = parse_number<std::int64_t>(words[1]);
  if (!offset || !label) return false;
  sample = {*offset, *label, text_of(words[2]), text_of(words[3])};
  for (std::size_t i = kWordsBeforeMembers; i < words.size(); i += kWordsOfMember) {
    const auto start = parse_number<std::uint64_t>(words[i + 1]);
    const auto size = parse_number<std::uint64_t>(words[i + 2]);
    if (!start || !size || *start < kBlockBytes || *start > shard_bytes ||
        *size > shard_bytes - *start)
      return false;
    sample.members.push_back({text_of(words[i]), {*start, *size}});
  }
  return true;
}

}  // namespace

std::string place_text(Place place) { return fmt::format("{} {}", place.offset, place.size); }

std::string index_heading(std::uint64_t shard_bytes) {
  return fmt::format("feedbench tar index 1 {}\n", shard_bytes);
}

std::string line_of_gap(const Gap& gap) {
  return fmt::format("{} {} {}\n", gap.is_loss ? "lost" : "notice", gap.offset.value_or(0),
                     as_word(gap.reason));
}

std::string line_of_record(const Record& record) {
  const std::uint64_t offset = record.offset.value_or(0);
  if (record.defect) return fmt::format("bad {} {}\n", offset, as_word(record.defect->reason));
  const Extras& extras = *record.extras;
  std::string line =
      fmt::format("{} {} {} {} {} {}", offset, record.label, as_word(extras.key),
                  as_word(extras.label_field), as_word(extras.image_field), as_text(record.image));
  for (const SampleField& field : extras.fields)
    line +=
        fmt::format(" {} {}", as_word(field.name), std::get<SampleField::Texts>(field.values)[0]);
  return line + '\n';
}

bool parse_index(std::string_view lines, std::uint64_t shard_bytes,
                 const std::function<void(const IndexedSample&)>& on_sample,
                 const std::function<void(Record)>& on_bad,
                 const std::function<void(Gap)>& on_gap) {
  IndexedSample sample;
  for (const std::string_view line : split(lines, "\r\n")) {
    const std::vector<std::string_view> words = split(line, " ");
    const auto offset = words.size() == 3 ? parse_number<std::uint64_t>(words[1]) : std::nullopt;
    if (offset && words[2] != kEmptyWord) {
      words[0] == "bad" ? on_bad(Record::bad(offset, text_of(words[2])))
                        : on_gap({offset, text_of(words[2]), words[0] == "lost"});
    } else if (read_sample(words, shard_bytes, sample)) {
      on_sample(sample);
    } else {
      return false;
    }
  }
  return lines.ends_with('\n');
}

}  // namespace feedbench::tar
