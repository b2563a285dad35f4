#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// Throws std::out_of_range if its id has no phrase, or it lacks a figure that the phrase needs.
std::string words_for(const Statement& statement);

/// Writes the sentences of the passes, trials, advice and verdict, from their ids and figures.
void put_into_words(Result& result);

}  // namespace feedbench
