#include <nlohmann/json.hpp>

#include "feedbench/core/random.h"
#include "support/catch.h"
#include "watch/training_summary.h"

namespace feedbench::test {
namespace {

using nlohmann::json;

// Plays the hook of one process.
class Program {
 public:
  Program(HookEvents& events, int pid, std::optional<int> rank = {})
      : events_(events), pid_(pid), rank_(rank) {}

  void send(const char* kind, json fields) {
    fields.update({{"version", HookEvents::kVersion}, {"kind", kind}, {"pid", pid_}});
    lines.push_back(fields.dump());
    events_.add(lines.back());
  }

  void make_loader(int loader, int batch, bool shuffled) {
    send("loader", {{"loader", loader},
                    {"ours", false},
                    {"dataset", "Set"},
                    {"line", "a.py:1"},
                    {"versions", json::object()},
                    {"batch", batch},
                    {"workers", 2},
                    {"prefetch", 2},
                    {"shuffled", shuffled},
                    {"rank", rank_ ? json(*rank_) : json()}});
  }

  void run_epoch(int loader, int batches, int batch, double wait, double step,
                 bool gradients = true) {
    json rows = json::array();
    for (int i = 0; i < batches; ++i)
      rows.push_back({now += step + wait, wait, i == 0 ? json() : json(step), batch, i == 0, 0});
    send("batches", {{"loader", loader},
                     {"gradients", gradients},
                     {"rows", rows},
                     {"batch_bytes", 1},
                     {"resident_bytes", 1},
                     {"uses_gpu", false}});
  }

  double now = 100;
  std::vector<std::string> lines;

 private:
  HookEvents& events_;
  int pid_;
  std::optional<int> rank_;
};

}  // namespace

TEST_CASE("days of batches keep their totals in bounded memory", "[watch]") {
  HookEvents events;
  Program program(events, 1);
  program.make_loader(0, 10, true);
  for (int epoch = 0; epoch < 100; ++epoch)
    program.run_epoch(0, 500, 10, epoch < 50 ? 0 : 0.2, 0.1);
  CHECK(events.loaders().begin()->second.with_gradients.size() <= 8192);
  const Training training = summarise_training(events, 100).training.value();
  CHECK(training.images_per_s == Approx(50).epsilon(0.001));
  CHECK(training.waiting_share == Approx(0.5).epsilon(0.001));
  CHECK(training.demand() == Approx(100).epsilon(0.001));
  CHECK(training.timeline.front().waiting_share == 0);
  CHECK(training.timeline.back().waiting_share == Approx(2.0 / 3));
}

TEST_CASE("loaders made anew count as one, and validation is apart even if it is larger",
          "[watch]") {
  HookEvents events;
  Program program(events, 1);
  const bool validates_with_gradients = GENERATE(false, true);
  for (int epoch = 0; epoch < 3; ++epoch) {
    program.make_loader(2 * epoch, 8, true);
    program.run_epoch(2 * epoch, 20, 8, 0.01, 0.09);
    program.make_loader(2 * epoch + 1, 16, false);
    program.run_epoch(2 * epoch + 1, 20, 16, 0.5, 0.01, validates_with_gradients);
  }
  const TrainingSummary summary = summarise_training(events, 100);
  CHECK(summary.training.value().batches == 58);
  CHECK(summary.training.value().images_per_s == Approx(80));
  CHECK(summary.validation.value().batch == 16);
  CHECK(summary.steady.size() == 3);
}

TEST_CASE("ranks add up, and the one that waits most gives the step", "[watch]") {
  HookEvents events;
  for (int rank = 0; rank < 3; ++rank) {
    Program program(events, 10 + rank, rank);
    program.make_loader(0, 10, true);
    program.run_epoch(0, 30, 10, rank == 1 ? 0.15 : 0, rank == 1 ? 0.05 : 0.2);
  }
  const Training training = summarise_training(events, 100).training.value();
  CHECK(training.slowest_rank == 1);
  CHECK(training.images_per_s == Approx(150));
  CHECK(training.demand() == Approx(600));
}

TEST_CASE("events of another version are noted, and not guessed at", "[watch]") {
  HookEvents events;
  Program program(events, 1);
  program.make_loader(0, 4, true);
  json later = json::parse(program.lines.at(0));
  later.update({{"version", HookEvents::kVersion + 1}, {"pid", 2}});
  events.add(later.dump());
  CHECK((events.loaders().size() == 1 && events.surprises().size() == 1));
}

TEST_CASE("damaged reports are noted, and never end the watch", "[watch]") {
  HookEvents clean;
  Program program(clean, 1);
  program.make_loader(0, 4, true);
  program.run_epoch(0, 9, 4, 0.1, 0.1);
  program.send("fetches", {{"loader", 0}, {"images", 4}, {"seconds", 0.1}, {"cpu_seconds", 0.05}});
  CHECK(clean.surprises().empty());
  Random random(1);
  HookEvents damaged;
  for (int round = 0; round < 3000; ++round) {
    std::string line = program.lines[random.below(program.lines.size())];
    line[random.below(line.size())] = "0123456789-e[]\",n"[random.below(17)];
    damaged.add(line);
  }
  CHECK(damaged.surprises().size() == 1);
  CHECK(summarise_training(damaged, 100).training.has_value());
}

}  // namespace feedbench::test
