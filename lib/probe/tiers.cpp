#include <array>
#include <cmath>

#include "feedbench/probe/probe.h"

namespace feedbench {
namespace {

constexpr double kMB = 1e6;
constexpr double kMiB = 1 << 20;

struct Tier {
  const char* name;
  double iops;
  double bytes_per_s;
};

// Only limits that do not depend on a disk's exact size, as of November 2025.
constexpr std::array kTiers = {
    Tier{"Azure Standard HDD S4 to S50", 500, 60 * kMB},
    Tier{"Azure Standard HDD S60", 1300, 300 * kMB},
    Tier{"Azure Standard HDD S70 or S80", 2000, 500 * kMB},
    Tier{"Azure Standard SSD E1 to E50", 500, 60 * kMB},
    Tier{"Azure Standard SSD E1 to E20, bursting", 600, 150 * kMB},
    Tier{"Azure Standard SSD E30, bursting", 1000, 250 * kMB},
    Tier{"Azure Standard SSD E60", 2000, 400 * kMB},
    Tier{"Azure Standard SSD E70", 4000, 600 * kMB},
    Tier{"Azure Standard SSD E80", 6000, 750 * kMB},
    Tier{"Azure Premium SSD P1 to P4", 120, 25 * kMB},
    Tier{"Azure Premium SSD P6", 240, 50 * kMB},
    Tier{"Azure Premium SSD P10", 500, 100 * kMB},
    Tier{"Azure Premium SSD P15", 1100, 125 * kMB},
    Tier{"Azure Premium SSD P20", 2300, 150 * kMB},
    Tier{"Azure Premium SSD P1 to P20, bursting", 3500, 170 * kMB},
    Tier{"Azure Premium SSD P30", 5000, 200 * kMB},
    Tier{"Azure Premium SSD P40 or P50", 7500, 250 * kMB},
    Tier{"Azure Premium SSD P60", 16000, 500 * kMB},
    Tier{"Azure Premium SSD P70", 18000, 750 * kMB},
    Tier{"Azure Premium SSD P80", 20000, 900 * kMB},
    Tier{"Azure Premium SSD P30 and up, bursting", 30000, 1000 * kMB},
    Tier{"Azure Premium SSD v2 as included", 3000, 125 * kMB},
    Tier{"the uncached limit of an Azure D2s_v3", 3200, 48 * kMB},
    Tier{"the uncached limit of an Azure D4s_v3", 6400, 96 * kMB},
    Tier{"the uncached limit of an Azure D8s_v3", 12800, 192 * kMB},
    Tier{"the uncached limit of an Azure D16s_v3", 25600, 384 * kMB},
    Tier{"AWS gp3 as included", 3000, 125 * kMiB},
    Tier{"AWS gp2 up to 170 GiB, bursting", 3000, 128 * kMiB},
    Tier{"AWS gp2 from 171 to 1,000 GiB, bursting", 3000, 250 * kMiB},
    Tier{"AWS gp2 from 5,334 GiB", 16000, 250 * kMiB},
    Tier{"Google Hyperdisk Balanced as included", 3000, 140 * kMiB},
    Tier{"Google Filestore Basic HDD below 10 TiB", 600, 100 * kMiB},
    Tier{"Google Filestore Basic HDD from 10 TiB", 1000, 180 * kMiB},
    Tier{"Google Filestore Basic SSD", 60000, 1200 * kMiB},
};

}  // namespace

std::vector<std::string> matching_tiers(double iops, double bytes_per_s) {
  const auto near = [](double measured, double published) {
    return std::abs(measured / published - 1) <= 0.07;
  };
  std::vector<std::string> names;
  for (const Tier& tier : kTiers) {
    if (near(iops, tier.iops) && near(bytes_per_s, tier.bytes_per_s)) names.emplace_back(tier.name);
  }
  return names;
}

}  // namespace feedbench
