#pragma once

#include "store/http/exchange.h"

namespace feedbench::objects {

/// What one exchange remembers of its attempts, for its Origin.
struct Trail {
  std::string region;                 ///< That the last attempt was signed for,
  std::uint64_t credentials = 0;      ///< and with which credentials. 0: none.
  std::string url;                    ///< Where a redirect leads.
  bool follows_old_redirect = false;  ///< One that an earlier exchange met.
};

/// How one kind of server is asked. Any thread may call it.
class Origin {
 public:
  virtual ~Origin() = default;

  /// For the object at `path`. `range` is a Range header's value, or empty for all of it; `tag`
  /// is the ETag that it must have, or empty. Throws Error.
  virtual http::Request request(const std::string& path, const std::string& range,
                                const std::string& tag, Trail& trail) = 0;
  /// For a reply that is no success. Throws Error.
  virtual http::Outcome judge(const std::string& path, const http::Reply& reply, Trail& trail) = 0;

  /// Whether it may send a page about an object in the object's place.
  virtual bool serves_pages() const { return false; }
  /// What to report for an exchange that ended with `error`.
  virtual int reported(int error) const { return error; }
};

}  // namespace feedbench::objects
