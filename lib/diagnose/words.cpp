#include "feedbench/diagnose/words.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/phrases.h"
#include "feedbench/core/text.h"
#include "feedbench/diagnose/prices.h"

namespace feedbench {
namespace {

using Words = std::optional<std::string>;  // Unset if a figure is unknown.

Words nothing_if(bool holds) { return holds ? Words("") : std::nullopt; }

Words words_for_number(double number, std::string_view format) {
  const char letter = format.empty() ? ' ' : format[0];
  switch (letter) {
    case 'd':
      return fmt::format("{}", number);
    case '1':
    case '2':
      return fmt::format("{:.{}f}", number, letter - '0');
    case '%':
      return format_percent(number);
    case 'B':
      return format_bytes(number);
    case 't':
      return format_seconds(number);
    case '$':
      return format_dollars(number);
    case 's':
      return number == 1 ? "" : "s";
    case '=':
      return nothing_if(number == parse_number<double>(format.substr(1)));
    case '<':
      return nothing_if(number < parse_number<double>(format.substr(1)));
    default:
      return format_count(number);
  }
}

Words fill_in(std::string_view& phrase, const Statement& statement);

Words words_for_field(std::string_view field, const Statement& statement) {
  const std::string name(field.substr(0, field.find(':')));
  const std::string_view format = field.substr(std::min(name.size() + 1, field.size()));
  if (name.starts_with('@')) {
    std::string_view other = phrases().at(field.substr(1));
    return fill_in(other, statement);
  }
  if (name == "parts") {
    std::vector<std::string> parts(statement.parts.size());
    std::ranges::transform(statement.parts, parts.begin(), words_for);
    return format.empty() ? join_words(parts, "and") : fmt::format("{}", fmt::join(parts, ", "));
  }
  const auto found = statement.figures.find(name);
  if (found == statement.figures.end()) return std::nullopt;
  const auto& value = found->second.value;
  if (const auto* number = std::get_if<double>(&value)) return words_for_number(*number, format);
  if (const auto* text = std::get_if<std::string>(&value))
    return format.empty() ? *text : nothing_if(*text == format.substr(1));
  return nothing_if(found->second == Figure(true));
}

// Takes `phrase` up to its end, or to that of the bracket which it is in.
Words fill_in(std::string_view& phrase, const Statement& statement) {
  Words chosen;
  for (Words choice = "";;) {
    const std::size_t plain = std::min(phrase.find_first_of("[]{|"), phrase.size());
    const char mark = plain < phrase.size() ? phrase[plain] : ']';
    if (choice) choice->append(phrase.substr(0, plain));
    phrase.remove_prefix(std::min(plain + 1, phrase.size()));
    Words more = "";
    if (mark == '[') {
      more = fill_in(phrase, statement).value_or("");
    } else if (mark == '{') {
      more = words_for_field(phrase.substr(0, phrase.find('}')), statement);
      phrase.remove_prefix(phrase.find('}') + 1);
    } else {
      if (!chosen) chosen = choice;
      if (mark == ']') return chosen;
      choice = "";
    }
    choice = choice && more ? Words(*choice + *more) : std::nullopt;
  }
}

std::vector<std::string> word_steps(std::vector<AdviceStep>& steps) {
  std::vector<std::string> texts;
  for (AdviceStep& step : steps) {
    if (step.text.empty()) step.text = words_for({"change." + step.kind, step.figures});
    texts.push_back(step.text);
  }
  return texts;
}

void word_advice(Advice& advice) {
  advice.change = join_words(word_steps(advice.steps), "and");
  advice.change[0] = static_cast<char>(std::toupper(advice.change[0]));
  for (const Statement& condition : advice.conditions) advice.change += words_for(condition);
  const bool is_ours = find_named<LoaderKind>(advice.loader) == LoaderKind::feedbench;
  advice.how = how_to(advice.recipe, is_ours ? "feedbench" : advice.framework);
  advice.effect.clear();
  for (const Statement& effect : advice.effects)
    advice.effect += (advice.effect.empty() ? "" : " ") + words_for(effect);
}

}  // namespace

std::string format_dollars(double dollars) {
  constexpr double kCent = 0.01;
  return dollars < kCent ? "under $0.01" : fmt::format("${:.2f}", dollars);
}

std::string words_for(const Statement& statement) {
  std::string_view phrase = phrases().at(statement.id);
  if (Words words = fill_in(phrase, statement)) return *words;
  throw std::out_of_range("a figure is missing in the statement " + statement.id);
}

std::string how_to(Statement recipe, const std::string& framework) {
  const std::string any = "how." + recipe.id;
  recipe.figures["framework"] = framework;
  for (const std::string& id : {fmt::format("{}.{}", any, framework), any + ".dataloader"}) {
    if (phrases().contains(id)) return words_for({id, recipe.figures});
  }
  return words_for({any, recipe.figures});
}

void put_into_words(Result& result) {
  for (Pass& pass : result.passes) pass.evidence = words_for({pass.rule, pass.figures});
  for (Trial& trial : result.trials) word_steps(trial.steps);
  for (Advice& advice : result.advice) word_advice(advice);
  result.verdict.sentences.clear();
  for (Statement statement : result.verdict.statements) {
    if (const auto place = statement.figures.find("advice"); place != statement.figures.end()) {
      const Advice& advice =
          result.advice.at(static_cast<std::size_t>(std::get<double>(place->second.value)));
      statement.figures.insert({{"change", advice.change},
                                {"how", advice.how},
                                {"effect", advice.effect.empty() ? Figure() : advice.effect}});
    }
    result.verdict.sentences.push_back(words_for(statement));
  }
}

}  // namespace feedbench
