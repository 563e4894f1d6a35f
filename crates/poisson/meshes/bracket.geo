// An L-shaped mounting bracket: a foot with two bolt holes, a wall with a bored boss, and a rib.
// Lengths are in millimetres. Mesh it with Gmsh 4.8:
//
//     gmsh -3 -format msh41 bracket.geo -o bracket.msh

SetFactory("OpenCASCADE");

length = 60; width = 56; height = 72; thickness = 12;
rib = 10; reach = 28;
bolt = 4.5; boss = 14; bore = 7; axis = 54;

Box(1) = {0, -width / 2, 0, length, width, thickness};
Box(2) = {0, -width / 2, 0, thickness, width, height};
Wedge(3) = {0, 0, 0, reach + 8, reach - 6, rib, 0};
Rotate {{1, 0, 0}, {0, 0, 0}, Pi / 2} { Volume{3}; }
Translate {thickness, rib / 2, thickness} { Volume{3}; }
Cylinder(4) = {thickness, 0, axis, 10, 0, 0, boss};
BooleanUnion(5) = { Volume{1}; Delete; }{ Volume{2:4}; Delete; };

Cylinder(6) = {-1, 0, axis, thickness + 12, 0, 0, bore};
Cylinder(7) = {44, -17, -1, 0, 0, thickness + 2, bolt};
Cylinder(8) = {44, 17, -1, 0, 0, thickness + 2, bolt};
BooleanDifference(9) = { Volume{5}; Delete; }{ Volume{6:8}; Delete; };

// With a physical group, Gmsh saves only its cells: here, the tetrahedra.
Physical Volume("bracket") = {9};

Mesh.MeshSizeMax = 5.4;
Mesh.MinimumCirclePoints = 10;
Mesh.OptimizeThreshold = 0.45;
