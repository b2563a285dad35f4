#include <fmt/format.h>

#include <array>

#include "feedbench/core/image_format.h"

namespace feedbench {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::size_t offset;
  std::string_view magic;
  const char* what;
  const char* advice = "";
};

constexpr const char* kUnpack = ": unpack it first";
constexpr const char* kGiveVideo = " in a list or an archive: give the videos, or their folder";
constexpr const char* kGiveArrays = " in a list or an archive: give the arrays, or their folder";
constexpr const char* kRemux = ": 'ffmpeg -i IN -c copy OUT.mkv' makes one that is";

// The more particular first.
constexpr std::array kForeignFormats = {
    ForeignFormat{0, "\x89HDF\r\n\x1A\n", "an HDF5 file", kGiveArrays},
    ForeignFormat{0, "\x93NUMPY", "a NumPy array", kGiveArrays},
    ForeignFormat{0, "\x0A\x23\xD7\xCE", "an MXNet RecordIO file"},
    ForeignFormat{0, "SQLite format 3", "an SQLite database"},
    ForeignFormat{128, "DICM", "a DICOM image"},
    ForeignFormat{344, "n+1\0"sv, "a NIfTI volume"},
    ForeignFormat{0, "GIF8", "a GIF"},
    ForeignFormat{0, "\x76\x2F\x31\x01", "an OpenEXR image"},
    ForeignFormat{0, "8BPS", "a Photoshop image"},
    ForeignFormat{0, "%PDF-", "a PDF"},
    ForeignFormat{4, "jP  \r\n", "a JPEG 2000 image"},
    ForeignFormat{0, "\xFF\x4F\xFF\x51", "a JPEG 2000 image"},
    ForeignFormat{4, "JXL \r\n", "a JPEG XL image"},
    ForeignFormat{0, "\xFF\x0A", "a JPEG XL image"},
    ForeignFormat{4, "ftyphei", "a HEIC image"},
    ForeignFormat{4, "ftypmif1", "a HEIC image"},
    ForeignFormat{4, "ftypcrx", "a Canon raw image"},
    ForeignFormat{4, "ftypM4A", "a sound file"},
    ForeignFormat{0, "\0\0\1\xBA"sv, "an MPEG program stream", kRemux},
    ForeignFormat{0, "\x30\x26\xB2\x75", "a Windows Media file", kRemux},
    ForeignFormat{0, "OggS", "an Ogg file", kRemux},
    ForeignFormat{4, "ftyp", "an MP4 or QuickTime video", kGiveVideo},
    ForeignFormat{8, "AVI ", "an AVI video", kGiveVideo},
    ForeignFormat{0, "\x1A\x45\xDF\xA3", "a Matroska or WebM video", kGiveVideo},
    ForeignFormat{0, "PK\x07\x08", "part of a split zip archive", kUnpack},
    ForeignFormat{0, "7z\xBC\xAF\x27\x1C", "a 7z archive", kUnpack},
    ForeignFormat{0, "Rar!\x1A\x07", "a RAR archive", kUnpack},
    ForeignFormat{0, "\xFD\x37zXZ", "compressed with xz", kUnpack},
    ForeignFormat{4, "1AY&SY", "compressed with bzip2", kUnpack},
    ForeignFormat{0, "\x28\xB5\x2F\xFD", "compressed with zstd", kUnpack},
    ForeignFormat{0, "\x04\x22\x4D\x18", "compressed with LZ4", kUnpack},
};

}  // namespace

std::string foreign_format_problem(Bytes head) {
  for (const ForeignFormat& format : kForeignFormats) {
    if (format.offset < head.size() &&
        as_text(head).substr(format.offset).starts_with(format.magic))
      return fmt::format("it is {}, which is not supported{}", format.what, format.advice);
  }
  return "";
}

}  // namespace feedbench
