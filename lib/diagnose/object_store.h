#pragma once

#include "diagnose/advice.h"

/// What is said only of data in a bucket or on a web server. Nothing is written there, so whatever
/// would lie there is predicted.
namespace feedbench {

/// The requests of an epoch, and what they cost.
void add_epoch_cost(const Result& result, const DataShape& data, const Pass& pass,
                    Verdict& verdict);

/// Packing the files as they are, and copying the data to this machine.
void advise_on_object_store(const Result& result, const Pass& base, AdviceList& list);

/// Makes `advice`, whose rate was measured on a disk, one for shards in the store of `probe`.
Advice packed_in_store(Advice advice, const Probe& probe, double bytes_per_image);

}  // namespace feedbench
