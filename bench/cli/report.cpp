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
  outputs.add_flags(flags);
  if (!flags.parse(arguments)) return 0;
  const Result result = load_result(paths[0]);
  outputs.check();
  const bool is_saved = outputs.save(result);
  outputs.print(result);
  return is_saved ? 0 : 1;
}

}  // namespace feedbench
