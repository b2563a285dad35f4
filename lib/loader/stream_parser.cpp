#include "loader/stream_parser.h"

namespace feedbench {

Bytes StreamParser::next() {
  fetch_ = failure_ ? nullptr : take_fetch_();
  const Bytes bytes = fetch_ ? fetch_->bytes : Bytes();
  if (fetch_ && (fetch_->read.error != 0 || bytes.size() < fetch_->read.size)) {
    const Read& read = fetch_->read;
    const std::uint64_t offset = read.offset + bytes.size();
    failure_ = read.error != 0 ? unread_record(read, offset)
                               : Record::lost(offset, "the shard has shrunk since it was listed");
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
  const auto add = [&](Record&& record) {
    record.unit = unit_;
    records.emplace_back(std::move(record), counted_);
  };
  const bool more = parser_->read(parsed_);
  for (std::size_t i = 0; i < parsed_.size(); ++i) {
    const bool is_blind = early_end_ && i >= *early_end_ && !parser_asked_;
    if (parsed_[i].problem.empty() || !is_blind) add(std::move(parsed_[i]));
  }
  parsed_.clear();
  if (early_end_) early_end_ = 0;
  if (!more && failure_) add(Record(*failure_));
  if (!more && counted_ == 0 && !head_only_) {
    Record nothing = Record::lost({}, parser_->why_no_records());
    nothing.notice = true;
    add(std::move(nothing));
  }
  return more;
}

}  // namespace feedbench
