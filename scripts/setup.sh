# What the scripts share: the Debian packages, and the release build. Source it from bash.
# shellcheck shell=bash disable=SC2034

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

build_packages=(
  g++ cmake ninja-build catch2
  libxsimd-dev nlohmann-json3-dev libcli11-dev libfmt-dev libjemalloc-dev zlib1g-dev
  libclang-dev libclang-cpp-dev llvm-dev
  libonnx-dev libprotobuf-dev
  libopenmpi-dev libsndfile1-dev python3-dev
)
# What `scripts/test --all` needs besides.
test_packages=(
  git make pkg-config dpkg-dev file openmpi-bin python3 python3-jsonschema
  graphviz chromium chromium-driver python3-selenium
  dataset-fashion-mnist libonnx-testdata stockfish
  qemu-user g++-aarch64-linux-gnu emscripten
  qemu-system-arm gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-newlib
)

# Installs those of the named packages that are missing, and says which.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so install these yourself, under their names here: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
      missing+=("$package")
  done
  echo "Packages to install: ${missing[*]:-none}"
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  # One unreachable source of other software is no reason to stop.
  "${as_root[@]}" apt-get update || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Makes a Python environment with the linters, and with what the package's tests need.
python_tools=build/python-tools
install_python_tools() {
  install_packages python3-venv
  [[ -x $python_tools/bin/pip ]] || /usr/bin/python3 -m venv $python_tools
  $python_tools/bin/pip install --quiet --disable-pip-version-check \
    ruff==0.6.9 mypy==1.11.2 pytest==8.3.3 numpy==2.1.3 safetensors==0.4.5
}

# Builds the named target, or everything.
build() {
  cmake --preset release --log-level=WARNING
  cmake --build --preset release --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${1:-all}"
}
