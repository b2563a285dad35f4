#include "decode/frame.h"

#include "decode/stuffing.h"

namespace feedbench::baseline {
namespace {

bool has_one_baseline_scan(const jpeg_decompress_struct& info) {
  return info.progressive_mode == 0 && info.comps_in_scan == info.num_components && info.Ss == 0 &&
         info.Se == 63 && info.Ah == 0 && info.Al == 0;
}

template <class Table, std::size_t kCount>
const Table* table_at(Table* const (&tables)[kCount], int number) {
  return number >= 0 && static_cast<std::size_t>(number) < kCount ? tables[number] : nullptr;
}

}  // namespace

Plane Frame::plane(const std::uint8_t* pixels, std::size_t stride, std::size_t across,
                   std::size_t down) const {
  return {pixels,
          stride,
          static_cast<int>(divide_up(width * across, mcu_width)),
          static_cast<int>(divide_up(height * down, mcu_height)),
          static_cast<double>(across) / static_cast<double>(mcu_width),
          static_cast<double>(down) / static_cast<double>(mcu_height)};
}

int Frame::load_scan(Bytes rest, std::size_t scan_mcus) {
  if (rest.size() >= std::size_t{1} << 28) return 0;  // Bit positions are stored in 32 bits.
  data.resize(0);
  data.resize(rest.size() + kPaddingBytes);
  interval_ends.clear();
  const std::uint8_t* const end = rest.data() + rest.size();
  const std::uint8_t* in = rest.data();
  std::uint8_t* out = data.data();
  for (;; in += 2) {
    copy_to_marker(in, end, out);
    if (end - in < 2) return 0;
    const std::size_t expected_restart = JPEG_RST0 + interval_ends.size() % 8;
    interval_ends.push_back(8 * (out - data.data()));
    if (in[1] != expected_restart) break;
  }
  std::memset(out, 0, kPaddingBytes);
  const std::size_t intervals = restart_interval == 0 ? 1 : divide_up(scan_mcus, restart_interval);
  return interval_ends.size() == intervals ? in[1] : 0;
}

bool Frame::load_layout(const jpeg_decompress_struct& info) {
  if (info.arith_code != 0 || info.data_precision != 8 || info.err->num_warnings != 0 ||
      (info.num_components != 1 && info.num_components != 3))
    return false;
  // A lone component's sampling factors mean nothing: its MCU is one block.
  const auto factor = [&](int value) {
    return static_cast<std::size_t>(info.num_components == 1 ? 1 : value);
  };
  width = info.image_width;
  height = info.image_height;
  mcu_width = 8 * factor(info.max_h_samp_factor);
  mcu_height = 8 * factor(info.max_v_samp_factor);
  mcus_across = divide_up(width, mcu_width);
  mcus_down = divide_up(height, mcu_height);
  restart_interval = info.restart_interval;

  components.clear();
  std::size_t blocks_per_mcu = 0;
  for (int c = 0; c < info.num_components; ++c) {
    const jpeg_component_info& source = info.comp_info[c];
    const Component component{factor(source.h_samp_factor), factor(source.v_samp_factor),
                              table_at(info.quant_tbl_ptrs, source.quant_tbl_no)};
    if (component.quantisers == nullptr || component.blocks_across == 3 ||
        component.blocks_down == 3)
      return false;
    blocks_per_mcu += component.blocks_across * component.blocks_down;
    components.push_back(component);
  }
  // A block takes a DC code, and in baseline an AC code too, so a false size sets no memory aside.
  const std::size_t least_bits = mcus() * blocks_per_mcu * (info.progressive_mode != 0 ? 1 : 2);
  return blocks_per_mcu <= D_MAX_BLOCKS_IN_MCU && least_bits <= info.src->bytes_in_buffer * 8;
}

bool Frame::load(const jpeg_decompress_struct& info) {
  if (!has_one_baseline_scan(info) || !load_layout(info)) return false;
  for (std::size_t c = 0; c < components.size(); ++c) {
    const jpeg_component_info& source = info.comp_info[c];
    Component& component = components[c];
    component.dc_table = table_at(info.dc_huff_tbl_ptrs, source.dc_tbl_no);
    component.ac_table = table_at(info.ac_huff_tbl_ptrs, source.ac_tbl_no);
    if (info.cur_comp_info[c] != &source || component.dc_table == nullptr ||
        component.ac_table == nullptr)
      return false;
    while (components[component.table_owner].dc_table != component.dc_table ||
           components[component.table_owner].ac_table != component.ac_table)
      ++component.table_owner;
  }
  return load_scan({info.src->next_input_byte, info.src->bytes_in_buffer}, mcus()) == JPEG_EOI;
}

}  // namespace feedbench::baseline
