#pragma once

#include <string>

namespace feedbench {

/// AWS's list prices for requests. Data that leaves the region costs more, and is not counted.
inline constexpr const char* kPricesOf = "S3 Standard in us-east-1, December 2026";
inline double dollars_for_gets(double count) { return count * 0.40 / 1e6; }
inline double dollars_for_lists(double count) { return count * 5 / 1e6; }

/// "$0.51", or "under $0.01".
std::string format_dollars(double dollars);

}  // namespace feedbench
