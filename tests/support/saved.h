#pragma once

#include "feedbench/result/json.h"

namespace feedbench::test {

/// A default run on the 500 IOPS disk, as the release with schema version 1 saved it.
inline Result saved_run() { return load_result(TESTS_DIR "/result/saved/v1-slow-disk.json"); }

/// Throws unless it is there, and a number.
inline double number_in(const Figures& figures, const std::string& name) {
  return std::get<double>(figures.at(name).value);
}

/// Throws unless the verdict has one with that id.
inline const Statement& stated(const Verdict& verdict, const std::string& id) {
  return verdict.statements.at(std::ranges::find(verdict.statements, id, &Statement::id) -
                               verdict.statements.begin());
}

/// The one that the verdict names first.
inline const Advice& chosen_advice(const Result& result) {
  return result.advice.at(
      static_cast<std::size_t>(number_in(stated(result.verdict, "advice").figures, "advice")));
}

inline std::vector<std::string> steps_of(const Advice& advice) {
  std::vector<std::string> kinds;
  for (const AdviceStep& step : advice.steps) kinds.push_back(step.kind);
  return kinds;
}

}  // namespace feedbench::test
