#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// What the mount of `row` delivers of its data. Unset if nothing that was measured shows that.
std::optional<StorageVerdict> judge_storage(const Result& result, const Pass& row);

/// Sets the `storage` and the `ranking` of `verdict`, and returns what it is to say of them and of
/// the CPUs.
std::vector<Statement> add_storage(const Result& result, Verdict& verdict);

Statement statement_of(const Checkpoint& typical);

}  // namespace feedbench
