#pragma once

#include "diagnose/rules.h"

namespace feedbench {

using AdviceSteps = std::vector<AdviceStep>;

inline AdviceStep advice_step(ChangeKind kind, Figures figures = {}) {
  return {name_of(kind), "", std::move(figures)};
}

/// Its kind is that of the last step which changes more than the data's place.
Advice advice_of(AdviceSteps steps, LoaderKind loader, Statement recipe,
                 std::optional<double> images_per_s, bool measured);
/// One predicted step, whose kind and figures are also those of its recipe. It needs the `needed`.
Advice advice_of(ChangeKind kind, const Figures& figures, LoaderKind loader,
                 std::optional<double> images_per_s,
                 std::initializer_list<const char*> needed = {});

/// For a DataLoader on a machine with `cpus`.
Advice more_cpus_advice(double cpus, double instead_of, int workers, double images_per_s);

/// The loading that advice starts from.
struct Baseline {
  double images_per_s = 0;
  std::optional<double> demand;  ///< What an accelerator would take, if there is one.
  double samples = 0;            ///< Of the whole data set; 0 if nobody runs epochs of it.
  double operations_per_image = 0;
  double bytes_per_image = 0;
  double noise = 0;                   ///< A gain of this share could be chance.
  std::string framework;              ///< Of the user's own loader.
  std::vector<Statement> conditions;  ///< That all of its advice has.
};

Baseline baseline_from(const Result& result, const Pass& pass, std::optional<double> demand);

/// Gathers the changes that would make one loader clearly faster.
class AdviceList {
 public:
  explicit AdviceList(const Baseline& base) : base_(base) {}

  /// Fills in the gain, and the cost of `conversion`. One without a rate is always kept.
  void add(Advice advice, const Conversion* conversion = nullptr);
  /// A disk that has `margin` times what `images_per_s` takes.
  void add_disk(LoaderKind loader, double images_per_s, double margin = 1);
  /// Of advice that was added from the easiest to the hardest: the easiest that is about as good as
  /// the best of those that are left comes next.
  void rank_by_ease();

  const Baseline& base() const { return base_; }
  std::vector<Advice> take() { return std::move(advice_); }

 private:
  Baseline base_;
  std::vector<Advice> advice_;
};

/// For feedbench's loader, whose first row is `base`.
std::vector<Advice> advise_feedbench(const Result& result, const Pass& base);
/// For a usual PyTorch loader, of which `pytorch` is a pass over the data of `base`.
std::vector<Advice> advise_pytorch(const Result& result, const Pass& base, const Pass& pytorch);
/// For the user's own loader.
std::vector<Advice> advise_users_loader(const Result& result, const Pass& base);

/// For a watched tf.data pipeline.
std::vector<Advice> advise_tf_data(const Evidence& evidence, Bottleneck bottleneck,
                                   const Baseline& base);

/// For a watched DataLoader: what can be changed on this machine, best first, and then what to buy.
std::vector<Advice> advise_training(const Result& result, const Evidence& evidence,
                                    Bottleneck bottleneck);

/// For data that is reached by requests. Nothing is written there, so whatever would lie there is
/// predicted: packing the files as they are, and copying the data to this machine.
void advise_on_remote_data(const Result& result, const Pass& base, AdviceList& list);
/// Makes `advice`, whose rate was measured on a disk, one for shards in the store of `probe`.
Advice packed_in_store(Advice advice, const Probe& probe, double bytes_per_image);

/// The step and the command that make the copies of `made`, in `destination`.
AdviceStep resize_step(const Result& result, const Conversion& made);
Statement prepare_command(const Result& result, const Conversion& made,
                          const std::string& destination);

/// The one for the verdict, among those for `loader`: of those that are about as good as the best,
/// that with the fewest steps. Null if none has a rate. `advice` is best first.
const Advice* simplest_good_advice(const std::vector<Advice>& advice, LoaderKind loader);
/// What the verdict says of one of the advice of `result`.
Statement statement_of(const Result& result, const Advice& advice);

}  // namespace feedbench
