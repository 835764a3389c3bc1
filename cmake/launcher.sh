#!/bin/sh
# greyfit PROGRAM [ARGUMENT...]: runs one of greyfit's programs.
set -eu

bin=$(dirname -- "$(readlink -f -- "$0" 2>/dev/null || echo "$0")")
folder="$bin/@to_programs@"
programs='@program_names@'

models() { (CDPATH='' cd -- "$bin/@to_models@" && pwd); }

usage() {
  echo "greyfit finds the physical parameters of a mechanical system from measurements."
  printf '\nUsage: greyfit PROGRAM [OPTIONS] [FILES]\n\nPrograms:\n'
  for name in $programs; do
    # A program's help begins with a sentence that says what it does.
    "$folder/$name" --help | awk '!NF || /^Usage/ { exit } { printf "%s ", $0 }' |
      sed 's/\. .*//' | fold -s -w 64 |
      awk -v name="$name" '{ sub(/ $/, ""); printf "  %-13s%s\n", NR == 1 ? name : "", $0 }'
  done
  cat <<END

greyfit PROGRAM --help   lists a program's options
greyfit --models         prints the folder of the example models
greyfit --version        prints the version
END
}

command=${1:-}
for name in $programs; do
  if [ "$command" = "$name" ]; then
    shift
    GREYFIT_COMMAND=greyfit exec "$folder/$name" "$@"
  fi
done
case $command in
  help | -h | --help)
    [ $# -lt 2 ] || exec "$0" "$2" --help
    usage
    ;;
  --models) models ;;
  --version) echo "greyfit @PROJECT_VERSION@" ;;
  '')
    usage >&2
    exit 2
    ;;
  *)
    printf "greyfit: there is no program '%s'; choose from %s (see greyfit --help)\n" \
      "$command" "$(echo "$programs" | sed 's/ /, /g')" >&2
    exit 2
    ;;
esac
