#pragma once

namespace feedbench::objects {

/// Finds how many reads to keep in flight: more while that leaves them about as quick, and fewer
/// once they mostly queue. Pure.
class DepthFinder {
 public:
  int depth() const { return static_cast<int>(depth_); }

  /// `had_more`: other reads were waiting for a place. `most` bounds the depth.
  void on_read(double seconds, double bytes, bool had_more, int most);

 private:
  double depth_ = 64;
  int reads_ = 0;
  double mean_seconds_ = 0;
  double mean_bytes_ = 0;
  // The quickest that reads of about this size have been.
  double best_seconds_ = 0;
  double best_bytes_ = 0;
};

}  // namespace feedbench::objects
