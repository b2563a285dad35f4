#pragma once

#include <atomic>

#include "feedbench/core/error.h"
#include "feedbench/io/engine.h"
#include "store/http/message.h"

namespace feedbench::http {

/// What comes of a reply.
struct Outcome {
  enum class Kind : std::uint8_t {
    done,
    repeat,  ///< At once, and in another way: at another address, or signed anew.
    retry,   ///< After a pause.
  };

  static Outcome failure(Fault fault, const std::string& cause) {
    return {Kind::done, error_code_of(fault, cause)};
  }

  Kind kind = Kind::done;
  int error = 0;  ///< Of one that is not done: what to report if it never is.
};

/// One thing to get, in as many attempts as that takes. A Transport calls it on its own thread.
class Exchange {
 public:
  virtual ~Exchange() = default;

  /// Begins an attempt. May throw Error, which ends the exchange.
  virtual Request request() = 0;
  /// As Call::Sink.
  virtual bool take(const Reply& reply, Bytes bytes) = 0;
  /// For a whole reply that is no passing failure of the server. May throw Error.
  virtual Outcome judge(const Reply& reply) = 0;
  /// The last call. `error` is 0 or a code for `errno_text`.
  virtual void finish(int error, const RequestCounts& counts) = 0;

  /// If set, it ends with ECANCELED at the next Transport::drop_cancelled once this is true.
  const std::atomic<bool>* is_cancelled = nullptr;
};

}  // namespace feedbench::http
