#include "readers/formats/arrays/hdf5/types.h"

#include <bit>

#include "feedbench/core/error.h"

namespace feedbench::hdf5 {
namespace {

using Kind = ElementType::Kind;

std::size_t exponent_bias_of(std::uint32_t size) { return size == 2 ? 15 : size == 4 ? 127 : 1023; }

std::optional<StoredType> complex_type_of(hid_t type, std::uint32_t size) {
  if (FEEDBENCH_H5(H5Tget_nmembers)(type) != 2 ||
      FEEDBENCH_H5(H5Tget_member_index)(type, "r") != 0 ||
      FEEDBENCH_H5(H5Tget_member_index)(type, "i") != 1 ||
      FEEDBENCH_H5(H5Tget_member_offset)(type, 1) != size / 2 || size < 8)
    return std::nullopt;
  const Handle real(FEEDBENCH_H5(H5Tget_member_type)(type, 0));
  const Handle imaginary(FEEDBENCH_H5(H5Tget_member_type)(type, 1));
  const std::optional<StoredType> part = stored_type_of(real);
  if (!part || part->type != ElementType{Kind::real, size / 2} ||
      FEEDBENCH_H5(H5Tequal)(real, imaginary) <= 0)
    return std::nullopt;
  return StoredType{{Kind::complex, size}, part->is_big_endian};
}

Handle copy_of(const hid_t* type) { return Handle(FEEDBENCH_H5(H5Tcopy)(*type)); }

Handle whole_type_for(ElementType type) {
  const std::array naturals = {FEEDBENCH_H5(H5T_STD_U8LE_g), FEEDBENCH_H5(H5T_STD_U16LE_g),
                               FEEDBENCH_H5(H5T_STD_U32LE_g), FEEDBENCH_H5(H5T_STD_U64LE_g)};
  Handle made = copy_of(naturals.at(std::countr_zero(type.size_bytes)));
  if (type.kind == Kind::integer) checked(FEEDBENCH_H5(H5Tset_sign)(made, H5T_SGN_2));
  return made;
}

}  // namespace

std::optional<StoredType> stored_type_of(hid_t type) {
  constexpr std::size_t kLongestText = 1 << 20;
  const H5T_class_t family = FEEDBENCH_H5(H5Tget_class)(type);
  const auto size =
      static_cast<std::uint32_t>(std::min(FEEDBENCH_H5(H5Tget_size)(type), kLongestText + 1));
  if (size == 0 || size > kLongestText) return std::nullopt;
  if (family == H5T_STRING && FEEDBENCH_H5(H5Tis_variable_str)(type) == 0)
    return StoredType{{Kind::bytes, size}};
  if (family == H5T_COMPOUND) return complex_type_of(type, size);
  if (family == H5T_ENUM) {
    if (size == 1 && FEEDBENCH_H5(H5Tget_nmembers)(type) == 2 &&
        FEEDBENCH_H5(H5Tget_member_index)(type, "TRUE") >= 0)
      return StoredType{{Kind::boolean, 1}};
    return stored_type_of(Handle(FEEDBENCH_H5(H5Tget_super)(type)));
  }
  if ((family != H5T_INTEGER && family != H5T_FLOAT) || size > 8 || !std::has_single_bit(size) ||
      FEEDBENCH_H5(H5Tget_precision)(type) != std::size_t{8} * size)
    return std::nullopt;
  const bool is_big_endian = FEEDBENCH_H5(H5Tget_order)(type) == H5T_ORDER_BE;
  if (family == H5T_INTEGER)
    return StoredType{
        {FEEDBENCH_H5(H5Tget_sign)(type) == H5T_SGN_NONE ? Kind::natural : Kind::integer, size},
        is_big_endian};
  if (size == 1 || FEEDBENCH_H5(H5Tget_ebias)(type) != exponent_bias_of(size)) return std::nullopt;
  return StoredType{{Kind::real, size}, is_big_endian};
}

Handle type_for(ElementType type) {
  const std::uint32_t bits = 8 * type.size_bytes;
  if (type.kind == Kind::unicode)
    throw UsageError("HDF5 has no type for NumPy's Unicode text: save it as bytes");
  if (type.kind == Kind::natural || type.kind == Kind::integer) return whole_type_for(type);
  if (type.kind == Kind::boolean) {
    Handle flag(FEEDBENCH_H5(H5Tenum_create)(*FEEDBENCH_H5(H5T_STD_I8LE_g)));
    for (const std::int8_t value : std::array<std::int8_t, 2>{0, 1})
      checked(FEEDBENCH_H5(H5Tenum_insert)(flag, value == 0 ? "FALSE" : "TRUE", &value));
    return flag;
  }
  if (type.kind == Kind::complex) {
    const Handle part = type_for({Kind::real, type.size_bytes / 2});
    Handle pair(FEEDBENCH_H5(H5Tcreate)(H5T_COMPOUND, type.size_bytes));
    checked(FEEDBENCH_H5(H5Tinsert)(pair, "r", 0, part));
    checked(FEEDBENCH_H5(H5Tinsert)(pair, "i", type.size_bytes / 2, part));
    return pair;
  }
  Handle made = copy_of(type.kind == Kind::bytes ? FEEDBENCH_H5(H5T_C_S1_g)
                        : bits == 64             ? FEEDBENCH_H5(H5T_IEEE_F64LE_g)
                                                 : FEEDBENCH_H5(H5T_IEEE_F32LE_g));
  if (type.kind == Kind::bytes) checked(FEEDBENCH_H5(H5Tset_strpad)(made, H5T_STR_NULLPAD));
  if (type.kind == Kind::real && bits == 16) {
    checked(FEEDBENCH_H5(H5Tset_fields)(made, 15, 10, 5, 0, 10));
    checked(FEEDBENCH_H5(H5Tset_ebias)(made, exponent_bias_of(2)));
  }
  checked(FEEDBENCH_H5(H5Tset_size)(made, type.size_bytes));
  return made;
}

}  // namespace feedbench::hdf5
