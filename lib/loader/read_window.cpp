#include "loader/read_window.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

namespace feedbench {
namespace {

std::string why_unread(const Read& read) {
  if (read.error == EFBIG)
    return fmt::format("it is past the limit of {} bytes ({})", read.max_bytes,
                       option_name("max_record_bytes", "--max-record-bytes"));
  if (read.error == ESPIPE) return "it is not a regular file";
  return "cannot read it: " + errno_text(read.error);
}

}  // namespace

Record unread_record(const Read& read, std::optional<std::uint64_t> offset) {
  Record record = Record::bad(offset, why_unread(read));
  record.read_error = read.error;
  return record;
}

ReadWindow::ReadWindow(const Reader& reader, const Plan& plan, const LoaderOptions& options,
                       std::size_t depth, BufferPool& buffers, Instant started)
    : reader_(reader),
      plan_(plan),
      options_(options),
      buffers_(buffers),
      depth_(depth),
      // Room for reads that finish out of order, so that a slow one does not lower the depth.
      max_pieces_(std::max(4 * depth, 4 * static_cast<std::size_t>(options.threads))),
      // No larger than it must be: the first batch comes sooner, and buffers stay in the CPU's
      // cache.
      max_bytes_(std::min<std::size_t>(options.read_ahead_bytes, 8 << 20)),
      started_(started) {}

bool ReadWindow::is_below(double share) const {
  // Each thread gets a piece whatever its size, unless a few large ones hold a record for each.
  const auto threads = static_cast<std::size_t>(options_.threads);
  if (pieces_.size() <= threads &&
      (records_ <= threads || known_bytes_ < options_.read_ahead_bytes))
    return true;
  const double bytes =
      static_cast<double>(known_bytes_) + static_cast<double>(unknown_sizes_) * typical_file_bytes_;
  return static_cast<double>(pieces_.size()) < share * static_cast<double>(max_pieces_) &&
         bytes < share * static_cast<double>(max_bytes_);
}

Instant ReadWindow::next_due() const {
  return started_ + plan_.tick * static_cast<Duration::rep>(next_unit_ / plan_.units_per_tick);
}

Piece& ReadWindow::issue() {
  Piece& piece = *pieces_.emplace_back(std::make_unique<Piece>());
  piece.place = next_unit_;
  piece.unit = plan_.units[next_unit_];
  const Unit& unit = reader_.units()[piece.unit];
  piece.kind = unit.kind;
  records_ += piece.least_records = unit.kind == Unit::Kind::range ? unit.records : 1;
  piece.awaited_since = Clock::now();
  piece.buffer = buffers_.acquire();
  Read& read = piece.read;
  read.buffer = piece.buffer.get();
  read.context = &piece;
  read.max_bytes = options_.limits.max_record_bytes;
  read.offset = unit.offset + stream_offset_;
  if (unit.kind != Unit::Kind::supplied) read.path = reader_.path(piece.unit);
  if (unit.kind == Unit::Kind::file) {
    ++unknown_sizes_;
  } else {
    const std::uint64_t size =
        unit.kind == Unit::Kind::stream ? std::min(unit.size, plan_.stream_bytes) : unit.size;
    read.size =
        unit.kind == Unit::Kind::stream ? std::min(kStreamChunkBytes, size - stream_offset_) : size;
    known_bytes_ += *read.size;
    stream_offset_ = stream_offset_ + *read.size == size ? 0 : stream_offset_ + *read.size;
  }
  if (stream_offset_ == 0) ++next_unit_;
  ++in_flight_;
  return piece;
}

void ReadWindow::mark_fetched(Piece& piece, bool awaited) {
  if (awaited) max_bytes_ = std::min(max_bytes_ + piece.bytes.size(), options_.read_ahead_bytes);
  piece.state = Piece::State::fetched;
  --in_flight_;
  if (piece.read.size) return;
  --unknown_sizes_;
  known_bytes_ += piece.bytes.size();
  const auto weight = static_cast<double>(std::min<std::uint64_t>(++files_seen_, 32));
  typical_file_bytes_ += (static_cast<double>(piece.bytes.size()) - typical_file_bytes_) / weight;
}

std::unique_ptr<Piece> ReadWindow::pop() {
  std::unique_ptr<Piece> piece = std::move(pieces_.front());
  pieces_.pop_front();
  if (!pieces_.empty() && pieces_.front()->state == Piece::State::fetching)
    pieces_.front()->awaited_since = Clock::now();
  records_ -= piece->least_records;
  known_bytes_ -= piece->read.size.value_or(piece->bytes.size());
  return piece;
}

const Piece* ReadWindow::first_in_flight() const {
  const auto found = std::find_if(pieces_.begin(), pieces_.end(), [](const auto& piece) {
    return piece->state == Piece::State::fetching;
  });
  return found != pieces_.end() ? found->get() : nullptr;
}

void ReadWindow::abandon_stream(std::size_t place) {
  if (next_unit_ != place) return;
  ++next_unit_;
  stream_offset_ = 0;
}

}  // namespace feedbench
