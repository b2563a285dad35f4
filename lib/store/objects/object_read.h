#pragma once

#include "store/http/transport.h"
#include "store/objects/catalog.h"
#include "store/objects/origin.h"

namespace feedbench::objects {

/// One Read of an object. A large one goes out as several ranges at once, and all ranges of an
/// object are held to one version of it.
class ObjectRead {
 public:
  using Done = std::function<void(ObjectRead&)>;

  /// `path` is the read's, without "." and "..". A null `origin` fails the read.
  ObjectRead(Read& read, std::string path, Origin* origin, Catalog& catalog, Done done);
  ObjectRead(const ObjectRead&) = delete;
  ObjectRead& operator=(const ObjectRead&) = delete;
  ~ObjectRead();

  /// `done` follows, on any thread, as the last use of this object.
  void start(http::Transport& transport, const std::atomic<bool>* is_cancelled = nullptr);

  Read& read() const { return read_; }

 private:
  class Part;

  int plan_parts();
  void on_part_finished(const Part& part, int error, const RequestCounts& counts);
  void finish();

  Read& read_;
  std::string path_;
  Origin* origin_;
  Catalog& catalog_;
  Done done_;
  std::vector<std::unique_ptr<Part>> parts_;
  std::size_t unfinished_ = 0;
};

}  // namespace feedbench::objects
