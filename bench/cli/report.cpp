#include "cli/commands.h"
#include "cli/outputs.h"
#include "feedbench/result/json.h"

namespace feedbench {

int report_command(const Arguments& arguments) {
  std::vector<std::string> paths;
  Outputs outputs;
  Flags flags("report", "Renders a saved result again.",
              "feedbench report result.json --html result.html");
  flags.positionals("RESULT.json", paths, 1, 1, "saved by run, probe or watch");
  outputs.add_gate(flags);
  outputs.add_flags(flags);
  if (!flags.parse(arguments)) return 0;
  const Result result = load_result(paths[0]);
  outputs.check();
  return outputs.deliver(result);
}

}  // namespace feedbench
