#pragma once

#include <optional>
#include <string>

#include "feedbench/core/buffer.h"

namespace feedbench::video {

enum class Container : std::uint8_t { mp4, matroska, avi, flv, transport, timed_transport };

/// From the first 512 bytes. None of these kinds can refer to another file.
std::optional<Container> container_of(Bytes head);

/// The size of the cells in which it stores its streams; 0 if a packet's bytes lie together.
inline std::size_t cell_bytes(Container container) {
  return container == Container::transport         ? 188
         : container == Container::timed_transport ? 192
                                                   : 0;
}

/// Makes `packet` the `size` bytes of the packet that starts in the first of `cells`, or fewer if
/// they are not all there. Returns the counters of its first cell and of the one that should
/// follow.
std::pair<int, int> gather_packet(Container container, Bytes cells, std::size_t size,
                                  std::string& packet);

}  // namespace feedbench::video
