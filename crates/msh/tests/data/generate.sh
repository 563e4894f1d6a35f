#!/bin/sh
# Writes the .msh files of this folder. The committed ones come from Gmsh 4.8.4.
set -eu
cd "$(dirname "$0")"

# Saves one mesh in both versions and both encodings.
save() {
    name=$1
    shift
    for version in 22 41; do
        gmsh -v 2 "$@" -format "msh$version" -o "$name-$version-ascii.msh"
        gmsh -v 2 "$@" -format "msh$version" -bin -o "$name-$version-binary.msh"
    done
}

save cube cube.geo -3
save cube-order2 cube.geo -3 -order 2
save cube-parametric cube.geo -3 -order 2 -save_parametric
save cube-partitioned cube.geo -3 -part 2 -part_ghosts
save plate plate.geo -2
save plate-order3 plate.geo -2 -order 3
