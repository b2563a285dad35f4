#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// Gathers the changes that would make one loader's pass clearly faster.
class AdviceList {
 public:
  /// `demand` is what an accelerator would take, if there is one.
  AdviceList(const Result& result, const Pass& base, std::optional<double> demand)
      : result_(result), base_(base), demand_(demand) {}

  /// Fills in the gain, and the cost of `conversion`. One without a rate is always kept.
  void add(Advice advice, const Conversion* conversion = nullptr);
  /// A disk that is sized for `images_per_s`.
  void add_disk(LoaderKind loader, double images_per_s);

  /// Of the whole data set; 0 for a synthetic one, of which nobody runs epochs.
  double samples() const;
  std::vector<Advice> take() { return std::move(advice_); }

 private:
  const Result& result_;
  const Pass& base_;
  std::optional<double> demand_;
  std::vector<Advice> advice_;
};

/// For feedbench's loader, whose first row is `base`.
std::vector<Advice> advise_feedbench(const Result& result, const Pass& base);
/// For a usual PyTorch loader, of which `pytorch` is a pass over the data of `base`.
std::vector<Advice> advise_pytorch(const Result& result, const Pass& base, const Pass& pytorch);
/// For the user's own loader.
std::vector<Advice> advise_own(const Result& result, const Pass& base);

/// The step and the command that make the copies of `made`, in `destination`.
AdviceStep resize_step(const Result& result, const Conversion& made);
std::string prepare_command(const Result& result, const Conversion& made,
                            const std::string& destination);

/// The one for the verdict, among those for `loader`: of those that are about as good as the best,
/// that with the fewest steps. Null if none has a rate. `advice` is best first.
const Advice* simplest_good_advice(const std::vector<Advice>& advice, LoaderKind loader);

}  // namespace feedbench
