#include "feedbench/core/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/error.h"
#include "feedbench/core/text.h"

namespace feedbench {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::size_t kMostNpyAxes = 32;
constexpr std::uint32_t kLongestNpyText = 1 << 20;

void require_in_npy_header(bool holds) {
  if (!holds) throw Error("its NumPy header is damaged or cut short");
}

// Reads a Python dictionary whose values are strings, words and tuples.
class NpyDictionary {
 public:
  explicit NpyDictionary(std::string_view text) : rest_(text) {}

  bool takes(char mark) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view string() {
    const char quote = takes('"') ? '"' : '\'';
    require_in_npy_header(quote == '"' || takes(quote));
    return up_to(quote);
  }

  std::string_view word() {
    const std::string_view found = rest_.substr(0, rest_.find_first_of(",}"));
    rest_.remove_prefix(found.size());
    return trim(found);
  }

  std::vector<std::uint64_t> tuple() {
    require_in_npy_header(takes('('));
    std::vector<std::uint64_t> numbers;
    for (const std::string_view digits : split(up_to(')'), ", L")) {  // Python 2 wrote "3L".
      const auto number = parse_number<std::uint64_t>(digits);
      require_in_npy_header(number && numbers.size() < kMostNpyAxes);
      numbers.push_back(number.value_or(0));
    }
    return numbers;
  }

 private:
  std::string_view up_to(char mark) {
    const std::size_t end = rest_.find(mark);
    require_in_npy_header(end != std::string_view::npos);
    const std::string_view found = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return found;
  }

  std::string_view rest_;
};

bool is_known_type(ElementType type) {
  using Kind = ElementType::Kind;
  const std::uint32_t size = type.size_bytes;
  switch (type.kind) {
    case Kind::boolean:
      return size == 1;
    case Kind::natural:
    case Kind::integer:
      return size == 1 || size == 2 || size == 4 || size == 8;
    case Kind::real:
      return size == 2 || size == 4 || size == 8;
    case Kind::complex:
      return size == 8 || size == 16;
    default:
      return type.is_text() && size > 0;
  }
}

void take_npy_type(std::string_view code, NpyHeader& header) {
  require_in_npy_header(code.size() >= 2);
  const std::uint32_t count = parse_number<std::uint32_t>(code.substr(2)).value_or(0);
  ElementType type{static_cast<ElementType::Kind>(code[1]), count <= kLongestNpyText ? count : 0};
  if (type.kind == ElementType::Kind::unicode) type.size_bytes *= 4;
  if (code[1] == 'O') {
    header.refusal =
        "it holds pickled objects, which are never loaded: save it as an array of numbers";
  } else if (!is_known_type(type)) {
    header.refusal = fmt::format("its type {} is not supported", quoted_name(code.substr(0, 20)));
  } else {
    header.shape.type = type;
    header.is_big_endian = code[0] == '>';
  }
}

}  // namespace

bool starts_as_npy(Bytes head) { return as_text(head).starts_with(kNpyMagic); }

NpyHeader parse_npy_header(Bytes head) {
  require_in_npy_header(starts_as_npy(head) && head.size() >= 12 && head[6] >= 1 && head[6] <= 3);
  const std::size_t start = head[6] == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, &head[8], start - 8);
  NpyHeader header{.size_bytes = start + length};
  require_in_npy_header(header.size_bytes <= std::min(head.size(), kLongestNpyHeader));
  NpyDictionary entries(as_text(head).substr(start, length));
  require_in_npy_header(entries.takes('{'));
  int seen = 0;
  while (!entries.takes('}')) {
    const std::string_view key = entries.string();
    require_in_npy_header(entries.takes(':'));
    if (key == "descr" && entries.takes('[')) {
      header.refusal = "it holds records with named fields, which are not supported";
      return header;
    }
    if (key == "descr") {
      take_npy_type(entries.string(), header);
      seen |= 1;
    } else if (key == "shape") {
      header.shape.sides = entries.tuple();
      seen |= 2;
    } else {
      const std::string_view word = entries.word();
      require_in_npy_header(key == "fortran_order" && (word == "True" || word == "False"));
      header.is_fortran = word == "True";
      seen |= 4;
    }
    entries.takes(',');
  }
  require_in_npy_header(seen == 7);
  return header;
}

HeldArray parse_npy(Bytes file) {
  NpyHeader header = parse_npy_header(file);
  if (!header.refusal.empty()) throw Error(header.refusal);
  if (header.is_big_endian || header.is_fortran)
    throw Error("it is big-endian or in Fortran order: save it with np.ascontiguousarray");
  const std::uint64_t size = header.shape.size_bytes();
  if (size > file.size() - header.size_bytes) throw Error("its NumPy array is cut short");
  return {std::make_shared<ArrayShape>(std::move(header.shape)),
          file.subspan(header.size_bytes, size)};
}

std::string npy_header_of(const ArrayShape& shape) {
  constexpr std::size_t kStart = 10;
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kLongestSide = 20;
  std::string text =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", shape.type.code(),
                  fmt::join(shape.sides, ", "), shape.sides.size() == 1 ? "," : "");
  const std::size_t room = kLongestSide - std::to_string(shape.rows()).size();
  text.resize(divide_up(kStart + text.size() + room + 1, kAlignment) * kAlignment - kStart, ' ');
  text.back() = '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(text.size() % 256),
                                          static_cast<char>(text.size() / 256)};
  return std::string(kNpyMagic) + version_and_length + text;
}

NpyFile::NpyFile(std::string path, const ArrayShape& row) : file_(std::move(path)), shape_(row) {
  shape_.sides.insert(shape_.sides.begin(), 0);
  file_.append(as_bytes(npy_header_of(shape_)));
}

void NpyFile::add(Bytes values, std::uint64_t rows) {
  file_.append(values);
  shape_.sides[0] += rows;
}

void NpyFile::finish(bool durable) {
  file_.overwrite_start(as_bytes(npy_header_of(shape_)));
  file_.commit(durable);
}

}  // namespace feedbench
