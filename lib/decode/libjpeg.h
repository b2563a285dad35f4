#pragma once

#include <csetjmp>
#include <cstdio>
#include <string>

// jpeglib.h needs <cstdio> first, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include "feedbench/core/buffer.h"
#include "feedbench/core/error.h"

namespace feedbench {

/// Turns libjpeg's fatal errors into exceptions, and keeps its warnings instead of printing them.
class JpegErrors {
 public:
  JpegErrors() {
    jpeg_std_error(&manager_);
    manager_.error_exit = [](j_common_ptr info) { of(info).leave(info); };
    manager_.emit_message = [](j_common_ptr info, int level) {
      if (level >= 0) return;
      // To libjpeg a file that is cut short is only a warning, and it would paint the rest grey.
      if (info->err->msg_code == JWRN_JPEG_EOF) of(info).leave(info);
      if (info->err->num_warnings++ == 0) info->err->format_message(info, of(info).text_);
    };
  }

  jpeg_error_mgr* manager() { return &manager_; }
  std::string warning() const { return manager_.num_warnings > 0 ? text_ : ""; }

  /// Runs libjpeg calls. A failure jumps out of `calls`, so they must hold nothing with a
  /// destructor.
  template <class Calls>
  void guard(const Calls& calls) {
    if (setjmp(exit_) != 0) throw Error(manager_.msg_code == JWRN_JPEG_EOF ? kCutShort : text_);
    calls();
  }

  /// `info` is made anew: libjpeg would lend one image's tables to the next, and results would
  /// depend on order.
  void read_header(jpeg_decompress_struct& info, Bytes image) {
    guard([&] {
      jpeg_destroy_decompress(&info);
      jpeg_create_decompress(&info);
      jpeg_mem_src(&info, image.data(), image.size());
      jpeg_read_header(&info, TRUE);
    });
  }

  static constexpr const char* kCutShort = "the JPEG data is cut short";

 private:
  static JpegErrors& of(j_common_ptr info) { return *reinterpret_cast<JpegErrors*>(info->err); }

  [[noreturn]] void leave(j_common_ptr info) {
    manager_.format_message(info, text_);
    std::longjmp(exit_, 1);
  }

  jpeg_error_mgr manager_{};  // First, so that `of` can find the rest.
  std::jmp_buf exit_{};
  char text_[JMSG_LENGTH_MAX]{};
};

}  // namespace feedbench
