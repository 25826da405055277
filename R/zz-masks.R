# Last in collation order, because a mask cannot run until the package is loaded. Made here, the
# masks are compiled with the rest, and the package's own code uses them.
define_masks(topenv())

# The default arguments of svd() and ts() name variables of their originals' bodies.
utils::globalVariables(base::c("n", "p", "nseries", "list.names"))
