#include "readers/formats/lmdb/tree.h"

#include <fmt/format.h>

#include <bit>
#include <unordered_set>

#include "feedbench/core/parallel.h"
#include "feedbench/core/text.h"

namespace feedbench::lmdb {
namespace {

// The layout of LMDB 0.9 on a 64-bit machine.
constexpr std::uint32_t kMagic = 0xBEEFC0DE;
constexpr std::uint64_t kMetaBytes = 152;
constexpr std::uint64_t kPageHeaderBytes = 16;
constexpr std::uint64_t kNodeHeaderBytes = 8;
constexpr std::uint64_t kNoRoot = UINT64_MAX;
enum PageFlag : std::uint8_t { kBranch = 1, kLeaf = 2 };
enum NodeFlag : std::uint8_t { kOnOverflowPages = 1, kDatabase = 2, kDuplicates = 4 };

constexpr std::size_t kLongestKey = 511;
constexpr std::size_t kLongestText = 256;
// Pages that are read at once, and held until their entries are taken.
constexpr std::size_t kPagesPerRound = 2048;
constexpr int kDeepestTree = 32;
constexpr std::size_t kMostDamageNamed = 1000;

class TreeWalk {
 public:
  TreeWalk(const ShardBytes& file, Entries& entries) : file_(file), entries_(entries) {
    HeldBytes meta = file.read(0, kMetaBytes);
    if (!starts_as_lmdb(meta.bytes)) throw Damage("it does not start as an LMDB does");
    if (const auto version = number_at<std::uint32_t>(meta.bytes, 20); version != 1)
      throw Damage(
          fmt::format("it has version {} of LMDB's format, and only 1 is supported", version));
    page_bytes_ = number_at<std::uint32_t>(meta.bytes, 40);
    require_sound(page_bytes_ >= 256 && page_bytes_ <= 65536 && std::has_single_bit(page_bytes_),
                  "its first page");
    const auto transaction = [](Bytes page) { return number_at<std::uint64_t>(page, 144); };
    if (const HeldBytes other = file.read(page_bytes_, kMetaBytes);
        starts_as_lmdb(other.bytes) && transaction(other.bytes) > transaction(meta.bytes))
      meta = other;
    databases_.emplace_back("", number_at<std::uint64_t>(meta.bytes, 128));
  }

  void walk() {
    // Walking the first one adds those that it names.
    for (std::size_t i = 0; i < databases_.size(); ++i) {
      std::vector<std::uint64_t> level(databases_[i].second == kNoRoot ? 0 : 1,
                                       databases_[i].second);
      prefix_ = databases_[i].first;
      for (int depth = 0; !level.empty(); ++depth) {
        require_sound(depth < kDeepestTree, "its tree");
        below_.clear();
        for (std::size_t first = 0; first < level.size(); first += kPagesPerRound)
          visit(std::span(level).subspan(first, std::min(kPagesPerRound, level.size() - first)));
        level = below_;
      }
    }
  }

 private:
  void visit(std::span<const std::uint64_t> numbers) {
    std::vector<HeldBytes> pages(numbers.size());
    parallel_for(pages.size(), waiting_threads(), [&](std::size_t i) {
      if (numbers[i] < file_.size() / page_bytes_)
        pages[i] = file_.read_up_to(numbers[i] * page_bytes_, page_bytes_);
    });
    for (std::size_t i = 0; i < pages.size(); ++i) {
      try {
        if (pages[i].bytes.empty()) throw Damage("the file ends before it");
        take_page(numbers[i], pages[i].bytes);
      } catch (const Damage& damage) {
        require_sound(entries_.damage.size() < kMostDamageNamed, "much of its tree");
        entries_.damage.push_back(
            fmt::format("the keys of page {} cannot be reached: {}", numbers[i], damage.what()));
      }
    }
  }

  void take_page(std::uint64_t number, Bytes page) {
    const unsigned kind = number_at<std::uint16_t>(page, 10) & (kBranch | kLeaf);
    require_sound(number_at<std::uint64_t>(page, 0) == number && seen_.insert(number).second &&
                      (kind == kBranch || kind == kLeaf),
                  "it");
    const Bytes starts =
        slice_of(page, kPageHeaderBytes, number_at<std::uint16_t>(page, 12) - kPageHeaderBytes);
    for (std::size_t at = 0; at < starts.size(); at += 2) {
      const std::uint64_t start = number_at<std::uint16_t>(starts, at);
      if (kind == kLeaf) {
        take_entry(number, page, start);
      } else {
        below_.push_back(number_at<std::uint64_t>(page, start) & 0xFFFF'FFFF'FFFF);
      }
    }
  }

  void take_entry(std::uint64_t number, Bytes page, std::uint64_t start) {
    const auto size = number_at<std::uint32_t>(page, start);
    const auto flags = number_at<std::uint16_t>(page, start + 4);
    const Bytes key =
        slice_of(page, start + kNodeHeaderBytes, number_at<std::uint16_t>(page, start + 6));
    const std::uint64_t value = start + kNodeHeaderBytes + key.size();
    const std::string name = printable(as_text(key).substr(0, kLongestKey));
    if ((flags & kDuplicates) != 0) {
      ++entries_.with_duplicates;
    } else if ((flags & kDatabase) != 0) {
      require_sound(prefix_.empty(), "it");
      databases_.emplace_back(name + "/", number_at<std::uint64_t>(page, value + 40));
    } else if ((flags & kOnOverflowPages) != 0) {
      const std::uint64_t first = std::min(number_at<std::uint64_t>(page, value), file_.size());
      add(name, {first * page_bytes_ + kPageHeaderBytes, size}, "");
    } else {
      const std::string_view text = as_text(slice_of(page, value, size));
      add(name, {number * page_bytes_ + value, size},
          size <= kLongestText && printable(trim(text)) == trim(text) ? trim(text) : "");
    }
  }

  void add(const std::string& name, Entries::Place place, std::string_view text) {
    entries_.places.push_back(place);
    entries_.keys.add(prefix_ + name);
    entries_.texts.add(text);
  }

  const ShardBytes& file_;
  Entries& entries_;
  std::uint64_t page_bytes_ = 0;
  std::vector<std::pair<std::string, std::uint64_t>> databases_;  // Prefixes and roots.
  std::string prefix_;
  std::vector<std::uint64_t> below_;
  std::unordered_set<std::uint64_t> seen_;
};

}  // namespace

Entries::Entries(const ShardBytes& file) { TreeWalk(file, *this).walk(); }

bool starts_as_lmdb(Bytes head) {
  return head.size() >= 20 && number_at<std::uint32_t>(head, 16) == kMagic;
}

}  // namespace feedbench::lmdb
