#pragma once

#include <functional>
#include <string>
#include <vector>

/// Makes each signal reach a child once, whether it was sent to this process or to its group.
namespace feedbench {

/// Call it before any thread starts. It changes no signal's action, which a child would inherit.
void hold_signals_for_relay();

/// From now on, passes signals on to the child that runs `command`. Call the result with its id
/// when it starts, and with 0 when it has ended. Without a child, a signal that asks for an end
/// removes the scratch folders and ends us.
std::function<void(int pid)> relay_signals_to(const std::vector<std::string>& command);

/// Ends this process as that signal does, but without a core dump.
[[noreturn]] void die_of(int signal);

}  // namespace feedbench
