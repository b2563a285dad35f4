# What ./dev builds with when it has no root or no apt.
name: feedbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler
  - sysroot_linux-64 2.28
  - cmake
  - ninja
  - pkg-config
  - benchmark
  - catch2
  - cli11
  - ffmpeg
  - fmt
  - hdf5
  - isa-l
  - libarchive
  - libavif
  - libboost-headers
  - libcurl
  - libdeflate
  - libhwy
  - libjpeg-turbo
  - libopencv
  - libpng
  - libtiff
  - liburing
  - libutf8proc
  - libwebp-base
  - lz4-c
  - nlohmann_json
  - openssl
  - pugixml
  - simdjson
  - snappy
  - yaml-cpp
  - zlib
  - zstd
  # For the tests.
  - h5py
  - numpy
  - pillow
  - pytest
