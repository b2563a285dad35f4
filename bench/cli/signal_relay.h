#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

/// Makes each signal reach a child once, whether it was sent to this process or to its group.
namespace feedbench {

/// Call it before any thread starts. It changes no signal's action, which a child would inherit.
void hold_signals_for_relay();

/// From now on, passes signals on to `child()`, which runs `command`. It is 0 if nobody is to get
/// them. While it is unset, a signal that asks for an end removes the scratch folders and ends us.
void relay_signals(const std::vector<std::string>& command,
                   std::function<std::optional<int>()> child);

/// Ends this process as that signal does, but without a core dump.
[[noreturn]] void die_of(int signal);

}  // namespace feedbench
