#include "readers/formats/video/container.h"

#include <algorithm>
#include <array>

namespace feedbench::video {
namespace {

constexpr std::uint8_t kSyncByte = 0x47;
constexpr std::size_t kPlainCellBytes = 188;

bool is_mp4(std::string_view head) {
  // Images and sound come in the same boxes.
  constexpr std::array kOtherBrands = {"avi", "hei", "hev", "mif", "msf", "crx", "M4A"};
  const std::string_view box = head.substr(4, 4);
  if (box == "ftyp")
    return std::count(kOtherBrands.begin(), kOtherBrands.end(), head.substr(8, 3)) == 0;
  return head[0] == '\0' && (box == "moov" || box == "mdat" || box == "wide");
}

}  // namespace

std::optional<Container> container_of(Bytes head) {
  const std::string_view text = as_text(head);
  if (text.size() < 12) return std::nullopt;
  if (is_mp4(text)) return Container::mp4;
  if (text.starts_with("\x1A\x45\xDF\xA3")) return Container::matroska;
  if (text.starts_with("RIFF") && text.substr(8, 4) == "AVI ") return Container::avi;
  if (text.starts_with("FLV\1")) return Container::flv;
  for (const Container container : {Container::transport, Container::timed_transport}) {
    const std::size_t cell = cell_bytes(container);
    const std::size_t first = cell - kPlainCellBytes;
    if (head.size() > first + 2 * cell && head[first] == kSyncByte &&
        head[first + cell] == kSyncByte && head[first + 2 * cell] == kSyncByte &&
        text.find('\0') != std::string_view::npos)
      return container;
  }
  return std::nullopt;
}

std::pair<int, int> gather_packet(Container container, Bytes cells, std::size_t size,
                                  std::string& packet) {
  constexpr std::size_t kPesHeaderBytes = 9;
  const std::size_t stride = cell_bytes(container);
  packet.clear();
  std::optional<int> stream;
  std::pair<int, int> counters;
  for (; cells.size() >= stride && packet.size() < size; cells = cells.subspan(stride)) {
    const Bytes cell = cells.subspan(stride - kPlainCellBytes, kPlainCellBytes);
    if (cell[0] != kSyncByte) break;
    const int cell_stream = (cell[1] & 0x1F) << 8 | cell[2];
    const bool has_adaptation = (cell[3] & 0x20) != 0;
    const bool has_payload = (cell[3] & 0x10) != 0;
    if (!has_payload || cell_stream != stream.value_or(cell_stream)) continue;
    const int counter = cell[3] & 0x0F;
    if (!stream) counters.first = counter;
    if (stream && counter != counters.second) break;
    counters.second = (counter + 1) & 0x0F;
    std::size_t start = has_adaptation ? 5U + cell[4] : 4;
    if (!stream && start + kPesHeaderBytes <= cell.size())
      start += kPesHeaderBytes + cell[start + kPesHeaderBytes - 1];
    stream = cell_stream;
    packet += as_text(cell.subspan(std::min(start, cell.size())));
  }
  packet.resize(std::min(packet.size(), size));
  return counters;
}

}  // namespace feedbench::video
