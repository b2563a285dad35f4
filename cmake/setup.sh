# shellcheck shell=bash disable=SC2034,SC2154
# Gets dependencies for ./dev and .ci/, which set $root and read the variables here.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/feedbench
environment_flags=()
test_python=/usr/bin/python3

library_packages=(g++ ccache cmake ninja-build liburing-dev libboost-dev libjpeg62-turbo-dev libhwy-dev libisal-dev
  libpng-dev libwebp-dev libtiff-dev libdeflate-dev libopencv-imgcodecs-dev libopencv-imgproc-dev libarchive-dev libcli11-dev nlohmann-json3-dev
  libfmt-dev libbenchmark-dev libyaml-cpp-dev libsimdjson-dev libsnappy-dev libzstd-dev liblz4-dev
  libcurl4-openssl-dev libssl-dev libpugixml-dev libutf8proc-dev zlib1g-dev libavformat-dev libavif-dev libhdf5-dev)
# Without one of these, the tests that need it skip.
test_packages=(python3-pytest python3-pil python3-numpy python3-scipy python3-h5py libavif-bin libbenchmark-tools libjpeg-turbo-progs pkg-config git
  fuse3 libfuse3-dev e2fsprogs qemu-system-common qemu-system-x86 qemu-user busybox-static cpio kmod
  nfs-kernel-server fio iproute2 chromium openmpi-bin openssl ffmpeg)

checking_packages=(catch2 clang lld libclang-rt-dev clang-format shellcheck libfuse3-dev git)

declare -A conda_packages=(
  [peers/torch]="python=3.12 pytorch-cpu>=2.13 torchvision=*=cpu* pillow opencv>=5 lightning accelerate transformers torchdata webdataset pycocotools ultralytics timm albumentations h5py ipykernel nbclient py-spy datasets pyarrow python-lmdb pip scikit-build-core nanobind pytest benchmark cli11 ffmpeg fmt isa-l libarchive libboost-headers libcurl libdeflate libhwy libpng libtiff liburing libutf8proc libwebp-base lz4-c nlohmann_json pugixml simdjson snappy yaml-cpp zlib zstd cmake ninja"
  [peers/tf]="python=3.12 tensorflow-cpu"
  [peers/dali]="nvidia-dali-python numpy"
  [peers/video]="python=3.12 pytorch-cpu torchcodec=*=cpu* av numpy"
  [s3]="minio-server rclone"
  # Debian's clang-tidy also walks the system's headers, and takes more than twice as long.
  [lint]="ruff=0.16 mypy=1.20 numpy nanobind clang-tools=22.1 clang-22"
  # The oldest and the newest Python that the hook runs in.
  [hook/oldest]="python=3.7 pytorch=1.12=cpu* numpy pillow"
  [hook/newest]="python=3.14 pytorch=*=cpu* numpy pillow pip"
  [wheel/arm-python]="--platform linux-aarch64 --no-pyc python=3.13 numpy"
  [wheel/tools-x86_64]="gxx_impl_linux-64=14 sysroot_linux-64=2.28 auditwheel patchelf"
  [wheel/tools-aarch64]="gxx_impl_linux-aarch64=14 sysroot_linux-aarch64=2.28 auditwheel patchelf"
)
wheel_pythons=(3.10 3.11 3.12)
for version in "${wheel_pythons[@]}"; do
  conda_packages[wheel/$version]="python=$version numpy pip scikit-build-core nanobind"
done

missing_packages() {
  local package
  for package in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || echo "$package"
  done
}

# Fails if something is missing and apt cannot be used.
apt_install() {
  local missing as_root=()
  mapfile -t missing < <(missing_packages "$@")
  [ ${#missing[@]} -gt 0 ] || return 0
  command -v apt-get >/dev/null || return 1
  if [ "$EUID" != 0 ]; then
    as_root=(sudo)
    sudo -n true 2>/dev/null || { [ -t 0 ] && [[ $(id -Gn) =~ sudo|admin|wheel ]] && sudo -v; } || return 1
  fi
  echo "dev: installing ${missing[*]}" >&2
  # Jobs that run side by side take turns.
  flock --close "$root/dev" "${as_root[@]}" apt-get update -qq >&2 &&
    flock --close "$root/dev" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

conda_tool() { command -v micromamba || command -v mamba || command -v conda; }

# Says nothing unless it fails. With --quiet, micromamba would not say why.
run_conda() {
  local said
  said=$("$(conda_tool)" "$@" 2>&1) || { echo "$said" >&2 && exit 2; }
}

in_environment() { PATH=$cache/$1/bin:$PATH "${@:2}"; }

need_conda_environment() {
  local packages
  [ "$(cat "$cache/$1/.complete" 2>/dev/null)" != "${conda_packages[$1]}" ] || return 0
  read -ra packages <<<"${conda_packages[$1]}"
  if ! conda_tool >/dev/null; then
    echo "dev: this needs micromamba, mamba or conda, to install: ${packages[*]}" >&2
    exit 2
  fi
  rm -rf "${cache:?}/$1"
  # DALI's package asks for a CUDA driver, though it runs without one.
  CONDA_OVERRIDE_CUDA=$([ "$1" != peers/dali ] || echo 13.0) run_conda create -y -p "$cache/$1" \
    --override-channels -c conda-forge "${packages[@]}"
  echo "${conda_packages[$1]}" >"$cache/$1/.complete"
}

use_conda_libraries() {
  local prefix=$cache/env
  if ! cmp -s "$root/environment.yml" "$prefix/.complete"; then
    rm -rf "$prefix"
    echo "dev: installing environment.yml into $prefix" >&2
    run_conda env create -y -p "$prefix" -f "$root/environment.yml"
    cp "$root/environment.yml" "$prefix/.complete"
  fi
  export PATH=$prefix/bin:$PATH
  test_python=$prefix/bin/python
  environment_flags=("-DCMAKE_PREFIX_PATH=$prefix" "-DCMAKE_CXX_COMPILER=$prefix/bin/c++" -DFEEDBENCH_MPI=OFF
    "-DCMAKE_IGNORE_PREFIX_PATH=/usr;/" -DCMAKE_{BUILD,INSTALL}_RPATH="$prefix/lib")
}

# The libraries, and any other packages that are given.
need_libraries() {
  if [ -z "${FEEDBENCH_CONDA:-}" ] && apt_install "${library_packages[@]}" "$@"; then return; fi
  if conda_tool >/dev/null; then
    use_conda_libraries
  elif command -v dpkg-query >/dev/null || ! command -v cmake >/dev/null || ! command -v ninja >/dev/null; then
    echo "dev: without root and apt, or micromamba, mamba or conda, these cannot be installed:" \
      "$(missing_packages "${library_packages[@]}" "$@" | xargs)" >&2
    exit 2
  fi # Elsewhere the libraries may be there under other names, and CMake says which are not.
}

# For tests/rigs/object-store. Without it, the tests that need it skip.
need_s3_server() {
  if conda_tool >/dev/null; then need_conda_environment s3; fi
  export PATH=$PATH:$cache/s3/bin
}

need_optional() {
  [ ${#environment_flags[@]} -gt 0 ] || apt_install "$@" || echo "dev: not installed: $(missing_packages "$@" | xargs)" >&2
}
