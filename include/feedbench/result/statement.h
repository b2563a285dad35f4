#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace feedbench {

/// A number, a flag or a name; or unknown.
struct Figure {
  Figure() = default;
  template <class Value>
  Figure(const Value& given) {
    if constexpr (std::is_arithmetic_v<Value> && !std::is_same_v<Value, bool>) {
      value = static_cast<double>(given);
    } else {
      value = given;
    }
  }
  template <class Value>
  Figure(const std::optional<Value>& given) : Figure(given ? Figure(*given) : Figure()) {}

  bool operator==(const Figure&) const = default;

  std::variant<std::monostate, bool, double, std::string> value;
};

using Figures = std::map<std::string, Figure>;

/// Something to tell the user, before it is put into words. Its `id` stays from release to release.
struct Statement {
  std::string id;
  Figures figures;
  std::vector<Statement> parts;  ///< If it lists things.
};

}  // namespace feedbench
