#pragma once

#include <functional>

#include "loader/read_window.h"

namespace feedbench {

/// Turns the fetched fetches of one stream unit into records, with the reader's own parser. A fetch
/// that failed or came short ends the stream, with a gap. One thread calls it at a
/// time.
class StreamParser final : private ChunkSource {
 public:
  /// Waits for the stream's next fetch; null once there is none.
  using TakeFetch = std::function<std::unique_ptr<Fetch>()>;

  /// With `head_only`, the fetches end before the shard does.
  StreamParser(const Reader& reader, std::uint32_t unit, bool head_only, TakeFetch take_fetch)
      : reader_(reader), unit_(unit), head_only_(head_only), take_fetch_(std::move(take_fetch)) {}

  /// Appends a few records. False once there will be no more.
  bool read(Entries& records);

 private:
  Bytes next() override;
  bool ended_early() override;

  const Reader& reader_;
  std::uint32_t unit_;
  bool head_only_;
  std::uint32_t counted_ = 0;
  TakeFetch take_fetch_;
  std::unique_ptr<Fetch> fetch_;
  std::optional<Gap> failure_;
  std::vector<Record> parsed_;
  std::optional<std::size_t>
      early_end_;              // How many of `parsed_` came before the bytes ended early.
  bool parser_asked_ = false;  // Whether it has called `ended_early`.
  std::unique_ptr<RecordStream> parser_;
};

}  // namespace feedbench
