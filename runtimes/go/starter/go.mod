module hello

go 1.19

require kaon v0.0.0

// For editors and tests. A deploy brings its own copy of this package.
replace kaon => ./kaon
