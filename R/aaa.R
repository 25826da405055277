# First in collation order, because S4 methods in other files need the class.
setOldClass("GPUArray")
setOldClass("GPUSparse")
setOldClass("qr")
