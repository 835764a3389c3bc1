#!/usr/bin/env bash
# get-packages.sh FOLDER NAME...
# For ./run: unpacks Debian's or Ubuntu's packages of the libraries that CMake knows by these names
# into FOLDER, without root. Elsewhere, or if that fails, it says how to install them and fails.
set -euo pipefail

folder=$1
shift

table="name apt-get brew dnf conda vcpkg
Eigen3 libeigen3-dev eigen eigen3-devel eigen eigen3
Boost libboost-dev boost boost-devel libboost-devel boost
CLI11 libcli11-dev cli11 cli11-devel cli11 cli11
nlohmann_json nlohmann-json3-dev nlohmann-json json-devel nlohmann_json nlohmann-json
Catch2 catch2 catch2 catch-devel catch2 catch2
benchmark libbenchmark-dev google-benchmark google-benchmark-devel benchmark benchmark
xbyak libxbyak-dev xbyak xbyak-devel xbyak xbyak
matio libmatio-dev,zlib1g-dev libmatio matio-devel,zlib-devel libmatio,zlib matio,zlib
sndfile libsndfile1-dev libsndfile libsndfile-devel libsndfile libsndfile
workbook libzip-dev,libpugixml-dev libzip,pugixml libzip-devel,pugixml-devel libzip,pugixml libzip,pugixml"

# packages_for COLUMN NAME...
packages_for() {
  local column=$1 name
  shift
  for name in "$@"; do
    awk -v name="$name" -v column="$column" '$1 == name { print $column }' <<<"$table"
  done | tr , ' ' | xargs
}

# Some packages only point to one with a version in its name, which holds the files. That one may
# need others, of which only those that the system lacks altogether are taken.
download() {
  local versioned needed
  versioned=$(apt-cache "$@" depends --important "${wanted[@]}" |
    awk '/Depends: (lib(boost|catch2|benchmark|matio|sndfile|zip|pugixml)|zlib1g$)/ { print $2 }') || return
  needed=$(LC_ALL=C apt-get "$@" --simulate --no-install-recommends install "${wanted[@]}" |
    awk '$1 == "Inst" && $3 !~ /^\[/ { print $2 }') || return
  # shellcheck disable=SC2046,SC2086
  apt-get "$@" download $(printf '%s\n' "${wanted[@]}" $versioned $needed | sort -u)
}

# The system's package lists may be absent or stale, and only root can renew them.
download_with_own_lists() {
  mkdir -p lists/partial cache
  cat >apt.conf <<END
Dir::State::Lists "$PWD/lists";
Dir::Cache "$PWD/cache";
APT::Sandbox::User "$(id -un 2>/dev/null || echo root)";
Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
  apt-get -c apt.conf update || true # One broken source need not stop the others.
  download -c apt.conf
}

unpack() (
  mkdir -p "$folder" && work=$(mktemp -d "$folder.XXXXXX") && cd "$work" || exit
  trap 'rm -rf "$work"' EXIT
  if ! { download || download_with_own_lists; } >log 2>&1; then
    tail -n 5 log
    exit 1
  fi
  # Moving the files into place only once they are whole lets an interrupted run start again.
  for package in *.deb; do
    dpkg-deb -x "$package" files || exit
  done
  cp -alf files/. "$folder" 2>/dev/null || cp -af files/. "$folder"
)

read -ra wanted <<<"$(packages_for 2 "$@")"
if command -v apt-get >/dev/null && command -v dpkg-deb >/dev/null; then
  echo "Unpacking ${wanted[*]} into $folder"
  unpack && exit
fi
cat <<END
run: these libraries are missing: $*. Install them with one of
  sudo apt-get install ${wanted[*]}
  brew install $(packages_for 3 "$@")
  sudo dnf install $(packages_for 4 "$@")
  conda install -c conda-forge $(packages_for 5 "$@")
  vcpkg install $(packages_for 6 "$@")
If CMake does not find them then, set CMAKE_PREFIX_PATH to where they are.
END
exit 1
