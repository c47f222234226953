# shellcheck shell=bash
# Sourced by the entry scripts. Creates the pinned environment and builds with it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
deps=${ONNX_PARITY_DEPS:-$root/.deps}
zoo_venv=$root/build-zoo/venv

# pip's build of the wheel brings rattler, and says where it is.
install_without_conda() (
  local python=${ONNX_PARITY_PYTHON:-python3} rattler=${ONNX_PARITY_RATTLER:-}
  if [[ -z $rattler ]]; then
    rattler=$(mktemp -d)
    trap 'rm -rf "$rattler"' EXIT
    "$python" -m pip install --quiet --target "$rattler" py-rattler==0.30.0 pyyaml==6.0.5 || {
      echo "onnx-parity installs its toolchain with Python 3.10 or later and its pip," \
        "or with micromamba, mamba or conda. One of them must be on PATH."
      exit 1
    }
  fi
  PYTHONPATH=$rattler "$python" "$root/ci/environment/create_without_conda.py" \
    "$root/environment.yml" "$deps"
)

create_environment() {
  local manager
  export PIP_ROOT_USER_ACTION=ignore
  echo "Creating the environment in $deps" >&2
  if manager=$(command -v micromamba || command -v mamba || command -v conda); then
    "$manager" env create --yes --quiet --prefix "$deps" --file "$root/environment.yml" >&2 || return
  else
    install_without_conda >&2 || return
  fi
  use_environment
  echo "Building libonnx and ONNX's test suite" >&2
  python "$root/ci/environment/build_libonnx.py" "$deps" >&2 || return
  python "$root/ci/environment/write_official_suite.py" "$deps/share/onnx-suite" >&2 || return
  python "$root/ci/environment/gather_licenses.py" "$deps" || return
  # Written last, so that an interrupted install starts over.
  cp "$root/environment.yml" "$deps/environment.yml"
}

# Puts the environment's tools first on PATH. Full activation is slow, and CMake needs only this.
use_environment() {
  local compilers=("$deps"/bin/*-conda-linux-gnu-g++)
  export PATH="$deps/bin:$PATH" CMAKE_PREFIX_PATH="$deps" CXX="${compilers[0]}"
  export CC=${CXX%g++}gcc
  export CMAKE_CXX_COMPILER_LAUNCHER=ccache ORT_DISABLE_TELEMETRY=1
}

# build [TARGETS [PRESET]]: everything goes to stderr, so that stdout is the program's alone.
build() (
  cd "$root" || exit
  local preset=${2:-default} folder=build${2:+-$2} targets
  read -ra targets <<<"${1:-all}"
  if ! cmp -s environment.yml "$deps/environment.yml"; then
    rm -f build/CMakeCache.txt build-*/CMakeCache.txt
    create_environment || exit
  fi
  use_environment
  if [[ ! -f $folder/CMakeCache.txt || ! -f $folder/build.ninja ]]; then
    cmake --preset "$preset" >&2 || exit
  fi
  cmake --build --preset "$preset" --target "${targets[@]}" --parallel "$(nproc)" >&2
)

# install_pins FILE [OPTION...]: into the zoo's virtual environment, unless they are there.
install_pins() {
  local stamp
  stamp=$zoo_venv/$(basename "$(dirname "$1")").txt
  cmp -s "$1" "$stamp" && return
  "$zoo_venv/bin/python" -m pip install --quiet --no-compile --root-user-action ignore \
    --requirement "$@" >&2
  cp "$1" "$stamp"
}

# Makes that environment, which also sees the main one's packages.
make_zoo_environment() {
  cmp -s "$root/harness/zoo/requirements.txt" "$zoo_venv/zoo.txt" ||
    python -m venv --clear --system-site-packages --without-pip "$zoo_venv"
  install_pins "$root/harness/zoo/requirements.txt"
}
