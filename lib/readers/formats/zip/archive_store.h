#pragma once

#include <map>

#include "readers/formats/zip/directory.h"

namespace feedbench::zip {

/// Shows each archive as a folder under its own path, so that every layout can be read in one.
class ArchiveStore final : public Store {
 public:
  struct Found {
    std::uint32_t archive;  ///< The number that it was added with.
    const Member* member;
  };

  explicit ArchiveStore(const Limits& limits) : limits_(limits), decompressor_(limits) {}

  /// Before any other call. Of members with one name the last counts, as in unpacking. Returns how
  /// many that hides.
  std::size_t add(std::uint32_t number, const ShardBytes& file, Directory directory);

  std::optional<Found> find(const std::string& path) const;
  /// How much of the member's span must be read: nothing of one that is past the limit.
  std::uint32_t bytes_to_read(const Member& member) const;
  /// Throws Damage.
  HeldBytes content_of(const Member& member, Bytes span) const {
    return extract(member, span, limits_, decompressor_);
  }

  EntryStatus status(const std::string& path) const override;
  FolderId list(const std::string& folder, const EachEntry& each) const override;
  /// It extracts the whole member, whatever part is asked for. Damage is EBADMSG.
  void read(Read& read) const override;

 private:
  struct Archive {
    /// The first of `by_name` that is not below `name`.
    std::size_t first_from(std::string_view name) const;
    std::string_view name_at(std::size_t place) const { return directory.names[by_name[place]]; }

    std::uint32_t number;
    ShardBytes file;
    Directory directory;
    std::vector<std::uint32_t> by_name;
  };

  /// Null if the path lies in none. The name in it has no slash at either end.
  std::pair<const Archive*, std::string> resolve(const std::string& path) const;

  Limits limits_;
  Decompressor decompressor_;
  std::map<std::string, Archive, std::less<>> archives_;
};

}  // namespace feedbench::zip
