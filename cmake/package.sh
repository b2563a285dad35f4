# shellcheck shell=bash disable=SC2154
# The static binary and the wheels, for ./dev, which has read setup.sh and defines `compile`.

# fetch_sources FOLDER PACKAGE...: from Debian, through lists of our own. The system's stay as they are.
fetch_sources() (
  cd "$1" || exit
  mkdir -p lists/partial sources
  cat /etc/apt/sources.list /etc/apt/sources.list.d/*.list 2>/dev/null | sed -n 's/^deb /deb-src /p' >sources/all.list || true
  for file in /etc/apt/sources.list.d/*.sources; do
    if [ -e "$file" ]; then sed 's/^Types:.*/Types: deb-src/' "$file" >"sources/${file##*/}"; fi
  done
  apt=(apt-get -qq -o Dir::Etc::sourcelist=/dev/null -o "Dir::Etc::sourceparts=$1/sources"
    -o "Dir::State::lists=$1/lists" -o "Dir::Cache=$1" -o APT::Sandbox::User="$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" source "${@:2}"
)

# build_static_library PREFIX PACKAGE SOURCE: with no more in it than we use.
build_static_library() {
  local prefix=$1 source=$3 options=()
  install -D -m 644 "$source/debian/copyright" "$prefix/licenses/$2/copyright"
  case $2 in
    libisal)
      make -s -C "$source" -f Makefile.unx -j "$(nproc)" lib
      install -D -m 644 "$source/bin/isa-l.a" "$prefix/lib/libisal.a"
      return
      ;;
    highway) options=(-DHWY_ENABLE_{CONTRIB,EXAMPLES,TESTS}"=OFF") ;;
    benchmark) options=(-DGIT_VERSION=0.0.0 -DBENCHMARK_ENABLE_TESTING=OFF) ;;
    simdjson) options=(-DSIMDJSON_DEVELOPER_MODE=OFF) ;;
    fmtlib) options=(-DFMT_{TEST,DOC}"=OFF") ;;
    curl) # OpenSSL's own configuration would be sought where it was built.
      options=(-DCMAKE_BUILD_TYPE=MinSizeRel -D{HTTP_ONLY,CURL_USE_OPENSSL,CURL_DISABLE_OPENSSL_AUTO_LOAD_CONFIG}"=ON"
        -D{BUILD_CURL_EXE,USE_LIBIDN2,CURL_ZLIB,CURL_USE_LIB{SSH2,PSL}}"=OFF")
      ;;
    libarchive)
      options=(-DCMAKE_BUILD_TYPE=MinSizeRel
        -DENABLE_{ACL,BZip2,CAT,CPIO,EXPAT,LIBB2,LIBXML2,LZ4,LZMA,OPENSSL,PCREPOSIX,TAR,TEST,WERROR,XATTR,ZLIB,ZSTD}"=OFF")
      ;;
  esac
  cmake -S "$source" -B "$source/out" -G Ninja --log-level=WARNING -Wno-dev -DCMAKE_BUILD_TYPE=Release "-DCMAKE_INSTALL_PREFIX=$prefix" \
    -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_POSITION_INDEPENDENT_CODE=ON -D{BUILD_SHARED_LIBS,BUILD_TESTING}=OFF "${options[@]}"
  cmake --build "$source/out" --target install
  rm -f "$prefix"/lib/*.so*
}

# need_static_libraries PREFIX PACKAGE...: of Debian's source packages, by the compiler that CC and CXX name.
need_static_libraries() {
  local prefix=$1 work package
  [ "$(cat "$prefix/.complete" 2>/dev/null)" != "${*:2}" ] || return 0
  apt_install dpkg-dev make nasm
  work=$(mktemp -d)
  fetch_sources "$work" "${@:2}" >&2
  for package in "${@:2}"; do build_static_library "$prefix" "$package" "$work/$package"-*/ >&2; done
  rm -rf "$work"
  echo "${*:2}" >"$prefix/.complete"
}

build_static_binary() {
  # Debian has none of these as static libraries, but for a libcurl that needs others which are not.
  need_static_libraries "$cache/static" highway libisal benchmark simdjson fmtlib curl
  compile "$root/build-static" -DFEEDBENCH_STATIC=ON -DFEEDBENCH_INSTALL=OFF "-DCMAKE_LIBRARY_PATH=$cache/static/lib"
  strip -o "$root/dist/feedbench-$(uname -m)-static" "$root/build-static/feedbench"
}

# The licences of what a wheel carries from conda-forge, beside those from Debian.
collect_licenses() {
  local package source
  for package in cli11 isa-l lerc libboost-headers libdeflate libjpeg-turbo liblzma libpng libtiff liburing libutf8proc \
    libwebp-base libzlib lz4-c nlohmann_json openssl pugixml simdjson snappy yaml-cpp-static zstd; do
    source=$(python3 -c 'import json, sys; print(json.load(sys.stdin)["link"]["source"])' <"$(echo "$cache/wheel/tools/conda-meta/$package"-[0-9]*.json)")
    cp -rT "$source/info/licenses" "$1/$package"
  done
}

# build_wheels VERSION...: for glibc 2.28. What conda-forge has in a form that runs there, auditwheel copies
# in under names of our own, and the rest is linked in and hidden.
build_wheels() (
  tools=$cache/wheel/tools static=$cache/wheel/static
  need_conda_environment wheel/tools
  compiler=$tools/bin/$(uname -m)-conda-linux-gnu
  export CC=$compiler-gcc CXX=$compiler-g++ CMAKE_PREFIX_PATH=$static:$tools
  need_static_libraries "$static" highway benchmark fmtlib curl libarchive
  ln -sf "$tools"/lib/lib{ssl,crypto}.a "$static/lib"
  collect_licenses "$static/licenses"
  plain=$(mktemp -d)
  for version in "$@"; do
    need_conda_environment "wheel/$version"
    "$cache/wheel/$version/bin/python" -m pip wheel --quiet --no-build-isolation --no-deps -w "$plain" "$root" \
      -Cbuild-dir="$root/build-wheel" -Ccmake.define.FEEDBENCH_MANYLINUX=ON -Ccmake.define.FEEDBENCH_LICENSES="$static/licenses"
  done
  in_environment wheel/tools auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat -w "$root/dist" "$plain"/*.whl >&2
  rm -r "$plain"
)
