# shellcheck shell=bash
# source .ci/venv.sh NAME PACKAGE...: puts a virtualenv with these packages first on the PATH.

venv=$CI_TOOLS/$1
if [[ ! -e $venv/installed || $(<"$venv/installed") != "${*:2}" ]]; then
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
    echo "${*:2}" > "$venv/installed"
fi
PATH=$venv/bin:$PATH
