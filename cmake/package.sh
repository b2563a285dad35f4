# shellcheck shell=bash disable=SC2154
# The static binaries and the wheels, for ./dev, which has read setup.sh and defines `compile`.

# shellcheck source=cmake/third_party.sh
source "$root/cmake/third_party.sh"

# use_toolchain KIND ARCH PREFIX: the compilers and tools whose names begin with PREFIX build from here on.
use_toolchain() {
  export FEEDBENCH_ROOT=$cache/carried/$1-$2 FEEDBENCH_ARCH=$2 CMAKE_TOOLCHAIN_FILE=$root/cmake/toolchain.cmake
  export CC=$3-gcc CXX=$3-g++ AR=$3-ar RANLIB=$3-ranlib NM=$3-nm STRIP=$3-strip
  if [ "$2" != "$(uname -m)" ]; then apt_install qemu-user; fi
  start_root
}

# build_static_binary ARCH [CMAKE_FLAG...]: by Debian's compiler, since its C library looks up names with no plug-in.
build_static_binary() (
  arch=$1 libc=libc6-dev
  if [ "$arch" != "$(uname -m)" ]; then
    apt_install "g++-${arch/_/-}-linux-gnu"
    libc=libc6-dev-${debian_architecture[$arch]}-cross
  fi
  use_toolchain static "$arch" "$arch-linux-gnu"
  keep_installed_notices "$libc" gcc-12-base
  need_debian_libraries liburing-dev libjpeg62-turbo-dev libpng-dev libwebp-dev libtiff-dev liblerc-dev liblzma-dev libdeflate-dev zlib1g-dev \
    libarchive-dev libyaml-cpp-dev libsnappy-dev libzstd-dev liblz4-dev libpugixml-dev libutf8proc-dev libssl-dev libhdf5-dev libaec-dev >&2
  # Debian has none of these as static libraries, but for a libcurl that needs others which are not.
  need_built_libraries highway libisal benchmark simdjson fmtlib curl >&2
  compile "$root/build-static-$arch" -DFEEDBENCH_STATIC=ON -DFEEDBENCH_INSTALL=OFF "${@:2}"
  mkdir -p "$root/dist"
  "$STRIP" -o "$root/dist/feedbench-$arch-static" "$root/build-static-$arch/feedbench"
  tar -czf "$root/dist/feedbench-$arch-static-licenses.tar.gz" -C "$FEEDBENCH_ROOT" licenses
)

# build_wheels ARCH VERSION...: by conda-forge's compiler, for glibc 2.28. The wheel for 3.12 serves every later Python.
build_wheels() (
  arch=$1 tools=$cache/wheel/tools-$1
  need_conda_environment "wheel/tools-$arch"
  use_toolchain wheel "$arch" "$tools/bin/$arch-conda-linux-gnu"
  # Or the wheel would look for libraries where this compiler lies.
  find "$tools/lib/gcc" -name specs -exec sed -i -E 's/-rpath [^ }]+//' {} +
  keep_installed_notices gcc-12-base
  export QEMU_LD_PREFIX=$tools/$arch-conda-linux-gnu/sysroot _PYTHON_HOST_PLATFORM=linux-$arch
  need_built_libraries zlib libdeflate libzstd lz4 xz-utils snappy libisal libjpeg-turbo libpng1.6 libwebp lerc tiff \
    liburing utf8proc pugixml simdjson yaml-cpp highway benchmark fmtlib openssl curl libarchive dav1d libavif hdf5 ffmpeg >&2
  plain=$(mktemp -d)
  for version in "${@:2}"; do
    need_conda_environment "wheel/$version"
    python=$cache/wheel/$version/bin/python
    install -D -m 644 "$cache/wheel/$version/lib/python$version/site-packages"/nanobind-*.dist-info/licenses/LICENSE "$FEEDBENCH_ROOT/licenses/nanobind/copyright"
    SETUPTOOLS_EXT_SUFFIX=.cpython-${version/./}-$arch-linux-gnu.so "$python" -m pip wheel --quiet --no-build-isolation --no-deps -w "$plain" "$root" \
      -Cbuild-dir="$root/build-wheel-$arch" -Ccmake.define.{FEEDBENCH_MANYLINUX=ON,CMAKE_CXX_COMPILER_LAUNCHER=ccache} \
      -Ccmake.define.FEEDBENCH_LICENSES="$FEEDBENCH_ROOT/licenses" -Ccmake.define.nanobind_DIR="$("$python" -m nanobind --cmake_dir)"
  done
  in_environment "wheel/tools-$arch" auditwheel repair --plat auto --only-plat -w "$root/dist" "$plain"/*.whl >&2
  rm -r "$plain"
)
