#!/bin/sh
# Stands in for the program that it is named after. Installers and `sleep` do nothing.
real_path=@PATH@
case "${0##*/} $1 $2" in
  "opentide "*) PATH=$real_path exec @SUBJECT@ "$@" ;;
  "forge "*) exec git "$1" "$HOME/../origin.git" ;;
  "sudo "* | "uvx "*) exec "$@" ;;
  python*" -m pip") ;;
  python*" -m venv") mkdir -p "$3/bin" && : >"$3/bin/activate" ;;
  python*" -m opentide") shift && exec "$@" ;;
  python*) exec "$(PATH=$real_path command -v "${0##*/}")" "$@" ;;
  *" run "*)
    shift
    while [ "${1#-}" != "$1" ]; do shift; done
    exec "$@"
    ;;
esac
