# Last in collation order, because a mask cannot run until the package is loaded. Made here, the
# masks are compiled with the rest, and the package's own code uses them.
define_masks(topenv())
