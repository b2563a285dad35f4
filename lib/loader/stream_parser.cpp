#include "loader/stream_parser.h"

namespace feedbench {

Bytes StreamParser::next() {
  fetch_ = failure_ ? nullptr : take_fetch_();
  const Bytes bytes = fetch_ ? fetch_->bytes : Bytes();
  if (fetch_ && (fetch_->read.error != 0 || bytes.size() < fetch_->read.size)) {
    const Read& read = fetch_->read;
    const std::uint64_t offset = read.offset + bytes.size();
    failure_ = {offset,
                read.error != 0 ? why_unread(read) : "the shard has shrunk since it was listed",
                true, read.error};
  }
  if (bytes.empty() && (failure_ || head_only_) && !early_end_) early_end_ = parsed_.size();
  return bytes;
}

bool StreamParser::ended_early() {
  parser_asked_ = true;
  return early_end_.has_value();
}

bool StreamParser::read(Entries& records) {
  if (!parser_) parser_ = reader_.open_stream(unit_, *this);
  std::size_t place = 0;
  const auto is_blind = [&] { return early_end_ && place >= *early_end_ && !parser_asked_; };
  const auto add_records = [&](std::span<Record> some) {
    for (Record& record : some) {
      record.unit = unit_;
      if (!record.defect || !is_blind()) records.emplace_back(std::move(record), counted_);
      ++place;
    }
  };
  const bool more = parser_->read_in_order(parsed_, add_records, [&](Gap gap) {
    if (!is_blind()) records.emplace_back(std::move(gap), unit_, counted_);
  });
  if (early_end_) early_end_ = 0;
  if (!more && failure_) records.emplace_back(*failure_, unit_, counted_);
  // It was counted as empty, so this takes no place.
  if (!more && counted_ == 0 && !head_only_)
    records.emplace_back(Gap{.reason = parser_->why_no_records()}, unit_, counted_).is_notice =
        true;
  return more;
}

}  // namespace feedbench
