#include "feedbench/core/array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

namespace feedbench {
namespace {

std::uint64_t saturated_product(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

template <class Number>
std::optional<std::vector<std::int64_t>> whole_numbers_of_type(Bytes values) {
  std::vector<std::int64_t> numbers(values.size() / sizeof(Number));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    Number value{};
    std::memcpy(&value, &values[i * sizeof value], sizeof value);
    if constexpr (std::is_floating_point_v<Number>) {
      if (value != std::trunc(value) || std::abs(value) > Number{0x1p62}) return std::nullopt;
    }
    numbers[i] = static_cast<std::int64_t>(value);  // NOLINT(bugprone-signed-char-misuse)
  }
  return numbers;
}

template <class Signed>
std::optional<std::vector<std::int64_t>> integers_of_size(bool is_signed, Bytes values) {
  return is_signed ? whole_numbers_of_type<Signed>(values)
                   : whole_numbers_of_type<std::make_unsigned_t<Signed>>(values);
}

}  // namespace

std::string ElementType::code() const {
  return fmt::format("{}{}{}", size_bytes == 1 || kind == Kind::bytes ? '|' : '<',
                     static_cast<char>(kind), kind == Kind::unicode ? size_bytes / 4 : size_bytes);
}

std::string ElementType::name() const {
  if (is_text()) return "text";
  if (kind == Kind::boolean) return "bool";
  const char* family = kind == Kind::natural   ? "uint"
                       : kind == Kind::integer ? "int"
                       : kind == Kind::real    ? "float"
                                               : "complex";
  return fmt::format("{}{}", family, 8 * size_bytes);
}

std::uint64_t ArrayShape::elements() const {
  std::uint64_t count = 1;
  for (const std::uint64_t side : sides) count = saturated_product(count, side);
  return count;
}

std::uint64_t ArrayShape::size_bytes() const {
  return saturated_product(elements(), type.size_bytes);
}

ArrayShape ArrayShape::row() const {
  return {type, {sides.begin() + (sides.empty() ? 0 : 1), sides.end()}};
}

std::string ArrayShape::text() const {
  return fmt::format("{}{}{}", type.name(), sides.empty() ? "" : " ", fmt::join(sides, " x "));
}

std::optional<PixelLayout> pixel_layout_of(const ArrayShape& shape) {
  constexpr std::uint64_t kLongestSide = 1 << 20;
  const std::vector<std::uint64_t>& sides = shape.sides;
  for (const std::uint64_t side : sides) {
    if (side == 0 || side > kLongestSide) return std::nullopt;
  }
  const auto side = [&](std::size_t axis) { return static_cast<int>(sides[axis]); };
  if (sides.size() == 2) return PixelLayout{side(1), side(0)};
  if (sides.size() != 3) return std::nullopt;
  if (side(2) <= 4 && side(2) != 2) return PixelLayout{side(1), side(0), side(2)};
  if (side(0) == 1 || side(0) == 3) return PixelLayout{side(2), side(1), side(0), true};
  return std::nullopt;
}

std::optional<std::vector<std::int64_t>> whole_numbers_in(ElementType type, Bytes values) {
  using Kind = ElementType::Kind;
  if (type.kind == Kind::real && type.size_bytes == 4) return whole_numbers_of_type<float>(values);
  if (type.kind == Kind::real && type.size_bytes == 8) return whole_numbers_of_type<double>(values);
  if (type.kind == Kind::real || type.kind == Kind::complex || type.is_text()) return std::nullopt;
  const bool is_signed = type.kind == Kind::integer;
  return type.size_bytes == 1   ? integers_of_size<std::int8_t>(is_signed, values)
         : type.size_bytes == 2 ? integers_of_size<std::int16_t>(is_signed, values)
         : type.size_bytes == 4 ? integers_of_size<std::int32_t>(is_signed, values)
                                : integers_of_size<std::int64_t>(is_signed, values);
}

}  // namespace feedbench
