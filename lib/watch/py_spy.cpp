#include "watch/py_spy.h"

#include <csignal>
#include <map>
#include <utility>

#include "feedbench/core/text.h"
#include "feedbench/result/result.h"
#include "watch/command.h"
#include "watch/hook.h"

namespace feedbench {
namespace {

constexpr std::size_t kFunctionsKept = 5;
constexpr double kFewestStacks = 20;

// A frame is "FUNCTION (FILE)".
bool has_frame(std::string_view stack, std::string_view function, std::string_view file) {
  return std::ranges::any_of(split(stack, ";"), [&](std::string_view frame) {
    return frame.starts_with(std::string(function) + " (") &&
           frame.find(file) != std::string_view::npos;
  });
}

bool asks_for_a_batch(std::string_view stack) {
  return has_frame(stack, "__next__", "dataloader.py") ||
         has_frame(stack, "__iter__", "dataloader.py") ||
         has_frame(stack, "_next_internal", "iterator_ops.py");
}

bool makes_a_batch(std::string_view stack) { return has_frame(stack, "fetch", "fetch.py"); }

}  // namespace

PySpy::PySpy(int pid) : folder_(temporary_folder()) {
  spy_ = spawn({"py-spy", "record", "--pid", std::to_string(pid), "--subprocesses", "--threads",
                "--idle", "--nonblocking", "--nolineno", "--rate", "20", "--format", "raw",
                "--output", folder_.path() + "/stacks"},
               {}, true);
}

std::string PySpy::finish() {
  if (const int spy = std::exchange(spy_, 0)) {
    kill(spy, SIGINT);
    Watched ended;
    reap(spy, ended);
  }
  return read_text(folder_.path() + "/stacks").value_or("");
}

std::optional<OutsideLoop> loop_in_stacks(std::string_view stacks) {
  struct Counts {
    double all = 0;
    double waiting = 0;
  };
  std::map<std::string_view, Counts> threads;
  std::map<std::string_view, double> functions;
  double making = 0;
  for (const std::string_view line : split(stacks, "\n")) {
    const std::size_t thread = line.rfind(";thread (");
    const std::size_t space = line.rfind(' ');
    if (thread == std::string_view::npos || space < thread) continue;
    const double count = parse_number<double>(line.substr(space + 1)).value_or(0);
    const std::string_view stack = line.substr(thread, space - thread);
    // A forked worker's stack goes on from that of the loop which started it.
    if (!has_frame(stack, "_worker_loop", "worker.py")) {
      Counts& counts = threads[line.substr(0, line.find(';', thread + 1))];
      counts.all += count;
      counts.waiting += asks_for_a_batch(stack) ? count : 0;
    }
    if (!makes_a_batch(stack)) continue;
    const std::string_view innermost = stack.substr(stack.rfind(';') + 1);
    functions[innermost.substr(0, innermost.find(" ("))] += count;
    making += count;
  }
  OutsideLoop loop{.from_stacks = true};
  for (const auto& [name, counts] : threads) {
    if (counts.all >= kFewestStacks && counts.waiting > 0)
      loop.waiting_share = std::max(loop.waiting_share.value_or(0), counts.waiting / counts.all);
  }
  if (!loop.waiting_share) return std::nullopt;
  for (const auto& [name, count] : functions)
    loop.functions.push_back({std::string(name), count / making});
  std::ranges::stable_sort(loop.functions, std::greater(), &FunctionShare::share);
  loop.functions.resize(std::min(loop.functions.size(), kFunctionsKept));
  return loop;
}

}  // namespace feedbench
