#!/bin/sh
# Usage: two_ranks.sh MPIEXEC PROGRAM [ARGUMENT]. Runs the program on two ranks of this machine, off the network.
set -eu

# Open MPI asks not to be run as root, so root runs a copy of the program as nobody.
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cp "$2" "$folder/program"
set -- "$1" -n 2 --host localhost:2 --bind-to none ./program ${3:+"$3"}
if [ "$(id -u)" = 0 ]; then
  chown -R nobody "$folder"
  set -- setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@"
fi

cd "$folder"
HOME=$folder TMPDIR=$folder OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo "$@"
