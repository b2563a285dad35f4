#include "feedbench/report/report.h"

#include "feedbench/core/text.h"
#include "feedbench/report/compare.h"
#include "support/catch.h"
#include "support/saved.h"

namespace feedbench::test {
namespace {

Result with_hostile_names() {
  const std::string name = "=<script>|`x`\n\x1B[31m@user \xFF" + std::string(100, 'n');
  Result result = saved_run();
  for (Pass& pass : result.passes) {
    if (pass.reader == "raw") pass.reader = name;
  }
  result.problems = {{name, 5, "bad"}};
  result.command = "feedbench run '```'";
  return result;
}

Result slowed(double factor) {
  Result result = saved_run();
  for (Pass& pass : result.passes) pass.seconds *= factor;
  return result;
}

}  // namespace

TEST_CASE("the terminal report fits 80 columns, and has escapes only in colour", "[report]") {
  const Result result = GENERATE(saved_run(), with_hostile_names(), Result());
  const std::string text = terminal_report(result, false, true);
  for (const std::string_view line : split(text, "\n"))
    REQUIRE(std::count_if(line.begin(), line.end(), [](char c) { return (c & 0xC0) != 0x80; }) <=
            80);
  CHECK_THAT(text, !says("\x1B"));
  CHECK_THAT(terminal_report(result, true, true), says("\x1B[1m") && !says("\x1B[31m"));
}

TEST_CASE("Markdown starts with the verdict, shows the advice, and folds the rest", "[report]") {
  const std::string text = markdown_report(saved_run());
  const std::string unfolded = text.substr(0, text.find("<details>"));
  CHECK_THAT(std::string(split(text, "\n").at(1)), says("**Limited by disk IOPS"));
  CHECK(split(unfolded, "\n").size() <= 36);
  CHECK_THAT(unfolded, says("What to change"));
  CHECK_THAT(text.substr(unfolded.size()), says("```sh\nfeedbench run DATA"));
}

TEST_CASE("names stay text", "[report]") {
  const Result result = with_hostile_names();
  CHECK_THAT(html_report(result), !says("<script") && says("&#60;script&#62;"));
  CHECK_THAT(markdown_report(result),
             !says("<script") && !says("@user") && says("\\|\\`x\\`") && says("````sh"));
  const std::string csv = csv_report(result);
  CHECK_THAT(csv, says("load,'=<script>"));
  CHECK(split(csv, "\n").size() == 25);
}

TEST_CASE("a noisy row is flagged", "[report]") {
  Result result = saved_run();
  for (Pass& pass : result.passes) pass.seconds = static_cast<double>(pass.images) / 500;
  CHECK_THAT(terminal_report(result), !says("noisy"));
  result.passes[0].seconds *= 2;
  CHECK_THAT(terminal_report(result), says("noisy"));
}

TEST_CASE("compare tells a change from noise, and other work from the same", "[report]") {
  CHECK(compare(saved_run(), slowed(1.01)).ratios.at(0).within_noise());
  const Comparison halved = compare(saved_run(), slowed(2));
  CHECK(halved.ratios.at(0).ratio == Approx(0.5));
  CHECK_FALSE(halved.ratios[0].within_noise());
  CHECK_THAT(terminal_report(halved), says("A is 2 times as fast as B"));
  CHECK(halved.warnings.empty());
  CHECK(halved.differences.empty());

  Result other = saved_run();
  other.machine.kernel = "9.9";
  other.data.value().mean_bytes *= 3;
  for (Pass& pass : other.passes) pass.cache = "warm";
  CHECK_THAT(
      markdown_report(compare(saved_run(), other)),
      says("raw was cold in A and warm in B") && says("The data differs") && says("B has 9.9"));
}

}  // namespace feedbench::test
