#include <cstring>

#include "feedbench/core/error.h"
#include "feedbench/decode/decoder.h"

namespace feedbench {
namespace {

// Room for one large volume, since fresh memory costs more than copying does.
constexpr std::size_t kIdleArrayBytes = 256 << 20;

class ArrayCopier final : public Decoder {
 public:
  explicit ArrayCopier(std::optional<ArrayShape> usual) : usual_(std::move(usual)) {}

  Decoded decode(const Record& record, std::uint64_t /*seed*/,
                 std::span<std::uint8_t> slot) override {
    if (record.array() == nullptr) throw Error("it is no array");
    Decoded decoded{.format = ImageFormat::array, .array = {record.array()->shape}};
    if (*decoded.array.shape != usual_) {
      const std::shared_ptr<Buffer> copy = pool_.acquire();
      copy->resize(record.image.size());
      slot = {copy->data(), copy->size()};
      decoded.array.values = slot;
      decoded.array.owner = copy;
    }
    std::memcpy(slot.data(), record.image.data(), record.image.size());
    return decoded;
  }

  bool writes_pixels() const override { return usual_.has_value(); }

 private:
  std::optional<ArrayShape> usual_;
  BufferPool pool_{kIdleArrayBytes};
};

}  // namespace

std::unique_ptr<Decoder> make_array_copier(std::optional<ArrayShape> usual) {
  return std::make_unique<ArrayCopier>(std::move(usual));
}

}  // namespace feedbench
