#include "store/objects/depth_finder.h"

#include <algorithm>

namespace feedbench::objects {
namespace {

constexpr int kReadsInMean = 64;
constexpr double kShallowest = 32;
// At twice the quickest time, as many reads queue as are served, which covers the store's jitter.
constexpr double kDeepenBelow = 2;
constexpr double kShallowAbove = 3;
constexpr double kShallowingStep = 0.25;
// Reads of such another size are not to be compared.
constexpr double kOtherSize = 2;

}  // namespace

void DepthFinder::on_read(double seconds, double bytes, bool had_more, int most) {
  reads_ = std::min(reads_ + 1, kReadsInMean);
  mean_seconds_ += (seconds - mean_seconds_) / reads_;
  mean_bytes_ += (bytes - mean_bytes_) / reads_;
  // The first reads to end are the quickest, so they set no standard.
  if (reads_ < kReadsInMean || mean_seconds_ < best_seconds_ ||
      std::max(mean_bytes_, best_bytes_) > kOtherSize * std::min(mean_bytes_, best_bytes_))
    best_seconds_ = mean_seconds_, best_bytes_ = mean_bytes_;
  // One more for each read doubles the depth in a round trip.
  if (had_more && mean_seconds_ <= kDeepenBelow * best_seconds_) depth_ += 1;
  if (mean_seconds_ > kShallowAbove * best_seconds_) depth_ -= kShallowingStep;
  depth_ = std::min<double>(std::max(depth_, kShallowest), most);
}

}  // namespace feedbench::objects
