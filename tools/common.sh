# shellcheck shell=bash
# What the scripts here share: finding the checkout, installing what the machine lacks, and
# building the package. Sourced, not run. Everything built goes under $GPUARRAY_BUILD.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${GPUARRAY_BUILD:-$root/build}

# The R packages that the suite uses with the system's R.
# shellcheck disable=SC2034
test_packages=(testthat jsonlite knitr codetools Matrix MASS collapse data.table dplyr tidyr ggplot2
  recipes)

say() {
  echo "==> $*" >&2
}

die() {
  echo "error: $*" >&2
  exit 1
}

# Installs those of the named Debian packages that are missing.
need_packages() {
  local package missing=() as_root=()
  command -v apt-get >/dev/null || die "this is not Debian or Ubuntu; install the likes of: $*"
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
      missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  say "installing with apt-get: ${missing[*]}"
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  mkdir -p "$build"
  {
    "${as_root[@]}" apt-get update -qq &&
      "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
  } >"$build/apt.log" 2>&1 || {
    tail -n 20 "$build/apt.log" >&2
    die "apt-get could not install: ${missing[*]}"
  }
}

# Makes sure of R and the named R packages. An R that is not the system's brings its own compiler
# and BLAS, so it is left as it is.
need_r() {
  local package missing=()
  if ! command -v R >/dev/null || [[ $(R RHOME) == /usr/lib/R ]]; then
    need_packages r-base-dev libopenblas-dev libfftw3-dev libsndfile1-dev
  fi
  Rscript -e 'quit(status = getRversion() < "4.2.0")' ||
    die "gpuarray needs R 4.2 or later, and this is $(R --version | head -n 1)"
  for package in "$@"; do
    Rscript -e "quit(status = !nzchar(system.file(package = '$package')))" || missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  [[ $(R RHOME) == /usr/lib/R ]] || die "install these R packages first: ${missing[*]}"
  missing=("${missing[@],,}")
  need_packages "${missing[@]/#/r-cran-}"
}

# need_environment FOLDER PACKAGE...: makes a conda-forge environment, unless it has just these.
need_environment() {
  local prefix=$1 action=create
  shift
  [[ $(cat "$prefix/wanted" 2>/dev/null) != "$*" ]] || return 0
  [[ ! -d $prefix/conda-meta ]] || action=install
  say "installing with micromamba: $*"
  micromamba "$action" -y -q -p "$prefix" -c conda-forge "$@" >&2 || die "micromamba failed"
  echo "$*" >"$prefix/wanted"
}

# The CUDA toolkit's folder, if there is one, from the places where configure looks.
cuda_home() {
  local nvcc linked home
  nvcc=$(command -v nvcc || true)
  linked=${nvcc:+$(readlink -f "$nvcc")}
  for home in "${CUDA_HOME:-}" "${linked%/*/*}" "${nvcc%/*/*}" /usr/local/cuda; do
    if [[ -n $home && -f $home/include/cuda.h ]]; then
      echo "$home"
      return
    fi
  done
}

can_simulate() {
  [[ $(uname -sm) == "Linux x86_64" && -e $(cuda_home)/lib64/libnvrtc.so.13 ]]
}

# build_package PLACE [CONFIGURE OPTION...]: installs a copy of the sources in PLACE/library.
build_package() {
  local place=$1
  shift
  rm -rf "$place"/source/{R,man,inst}
  find "$place/source" -name '*.c' -delete
  tar -C "$root" -c --exclude '*.o' --exclude '*.so' --exclude src/Makevars \
    --exclude src/config.h --exclude '*.inc' DESCRIPTION LICENSE NAMESPACE configure R man src inst |
    tar -C "$place/source" -x
  [[ -z ${EXTRA_R_FILE:-} ]] || cp "$EXTRA_R_FILE" "$place/source/R/zzz.R"
  say "building gpuarray for $(R --version | head -n 1 | cut -d ' ' -f 1-3) $*"
  MAKEFLAGS=${MAKEFLAGS:--j$(nproc)} R CMD INSTALL --configure-args="$*" -l "$place/library" \
    ${INSTALL_OPTIONS:+"$INSTALL_OPTIONS"} "$place/source" >"$place/install.log" 2>&1 || {
    tail -n 40 "$place/install.log" >&2
    die "the build failed; the whole log is $place/install.log"
  }
  grep -A 7 '^gpuarray configuration' "$place/install.log" >&2
}

# install_package [CONFIGURE OPTION...]: builds the package for the R on PATH, and puts its library
# first in R_LIBS. Each R and set of options has its own, rebuilt only as needed.
# INSTALL_OPTIONS is one more option for R, and EXTRA_R_FILE one more file for the namespace.
# Commands that share a scratch folder GPUARRAY_RUN make each build once, and can run side by side.
# shellcheck disable=SC2120 # tools/test gives it options.
install_package() {
  local key place
  key=$(echo "$(R RHOME) $(R --version) $* ${R_MAKEVARS_USER:-}${EXTRA_R_FILE:-}" | cksum | cut -d ' ' -f 1)
  place=$build/r-$key
  mkdir -p "$place/library" "$place/source"
  if [[ -z ${GPUARRAY_RUN:-} ]]; then
    build_package "$place" "$@"
  else
    {
      flock 8
      [[ -s $GPUARRAY_RUN/$key ]] || build_package "$place" "$@"
      echo built >&8
    } 8>>"$GPUARRAY_RUN/$key"
  fi
  export R_LIBS=$place/library${R_LIBS:+:$R_LIBS}
}

# Builds under AddressSanitizer and UBSan, and sets `sanitized` to a command that runs R with them.
# R is not built with the sanitizers, so their library has to be loaded first. The C++ one is for
# the exceptions of other packages.
install_sanitized() {
  local compiler
  # shellcheck disable=SC2119 # it needs no options.
  R_MAKEVARS_USER=$root/tools/sanitize.mk INSTALL_OPTIONS=--no-test-load install_package
  read -r compiler _ <<<"$(R CMD config CC)"
  # shellcheck disable=SC2034 # the caller uses it.
  sanitized=(env ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=2048
    "LD_PRELOAD=$("$compiler" -print-file-name=libasan.so):$("$compiler" -print-file-name=libstdc++.so)")
}

# run_checks CHECK...: runs the function check_CHECK for each, and reports their counts.
run_checks() {
  local check results
  results=$(mktemp)
  for check in "$@"; do
    declare -F "check_$check" >/dev/null || die "there is no check $check; see the top of $0"
    say "checking: $check"
    if "check_$check"; then
      echo 1 0 0 >>"$results"
    else
      say "FAILED: $check"
      echo 0 1 0 >>"$results"
    fi
  done
  report_counts <(cat "$results" && rm "$results")
}

# run_suite NAME COUNTS_FILE FILTER COMMAND...: runs the suite under COMMAND, and adds a line of
# passes, failures and skips to the file. A run that dies before reporting is one failure.
run_suite() {
  local name=$1 counts=$2 filter=$3 lines
  shift 3
  say "testing on $name"
  lines=$(wc -l <"$counts")
  # Some tests interrupt R, which a background job would ignore.
  env --default-signal=INT "$@" Rscript "$root/tools/run_tests.R" "$counts" "$filter" || true
  [[ $(wc -l <"$counts") -gt $lines ]] || echo 0 1 0 >>"$counts"
}

# run_audits COUNTS_FILE COMMAND...: gates each route audit under COMMAND, and counts it. The f64
# audit also runs with live probes.
run_audits() {
  local counts=$1 audit name flags
  shift
  for audit in index cast_broadcast i32 f64 "f64 --allow-gpu-probe=1 --profile=targeted-drop"; do
    read -r name flags <<<"$audit"
    say "auditing $audit"
    # shellcheck disable=SC2086 # the flags are words.
    if "$@" Rscript "$root/tools/audit_gpuarray_${name}_routes.R" --repeats=8 $flags \
      --baseline="$root/docs/BASELINES/GPUARRAY_${name^^}_ROUTE_BASELINE.csv"; then
      echo 1 0 0 >>"$counts"
    else
      echo 0 1 0 >>"$counts"
    fi
  done
}

# Prints the totals of such a file, and fails if anything failed or nothing passed.
report_counts() {
  awk '{ passed += $1; failed += $2; skipped += $3 }
    END {
      printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
      exit failed > 0 || passed == 0
    }' "$1"
}
