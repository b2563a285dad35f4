#include "store/objects/object_read.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "feedbench/core/arithmetic.h"
#include "feedbench/core/text.h"

namespace feedbench::objects {
namespace {

using http::Outcome;

// A connection brings this in about the time that its first byte takes. With larger parts, the
// loader's read-ahead would fill too few connections.
constexpr std::uint64_t kLargestPartBytes = 4 << 20;
// A server that ignores ranges sends all that precedes each one again.
constexpr std::uint64_t kLargestWithoutRanges = 32 << 20;

Outcome changed() {
  return Outcome::failure(Fault::store, "it has changed in the store while it was being read");
}

Outcome not_as_asked() {
  return {Outcome::Kind::retry,
          error_code_of(Fault::store, "the server does not send the bytes that are asked for")};
}

}  // namespace

// One range, or with no size a whole object, which then cannot mix versions.
class ObjectRead::Part final : public http::Exchange {
 public:
  Part(ObjectRead& owner, std::uint64_t offset, std::optional<std::uint64_t> size)
      : owner_(owner), buffer_(*owner.read_.buffer), offset_(offset), size_(size) {}

  http::Request request() override {
    received = 0, has_begun_ = false, verdict_.reset();
    if (!size_) return owner_.origin_->request(owner_.path_, "", "", trail_);
    return owner_.origin_->request(owner_.path_,
                                   fmt::format("bytes={}-{}", offset_, offset_ + *size_ - 1),
                                   owner_.catalog_.pin_of(owner_.path_).tag, trail_);
  }

  bool take(const http::Reply& reply, Bytes bytes) override {
    try {
      if (!has_begun_) verdict_ = begin(reply, bytes);
      return !verdict_ && append(bytes);
    } catch (const std::bad_alloc&) {
      verdict_ = {Outcome::Kind::done, ENOMEM};
      return false;
    }
  }

  Outcome judge(const http::Reply& reply) override {
    first_byte = reply.first_byte;
    if (reply.status == 412) return changed();
    if (reply.status == 416)  // Ranges are never asked for past an end that is known.
      return owner_.catalog_.pin_of(owner_.path_).size > offset_ ? changed() : Outcome();
    if (!reply.is_success()) {
      const Outcome outcome = owner_.origin_->judge(owner_.path_, reply, trail_);
      const bool was_read = size_ && !owner_.catalog_.pin_of(owner_.path_).tag.empty();
      return outcome.error == ENOENT && was_read ? changed() : outcome;
    }
    if (!has_begun_) verdict_ = begin(reply, {});
    if (verdict_) return *verdict_;
    return received < expected_.value_or(0) ? not_as_asked() : Outcome();
  }

  void finish(int error, const RequestCounts& counts) override {
    owner_.on_part_finished(*this, error, counts);
  }

  bool is_full() const { return received == size_; }

  std::uint64_t received = 0;
  Instant first_byte;

 private:
  // Unset if the body is wanted.
  std::optional<Outcome> begin(const http::Reply& reply, Bytes head) {
    has_begun_ = true;
    const auto range = http::parse_content_range(reply.header("content-range"));
    const bool is_range = reply.status == 206;
    if (is_range && (!size_ || !range || range->first != offset_)) return not_as_asked();
    if (!is_range && reply.status != 200)
      return Outcome::failure(Fault::file, "the server sends no content for it");
    const auto total =
        is_range ? range->total : parse_number<std::uint64_t>(reply.header("content-length"));
    if (owner_.origin_->serves_pages() && (!is_range || offset_ == 0) &&
        reply.header("content-type").starts_with("text/html") &&
        trim(as_text(head)).starts_with('<'))
      return Outcome::failure(Fault::file, "it is a web page: give the address of the file itself");
    to_skip_ = is_range ? 0 : offset_;
    expected_.reset();
    if (total) expected_ = std::min(*total - std::min(*total, offset_), size_.value_or(UINT64_MAX));
    if (!size_) {
      if (total > owner_.read_.max_bytes) return Outcome{Outcome::Kind::done, EFBIG};
      buffer_.resize(expected_.value_or(0));
      return std::nullopt;
    }
    if (!is_range && offset_ > 0 && total.value_or(offset_) > kLargestWithoutRanges) {
      return Outcome::failure(Fault::settings,
                              "the server ignores requests for ranges, which a file of this size "
                              "needs: download it, or use another server");
    }
    const std::string_view tag =
        reply.header(reply.header("etag").empty() ? "last-modified" : "etag");
    if (!owner_.catalog_.pin(owner_.path_, {total, std::string(tag), is_range})) return changed();
    return std::nullopt;
  }

  bool append(Bytes bytes) {
    const std::uint64_t skipped = std::min<std::uint64_t>(to_skip_, bytes.size());
    to_skip_ -= skipped;
    bytes = bytes.subspan(skipped);
    if (!size_ && received + bytes.size() > buffer_.size()) {
      if (received + bytes.size() > owner_.read_.max_bytes)
        return verdict_ = {Outcome::Kind::done, EFBIG}, false;
      buffer_.resize(2 * (received + bytes.size()));
    }
    const std::size_t wanted =
        std::min<std::uint64_t>(bytes.size(), size_.value_or(UINT64_MAX) - received);
    if (wanted > 0)
      std::memcpy(buffer_.data() + (offset_ - owner_.read_.offset) + received, bytes.data(),
                  wanted);
    received += wanted;
    return wanted == bytes.size();
  }

  ObjectRead& owner_;
  Buffer& buffer_;
  std::uint64_t offset_;
  std::optional<std::uint64_t> size_;
  Trail trail_;

  // Of the attempt.
  bool has_begun_ = false;
  std::optional<Outcome> verdict_;
  std::uint64_t to_skip_ = 0;
  std::optional<std::uint64_t> expected_;
};

ObjectRead::ObjectRead(Read& read, std::string path, Origin* origin, Catalog& catalog, Done done)
    : read_(read),
      path_(std::move(path)),
      origin_(origin),
      catalog_(catalog),
      done_(std::move(done)) {}

ObjectRead::~ObjectRead() = default;

// Returns an errno value, or 0.
int ObjectRead::plan_parts() {
  if (origin_ == nullptr) return ENOENT;
  const Pin known = catalog_.pin_of(path_);
  if (!read_.size && known.size > read_.max_bytes) return EFBIG;
  if (!read_.size && !(known.size > kLargestPartBytes && known.takes_ranges)) {
    parts_.push_back(std::make_unique<Part>(*this, read_.offset, std::nullopt));
    return 0;
  }
  const std::uint64_t end = known.size.value_or(UINT64_MAX);
  const std::uint64_t size =
      std::min(read_.size.value_or(UINT64_MAX), end - std::min(end, read_.offset));
  read_.buffer->resize(size);
  const std::uint64_t each =
      known.takes_ranges && size > 0 ? divide_up(size, divide_up(size, kLargestPartBytes)) : size;
  for (std::uint64_t at = 0; at < size; at += each)
    parts_.push_back(std::make_unique<Part>(*this, read_.offset + at, std::min(each, size - at)));
  return 0;
}

void ObjectRead::start(http::Transport& transport, const std::atomic<bool>* is_cancelled) {
  read_.started = Clock::now();
  read_.opened = Instant::max();
  read_.sent = {};
  read_.buffer->resize(0);
  try {
    read_.error = plan_parts();
  } catch (const std::bad_alloc&) {
    parts_.clear();
    read_.error = ENOMEM;
  }
  // Once the last part is submitted, this object may be gone.
  std::vector<Part*> parts;
  for (const auto& part : parts_) parts.emplace_back(part.get())->is_cancelled = is_cancelled;
  unfinished_ = parts.size();
  if (parts.empty()) return finish();
  for (Part* part : parts) transport.submit(*part);
}

void ObjectRead::on_part_finished(const Part& part, int error, const RequestCounts& counts) {
  read_.sent += counts;
  if (read_.error == 0) read_.error = origin_->reported(error);
  if (part.first_byte > read_.started) read_.opened = std::min(read_.opened, part.first_byte);
  if (--unfinished_ == 0) finish();
}

void ObjectRead::finish() {
  std::uint64_t size = 0;
  for (const auto& part : parts_) {
    size += part->received;
    if (!part->is_full()) break;
  }
  read_.buffer->resize(read_.error == 0 ? size : 0);
  read_.finished = Clock::now();
  read_.opened = std::min(read_.opened, read_.finished);
  Done(std::move(done_))(*this);
}

}  // namespace feedbench::objects
