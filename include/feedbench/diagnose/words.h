#pragma once

#include "feedbench/result/result.h"

namespace feedbench {

/// Throws std::out_of_range if its id has no phrase, or it lacks a figure that the phrase needs.
std::string words_for(const Statement& statement);

/// The command or the code that applies a piece of advice, in the terms of that Framework.
std::string how_to(Statement recipe, const std::string& framework);

/// Writes the sentences of the passes, trials, advice and verdict, from their ids and figures.
void put_into_words(Result& result);

}  // namespace feedbench
