# Sourced by the other scripts. `environment <folder> <pip arguments>...` makes a virtual environment if there is
# none, installs into it unless that was done since pyproject.toml changed, and puts it on PATH.
environment() {
  local folder=$PWD/$1 stamp
  shift
  stamp=$folder/.installed-$({ echo "$*" && cat pyproject.toml tests/third-party.txt; } | cksum | cut -d' ' -f1)
  [ -x "$folder/bin/pip" ] || "${PYTHON:-python3}" -m venv "$folder"
  export PATH=$folder/bin:$PATH VIRTUAL_ENV=$folder
  unset PYTHONDONTWRITEBYTECODE # a build starts many short Python processes
  if [ ! -e "$stamp" ]; then
    echo "Installing into $folder: $*"
    pip install --quiet "$@"
    touch "$stamp"
  fi
}
