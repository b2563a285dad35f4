#pragma once

#include <string>

namespace feedbench {

/// AWS's list prices for requests. Data that leaves the region costs more, and is not counted.
struct RequestPrices {
  const char* of;
  double dollars_per_million_gets;
  double dollars_per_million_lists;

  double dollars_for_gets(double count) const { return count * dollars_per_million_gets / 1e6; }
  double dollars_for_lists(double count) const { return count * dollars_per_million_lists / 1e6; }
};

inline constexpr RequestPrices kS3Prices{"S3 Standard in us-east-1, December 2026", 0.40, 5};

/// "$0.51", or "under $0.01".
std::string format_dollars(double dollars);

}  // namespace feedbench
