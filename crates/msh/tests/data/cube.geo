// The unit cube in 24 tetrahedra, with one face as a group of its own.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 1, 1, 1};
Transfinite Curve{:} = 2;
Mesh.MeshSizeMin = 2;
Physical Volume("solid") = {1};
Physical Surface("left face") = {1};
