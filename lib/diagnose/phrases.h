#pragma once

#include <map>
#include <string_view>

namespace feedbench {

/// All that a verdict or a piece of advice can say, by the id of its Statement.
///
/// `a|b` is the first of the two whose figures are all known, and `[a|b]` is that or else nothing.
/// `{@id}` is another phrase, and `{parts}` or `{parts:,}` lists the statement's parts. `{name}` is
/// a name or a rounded count, and a format may follow a colon: `d` in full, `1` or `2` decimals,
/// `%`, `B` for bytes, `t` for seconds, or `$`. These print no figure: `s` is a plural's ending,
/// `?` needs a flag to be true, `=X` needs the value X, and `<X` one below it.
const std::map<std::string_view, std::string_view>& phrases();

}  // namespace feedbench
