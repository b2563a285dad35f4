#include "feedbench/diagnose/words.h"

#include "diagnose/phrases.h"
#include "diagnose/rules.h"
#include "feedbench/core/file.h"
#include "feedbench/diagnose/diagnose.h"
#include "support/catch.h"
#include "support/saved.h"

namespace feedbench::test {

TEST_CASE("the docs list the rules in their order of precedence, and each has words",
          "[diagnose]") {
  const std::string page = read_text(TESTS_DIR "/../docs/verdict.md").value();
  std::size_t at = 0;
  for (const Rule& rule : rules()) {
    CAPTURE(rule.id);
    at = page.find("\n| `" + std::string(rule.id) + "` | `" + name_of(rule.bottleneck) + "` |", at);
    REQUIRE(at != std::string::npos);
    CHECK(phrases().contains(rule.id));
  }
  for (const char* kind : NamesOf<ChangeKind>::kNames)
    CHECK(phrases().contains(std::string("change.") + kind));
}

TEST_CASE("each phrase closes its brackets, and includes only phrases that exist", "[diagnose]") {
  for (const auto& [id, phrase] : phrases()) {
    CAPTURE(id);
    CHECK(std::ranges::count(phrase, '[') == std::ranges::count(phrase, ']'));
    CHECK(std::ranges::count(phrase, '{') == std::ranges::count(phrase, '}'));
    for (std::size_t at = 0; (at = phrase.find("{@", at)) != std::string_view::npos; at += 2)
      CHECK(phrases().contains(phrase.substr(at + 2, phrase.find('}', at) - at - 2)));
  }
}

TEST_CASE("a phrase takes the first choice whose figures are known", "[diagnose]") {
  CHECK(words_for({"cpus-full", {{"full_cpus", 2}}}) == "Both CPUs are full.");
  CHECK(words_for({"cpus-full", {{"full_cpus", 16}, {"quota", Figure()}}}) ==
        "All 16 CPUs are full.");
  CHECK(words_for(
            {"cpus-full", {{"threads", 1}, {"working", 0.97}, {"io_only_images_per_s", 12000}}}) ==
        "Limited by the CPU: 1 decode thread 97% busy; reading alone ran at 12,000 images/s.");
  CHECK(words_for({"function-share", {{"name", "[a|{b}"}, {"share", 0.5}}}) == "[a|{b} (50%)");
  CHECK_THROWS_AS(words_for({"cpus-full"}), std::out_of_range);
}

TEST_CASE("a saved result has all that its words are made from", "[diagnose]") {
  Result result = saved_run();
  diagnose(result);
  Result again = result_from_json(to_json_text(result), "saved");
  again.verdict.sentences.clear();
  for (Advice& advice : again.advice) advice.change = advice.how = advice.steps.at(0).text = "";
  put_into_words(again);
  CHECK(to_json_text(again) == to_json_text(result));
  CHECK_THAT(result.verdict.sentences.at(0), says("Limited by disk IOPS: "));
}

}  // namespace feedbench::test
