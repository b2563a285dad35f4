# shellcheck shell=bash disable=SC2016,SC2154
# The libraries that the static binaries and the wheels carry, all from Debian. They go into $FEEDBENCH_ROOT/usr,
# for $FEEDBENCH_ARCH, and their notices into $FEEDBENCH_ROOT/licenses.

declare -A debian_architecture=([x86_64]=amd64 [aarch64]=arm64)

# How each source package is built: as a static library, with no more in it than we use.
declare -A recipes=(
  [benchmark]='with_cmake -DGIT_VERSION=0.0.0 -DBENCHMARK_ENABLE_{TESTING,WERROR}=OFF'
  # OpenSSL's own configuration would be sought where it was built.
  [curl]='with_cmake -DCMAKE_BUILD_TYPE=MinSizeRel -D{HTTP_ONLY,CURL_USE_OPENSSL,CURL_DISABLE_OPENSSL_AUTO_LOAD_CONFIG}=ON
    -D{BUILD_{CURL_EXE,EXAMPLES,{LIBCURL,MISC}_DOCS},USE_{LIBIDN2,NGHTTP2},CURL_{ZLIB,ZSTD,BROTLI,USE_LIB{SSH2,PSL}}}=OFF'
  [dav1d]='with_meson -Denable_{tools,tests}=false'
  # With no part that is under the GPL.
  [ffmpeg]='build_ffmpeg --enable-{libdav1d,zlib} --enable-demuxer=mov,matroska,avi,flv,mpegts --enable-bsf=extract_extradata
    --enable-decoder=h264,hevc,vp8,vp9,libdav1d,mpeg1video,mpeg2video,mpeg4,msmpeg4v2,msmpeg4v3,h263,flv,mjpeg,prores,ffv1,huffyuv,png,rawvideo
    --enable-parser=h264,hevc,vp8,vp9,av1,mpegvideo,mpeg4video,h263,mjpeg,png'
  [fmtlib]='with_cmake -DFMT_{TEST,DOC}=OFF'
  [hdf5]='with_cmake -DCMAKE_C_FLAGS_RELEASE="-O1 -DNDEBUG" -DHDF5_{ENABLE_Z_LIB_SUPPORT,DISABLE_COMPILER_WARNINGS}=ON
    -DHDF5_{BUILD_{TOOLS,UTILS,EXAMPLES,HL_LIB,CPP_LIB},ENABLE_{SZIP_{SUPPORT,ENCODING},EMBEDDED_LIBINFO}}=OFF'
  [highway]='with_cmake -DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}=OFF'
  [lerc]='with_cmake'
  [libarchive]='with_cmake -DCMAKE_BUILD_TYPE=MinSizeRel
    -DENABLE_{ACL,BZip2,CAT,CPIO,EXPAT,LIBB2,LIBXML2,LZ4,LZMA,OPENSSL,PCRE{,2}POSIX,UNZIP,TAR,TEST,WERROR,XATTR,ZLIB,ZSTD}=OFF'
  [libavif]='with_cmake -DAVIF_CODEC_DAV1D=SYSTEM -DAVIF_LIBYUV=OFF'
  [libdeflate]='with_cmake -DLIBDEFLATE_BUILD_{SHARED_LIB,GZIP}=OFF'
  [libisal]='make -f Makefile.unx host_cpu="$FEEDBENCH_ARCH" CC="$CC" AR="$AR" CFLAGS_{,aarch64}=-fPIC units="crc igzip" lib isa-l.h &&
    cp bin/isa-l.a "$prefix/lib/libisal.a" && cp isa-l.h "$prefix/include" && install -D -m 644 -t "$prefix/include/isa-l" include/*.h'
  [libjpeg-turbo]='with_cmake -DREQUIRE_SIMD=ON -D{ENABLE_SHARED,WITH_TURBOJPEG}=OFF'
  [libpng1.6]='with_cmake -DPNG_{SHARED,TESTS,EXECUTABLES}=OFF -DPNG_{ARM_NEON,INTEL_SSE}=on'
  [liburing]='./configure --prefix="$prefix" --cc="$CC" --cxx="$CXX" && make -C src install ENABLE_SHARED=0 includedir="$prefix/include" libdevdir="$prefix/lib"'
  [libwebp]='with_cmake -DWEBP_BUILD_{ANIM_UTILS,CWEBP,DWEBP,GIF2WEBP,IMG2WEBP,VWEBP,WEBPINFO,LIBWEBPMUX,WEBPMUX,EXTRAS}=OFF'
  [libzstd]='make -C lib install-static install-includes PREFIX="$prefix" ZSTD_LEGACY_SUPPORT=0 MOREFLAGS=-fPIC'
  [lz4]='make -C lib install PREFIX="$prefix" BUILD_SHARED=no'
  [openssl]='./Configure "linux-$FEEDBENCH_ARCH" --prefix="$prefix" --libdir=lib --openssldir=/usr/lib/ssl
    no-{shared,tests,apps,docs,quic,dso,engine,module,legacy,comp,cms,cmp,ts,srp,dtls} && make install_dev'
  [pugixml]='with_cmake'
  [simdjson]='with_cmake -DSIMDJSON_DEVELOPER_MODE=OFF'
  # Debian's patch makes the static one beside it.
  [snappy]='with_cmake -DBUILD_SHARED_LIBS=ON -DSNAPPY_BUILD_{TESTS,BENCHMARKS}=OFF'
  # JBIG's library is under the GPL.
  [tiff]='with_cmake -DCMath_HAVE_LIBC_POW=ON -D{jbig,cxx,tiff-{tools,tests,contrib,docs}}=OFF'
  [utf8proc]='with_cmake'
  [xz-utils]='./configure --prefix="$prefix" --host="$FEEDBENCH_ARCH-linux-gnu" --disable-{shared,nls} && make -C src/liblzma install'
  [yaml-cpp]='with_cmake -DYAML_CPP_BUILD_{TESTS,TOOLS}=OFF'
  [zlib]='./configure --static --prefix="$prefix" && make libz.a && cp libz.a "$prefix/lib" && cp zlib.h zconf.h "$prefix/include"'
)

with_cmake() {
  cmake -S . -B out -G Ninja --log-level=WARNING -Wno-dev -DCMAKE_BUILD_TYPE=Release "-DCMAKE_INSTALL_PREFIX=$prefix" \
    -DCMAKE_INSTALL_LIBDIR:PATH=lib -DCMAKE_POSITION_INDEPENDENT_CODE=ON -D{BUILD_SHARED_LIBS,BUILD_TESTING}=OFF "$@"
  cmake --build out --target install
}

with_meson() {
  printf '%s\n' '[binaries]' "c = '$CC'" "ar = '$AR'" '[host_machine]' "system = 'linux'" "endian = 'little'" \
    {cpu,cpu_family}" = '$FEEDBENCH_ARCH'" >machine.ini
  meson setup out --cross-file machine.ini --prefix "$prefix" --libdir lib --buildtype release --default-library static "$@"
  meson install -C out
}

# As one shared library, so that a user can put another build in its place, as the LGPL asks.
build_ffmpeg() {
  ./configure --prefix="$prefix" --enable-cross-compile --target-os=linux --arch="$FEEDBENCH_ARCH" --cc="$CC" --ar="$AR" \
    --ranlib="$RANLIB" --nm="$NM" --extra-cflags="-I$prefix/include" --extra-ldflags="-L$prefix/lib" --pkg-config-flags=--static \
    --enable-{pic,pthreads} --disable-{autodetect,everything,programs,doc,debug,stripping,network,avdevice,avfilter,swscale,swresample} "$@"
  make install
  "$CC" -shared -s -o "$prefix/libfeedbench_ffmpeg.so" -Wl,-Bsymbolic,--no-undefined -Wl,--whole-archive "$prefix"/lib/libav{format,codec,util}.a \
    -Wl,--no-whole-archive -L"$prefix/lib" -ldav1d -lz -lm -lpthread -ldl
  cp COPYING.LGPLv2.1 "$FEEDBENCH_ROOT/licenses/ffmpeg"
}

# from_debian TYPE RELEASE ARGUMENT...: apt-get in this folder, through lists of our own. The system's stay as they are.
from_debian() {
  local mirror=${DEBIAN_MIRROR:-http://deb.debian.org}
  local apt=(apt-get -qq -o "Dir::Etc::sourcelist=$PWD/sources.list" -o Dir::Etc::sourceparts=- -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD"
    -o Dir::State::status=/dev/null -oAPT::Architecture{,s}"=${debian_architecture[$FEEDBENCH_ARCH]}" -o APT::Sandbox::User="$(id -un)")
  mkdir -p lists/partial
  printf "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s main\n" "$mirror/debian $2" "$mirror/debian-security $2-security" >sources.list
  "${apt[@]}" update
  "${apt[@]}" "${@:3}"
}

# keep_notice NAME COPYRIGHT_FILE VERSION
keep_notice() {
  install -D -m 644 "$2" "$FEEDBENCH_ROOT/licenses/$1/copyright"
  echo "From Debian's $1 $3. Its source is at https://snapshot.debian.org" >"$FEEDBENCH_ROOT/licenses/$1/origin"
}

# keep_installed_notices PACKAGE...: of what is taken from this machine's own packages.
keep_installed_notices() {
  local package
  for package in "$@"; do keep_notice "$package" "/usr/share/doc/$package/copyright" "$(dpkg-query -W -f '${Version}' "$package")"; done
}

# Those that are only headers are the same for every CPU.
start_root() {
  mkdir -p "$FEEDBENCH_ROOT"/{built,usr/include,usr/lib}
  ln -sfn /usr/include/{boost,CLI,nlohmann} "$FEEDBENCH_ROOT/usr/include/"
  keep_installed_notices libboost-dev libcli11-dev nlohmann-json3-dev
  cp -rT /usr/share/common-licenses "$FEEDBENCH_ROOT/licenses/common-licenses"
}

# need_debian_libraries PACKAGE...: their headers and static libraries, as Debian 12 built them.
need_debian_libraries() (
  [ "$(cat "$FEEDBENCH_ROOT/built/debs" 2>/dev/null)" != "$*" ] || exit 0
  work=$(mktemp -d) && cd "$work" || exit
  from_debian deb bookworm download "$@"
  for deb in *.deb; do dpkg-deb --extract "$deb" files; done
  for kind in include lib; do cp -a "files/usr/$kind/$FEEDBENCH_ARCH-linux-gnu/." "files/usr/$kind"; done
  cp -a files/usr/include/. "$FEEDBENCH_ROOT/usr/include"
  cp -L files/usr/lib/*.a "$FEEDBENCH_ROOT/usr/lib"
  for package in "$@"; do
    keep_notice "$package" "files/usr/share/doc/$package/copyright" "$(dpkg-deb --field "$package"_*.deb Version)"
  done
  rm -rf "$work"
  echo "$*" >"$FEEDBENCH_ROOT/built/debs"
)

# need_built_libraries PACKAGE...: in this order, from Debian 13's source packages, by the compilers of the environment.
need_built_libraries() (
  prefix=$FEEDBENCH_ROOT/usr wanted=()
  for package in "$@"; do
    [ "$(cat "$FEEDBENCH_ROOT/built/$package" 2>/dev/null)" = "${recipes[$package]}" ] || wanted+=("$package")
  done
  [ ${#wanted[@]} -gt 0 ] || exit 0
  apt_install dpkg-dev make meson nasm pkg-config
  work=$(mktemp -d) && cd "$work" || exit
  from_debian deb-src trixie source --only-source "${wanted[@]}"
  export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig CFLAGS="-O3 -fPIC -ffunction-sections -fdata-sections"
  MAKEFLAGS="-s -j$(nproc)" && export MAKEFLAGS
  for package in "${wanted[@]}"; do
    cd "$work/$package"-*/ || exit
    keep_notice "$package" debian/copyright "$(dpkg-parsechangelog -S Version)"
    eval "${recipes[$package]//$'\n'/ }; [ \$? = 0 ]"
    rm -f "$prefix"/lib/*.so*
    echo "${recipes[$package]}" | tee "$FEEDBENCH_ROOT/licenses/$package/recipe" >"$FEEDBENCH_ROOT/built/$package"
  done
  rm -rf "$work"
)
